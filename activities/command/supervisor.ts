/**
 * A process of its own, which runs a worker's commands and outlives the worker. A killed worker runs no code, but the
 * system closes its pipes, and this then stops its commands.
 *
 * It holds the commands' pipes too, since a program dies when it writes to one that no one reads. So a script can print
 * as it cleans up after the worker's death, and a service that it left running can go on logging. The supervisor exits
 * when the worker has gone and the last such pipe has closed.
 */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setImmediate as nextTurn, setTimeout as delay } from 'node:timers/promises';
import { systemCode } from '../../core/errors.js';
import { messageOf } from '../../core/json.js';
import { readMessages, STREAMS, type Exit, type Launch, type Report, type Request } from './messages.js';
import { HAS_PROCESS_GROUPS, stopGroup } from './process-group.js';

/** How long output may follow a program's exit, as from the `tee` in `exec > >(tee log)`. Only an open pipe costs this. */
const LATE_OUTPUT_MS = 500;

/** How to stop each running command, by its id. */
const running = new Map<number, (graceMs?: number) => void>();
const watched = new Set<number>();

function report(message: Report): void {
  if (process.stdout.writable) process.stdout.write(`${JSON.stringify(message)}\n`);
}

async function run(id: number, { path, args, cwd, env, stdin, limit, graceMs }: Launch): Promise<Exit> {
  const child = spawn(path, args, { cwd, env, detached: HAS_PROCESS_GROUPS, windowsHide: true });
  const { pid } = child;
  if (pid === undefined) throw (await once(child, 'error'))[0];
  report({ type: 'started', id, pid });
  const closed = new Promise((resolve) => child.once('close', resolve));
  const stops: Promise<void>[] = [];
  running.set(id, (givenMs = graceMs) => {
    // A second SIGTERM could cut its cleanup short.
    if (stops.length === 0) stops.push(stopGroup(pid, givenMs));
  });
  // A program need not read its input.
  child.stdin.on('error', () => undefined).end(Buffer.from(stdin, 'base64'));
  for (const stream of STREAMS) {
    let bytes = 0;
    child[stream].on('data', (chunk: Buffer) => {
      if (running.has(id) && bytes <= limit) report({ type: 'output', id, stream, data: chunk.toString('base64') });
      bytes += chunk.length;
    });
  }

  await once(child, 'exit');
  if (stops.length === 0) await Promise.race([closed, delay(LATE_OUTPUT_MS, undefined, { ref: false })]);
  // What a failed program leaves behind would run beside its next attempt.
  if (child.exitCode !== 0) running.get(id)?.();
  await Promise.all(stops);
  // All that the program wrote is in the pipes by now, and one whole turn of the event loop reads it.
  await nextTurn();
  await nextTurn();
  return { exitCode: child.exitCode, signalCode: child.signalCode };
}

async function start(id: number, launch: Launch): Promise<void> {
  try {
    report({ type: 'ended', id, ...(await run(id, launch)) });
  } catch (error) {
    report({ type: 'failed', id, message: messageOf(error), code: systemCode(error) });
  } finally {
    running.delete(id);
  }
}

// A write fails only when the worker has gone.
process.stdout.on('error', () => undefined);

readMessages(process.stdin, (message) => {
  const request = message as Request;
  if (request.type === 'start') void start(request.id, request.launch);
  else if (request.type === 'stop') running.get(request.id)?.(request.graceMs);
  else if (request.type === 'watch') watched.add(request.pid);
  else watched.delete(request.pid);
});

process.stdin.on('close', () => {
  for (const stop of running.values()) stop();
  for (const leader of watched) void stopGroup(leader, 0);
});
