import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { fileURLToPath } from 'node:url';
import { onCleanup } from './cleanup.js';
import { until } from './until.js';

export const ROOT = fileURLToPath(new URL('../../', import.meta.url));
export const BIN = `${ROOT}dist/cli/main.js`;

/**
 * Most programs that a test starts end before V8's optimizing compiler has paid for itself, and it takes a fifth of
 * their CPU. The slow tests' runner turns it back on for files that need the cores to themselves.
 */
export const NODE_FLAGS = process.env.TEST_OPTIMIZE ? [] : ['--no-opt'];

export type Env = Record<string, string | undefined>;

/** Starts a program, which is killed when the test file ends. */
export function launch(command: string, args: string[], { env = {}, cwd }: { env?: Env; cwd?: string } = {}) {
  const child = spawn(command, command === process.execPath ? [...NODE_FLAGS, ...args] : args, {
    env: { ...process.env, ...env },
    cwd,
  });
  const running = {
    child,
    stdout: '',
    stderr: '',
    exited: once(child, 'close').then(() => child.exitCode),
    get output() {
      return running.stdout + running.stderr;
    },
    /** Gives the match once the output has one. Fails at once if the program ends without. */
    async waitFor(pattern: RegExp) {
      await until(() => pattern.test(running.output) || child.exitCode !== null, 100_000);
      const match = pattern.exec(running.output);
      if (!match) throw new Error(`${args.join(' ')} ended without printing ${pattern}:\n${running.output}`);
      return match;
    },
    kill(signal: NodeJS.Signals = 'SIGKILL') {
      child.kill(signal);
      return running.exited;
    },
  };
  child.stdout.setEncoding('utf8').on('data', (text) => (running.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text) => (running.stderr += text));
  onCleanup(() => child.kill('SIGKILL'));
  return running;
}

export type Running = ReturnType<typeof launch>;

/** Starts the built binary. */
export function steptrail(args: string[], options?: { env?: Env; cwd?: string }) {
  return launch(process.execPath, [BIN, ...args], options);
}

/** Runs the built binary to its end. */
export async function cli(args: string[], options?: { env?: Env; cwd?: string }) {
  const running = steptrail(args, options);
  const code = await running.exited;
  return { code, stdout: running.stdout, stderr: running.stderr };
}

export async function freePort() {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as { port: number };
  await once(server.close(), 'close');
  return port;
}
