// Starts `steptrail dev` on examples/, runs one example, and stays up.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { consoleUrlOf } from '../dist/core/web-url.js';
import { runningDev } from '../dist/project/dev/state.js';
import { Project } from '../dist/project/project.js';

// The example belongs on the embedded Temporal, whatever the shell points at.
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('TEMPORAL_')));
const steptrail = (...args) =>
  spawn(process.execPath, ['dist/cli/main.js', ...args, '--dir', 'examples'], {
    stdio: 'inherit',
    env: { ...env, TEMPORAL_CONFIG_FILE: 'none' },
  });

const project = new Project('examples');
const wasUp = runningDev(project) !== undefined;
if (!wasUp) {
  const dev = steptrail('dev');
  dev.once('exit', (code) => process.exit(code ?? 1));
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => dev.kill(signal));
  while (!runningDev(project)) await delay(50);
}

const [code] = await once(steptrail('run', 'first-trail'), 'exit');
process.exitCode = code;
console.log(
  wasUp
    ? '\n`steptrail dev` was already up for examples/, and stays up.'
    : '\nSteptrail stays up, for the console and for your MCP client. Ctrl-C stops it.',
);
const addresses = runningDev(project);
if (addresses) console.log(`Console: ${consoleUrlOf(addresses.mcpUrl)}`);
