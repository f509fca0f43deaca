import { messageOf } from '../../core/json.js';
import { jsonReply, type App, type Services } from '../route.js';

const READY_TIMEOUT_MS = 2000;

async function isReady({ adapter, assertReady, stopping, log }: Services): Promise<boolean> {
  try {
    assertReady?.();
    const { gateway } = await adapter.temporal();
    await gateway.assertNamespace(READY_TIMEOUT_MS);
    return !stopping.aborted;
  } catch (error) {
    log.warn(`Not ready: ${messageOf(error)}`);
    return false;
  }
}

/** Liveness and readiness. They need no token, and reveal nothing about any run. */
export function probeRoutes(app: App, services: Services): void {
  app.all('/healthz', () => jsonReply(200, { status: 'ok' }));
  app.all('/readyz', async () =>
    (await isReady(services)) ? jsonReply(200, { status: 'ready' }) : jsonReply(503, { status: 'unavailable' }),
  );
}
