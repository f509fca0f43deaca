import { rmSync } from 'node:fs';

export default async function teardown() {
  await globalThis.shared.server.stop();
  rmSync(globalThis.shared.scratch, { recursive: true, force: true, maxRetries: 3 });
}
