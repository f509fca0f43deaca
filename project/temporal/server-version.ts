import { SteptrailError } from '../../core/errors.js';
import type { Endpoint } from './target.js';

/**
 * Before this version, a SQL store's lists find no open run, so all would look healthy. See
 * docs/internals/compatibility.md.
 */
const OLDEST = { major: 1, minor: 27, cli: '1.3' };

/** @param version As GetSystemInfo gives it. A server that does not report its version is assumed to be recent. */
export function assertSupportedServer(version: string, { connection, isEmbedded }: Endpoint): void {
  const [, major, minor] = /^v?(\d+)\.(\d+)/.exec(version) ?? [];
  if (major === undefined || (Number(major) - OLDEST.major || Number(minor) - OLDEST.minor) >= 0) return;
  const remedy = isEmbedded ? `Upgrade the \`temporal\` program to ${OLDEST.cli} or later` : 'Upgrade the server';
  throw new SteptrailError(
    'UNAVAILABLE',
    `Temporal at ${connection.address} is version ${version}, and Steptrail needs ${OLDEST.major}.${OLDEST.minor} or later. ${remedy}.`,
  );
}
