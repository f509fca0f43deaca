import type { Temporal } from './temporal.js';

/** Throws unless Temporal answers, accepts our credentials and has the namespace. */
export async function assertNamespace(temporal: Temporal, timeoutMs: number): Promise<void> {
  const { service, namespace } = temporal;
  await temporal.call('The namespace', () => service.describeNamespace({ namespace }), { timeoutMs });
}
