/** A scratch folder with real servers, workers and MCP clients, all of which end with this process. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { constants, tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as delay } from 'node:timers/promises';
import { packageFile } from '../../dist/project/package.js';
import { isAlive } from '../../dist/platform/processes.js';
import { Project } from '../../dist/project/project.js';
import { startEmbedded } from '../../dist/worker/embedded.js';
import { choosePort } from '../../dist/worker/ports.js';
import { findTemporal } from '../../dist/worker/temporal-binary.js';

export const BIN = packageFile('dist/cli/main.js');

export const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'steptrail-lab-')));

// Nothing here may find a developer's own Temporal.
for (const name of Object.keys(process.env)) {
  if (/^(TEMPORAL_|STEPTRAIL_(?!TEMPORAL_CLI|CACHE_DIR))/.test(name)) delete process.env[name];
}
process.env.TEMPORAL_CONFIG_FILE = join(scratch, 'no-profiles.toml');

const endings = [];

/** `end` must be synchronous. The latest runs first. */
export function atExit(end) {
  endings.unshift(end);
}

process.once('exit', () => {
  for (const end of endings) end();
  rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
});
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(128 + constants.signals[signal]));

export const temporalBinary = await findTemporal(process.env, console.error);

export const freePort = () => choosePort({ asked: 0 });

/** Gives what `check` gives, once that is truthy and it does not throw. */
export async function until(what, check, timeoutMs = 180_000) {
  let cause;
  for (const deadline = Date.now() + timeoutMs; Date.now() < deadline; await delay(100)) {
    try {
      const value = await check();
      if (value) return value;
    } catch (error) {
      cause = error;
    }
  }
  throw new Error(`Timed out waiting for ${what}.`, { cause });
}

/** An object is written as JSON, which is YAML too. */
export function writeFiles(dir, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), typeof content === 'string' ? content : JSON.stringify(content, null, 2));
  }
}

export function makeProject(files = {}) {
  const dir = mkdtempSync(join(scratch, 'project-'));
  writeFiles(dir, files);
  return dir;
}

/** The files of the flows that are given by name. */
export function flowFiles(flows) {
  return Object.fromEntries(Object.entries(flows).map(([name, flow]) => [`flows/${name}.yaml`, { name, ...flow }]));
}

/** Starts a program, and resolves once its output matches `ready`. */
export async function launch(command, args, ready, env = {}) {
  const child = spawn(command, args, { env: { ...process.env, ...env }, stdio: ['ignore', 'pipe', 'pipe'] });
  atExit(() => child.kill('SIGKILL'));
  const exited = once(child, 'exit');
  let output = '';
  const match = await new Promise((resolve, reject) => {
    const read = (chunk) => {
      output = (output + chunk).slice(-20_000);
      const found = ready.exec(output);
      if (found) resolve(found);
    };
    child.stdout.on('data', read);
    child.stderr.on('data', read);
    child.once('close', () => reject(new Error(`${args.join(' ')} ended before it was ready:\n${output}`)));
  });
  return {
    match,
    signal: (name) => child.kill(name),
    pid: child.pid,
    async kill(signal = 'SIGKILL') {
      child.kill(signal);
      await exited;
    },
  };
}

export function startWorker(dir, env) {
  return launch(process.execPath, [BIN, 'worker', '--dir', dir], /Worker ready/, env);
}

/** Ends a process, if it is still the one that was marked. */
export function killMarked(mark) {
  if (mark && isAlive(mark)) process.kill(mark.pid, 'SIGKILL');
}

/** The server that `steptrail dev` runs, alone. After `kill`, `start` brings it back on the same port and database. */
export async function startTemporal() {
  const project = new Project(makeProject());
  project.makeStateDir();
  const options = { binary: temporalBinary, namespace: 'default', port: await freePort(), uiPort: await freePort() };
  let server;
  atExit(() => killMarked(server?.process));
  const start = () => (server = startEmbedded(project, options)).ready();
  await start();
  return {
    address: server.address,
    env: { TEMPORAL_ADDRESS: server.address },
    start,
    signal: (name) => process.kill(server.process.pid, name),
    async kill() {
      killMarked(server.process);
      await server.ended.catch(() => undefined);
    },
  };
}

/** Serves JSON on loopback, and gives the URL. `answer(body, request)` gives `{status, body}`. */
export async function serveJson(answer) {
  const server = createServer(async (request, response) => {
    // A caller that is killed while it sends has made no call.
    const sent = await text(request).catch(() => undefined);
    if (sent === undefined) return;
    const { status = 200, body } = await answer(JSON.parse(sent || 'null'), request);
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return `http://127.0.0.1:${server.address().port}`;
}
