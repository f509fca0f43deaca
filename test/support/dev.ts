import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { endProcess } from '../../platform/processes.js';
import { onCleanup } from './cleanup.js';
import { steptrail, type Env } from './processes.js';

export const stateOf = (dir: string) => JSON.parse(readFileSync(join(dir, '.steptrail/dev.json'), 'utf8'));

/** Starts `steptrail dev` on free ports. */
export async function startDev(dir: string, temporalPort = 0, env: Env = {}) {
  const ports = ['--port', '0', '--ui-port', '0', '--temporal-port', String(temporalPort)];
  const running = steptrail(['dev', '--dir', dir, ...ports], { env });
  await running.waitFor(/Steptrail is up/);
  const state = stateOf(dir);
  onCleanup(() => endProcess(state.temporal, 0));
  const readiness = async () => (await fetch(new URL('/readyz', state.ready.mcpUrl))).status;
  return Object.assign(running, { state, readiness });
}
