import { reply, type App, type Services } from '../route.js';

/** For Prometheus. It needs no token, and reveals nothing about any run. */
export function metricsRoutes(app: App, { metrics: { registry } }: Services): void {
  app.all('/metrics', async () => reply(200, await registry.metrics(), { 'content-type': registry.contentType }));
}
