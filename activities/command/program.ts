/** Runs programs through this worker's supervisor, so that none outlives its step or its worker. */
import { spawn } from 'node:child_process';
import { Socket } from 'node:net';
import { fileURLToPath } from 'node:url';
import { readMessages, type Exit, type Launch, type Report, type Request, type Stream } from './messages.js';
import { stopGroup } from './process-group.js';

const SUPERVISOR = fileURLToPath(new URL('supervisor.js', import.meta.url));

export interface Program {
  /** Settles once it has exited, and after a stop or a failure, once what it started has ended too. */
  readonly ended: Promise<Exit>;
  /** Sends it and what it started SIGTERM, and SIGKILL after `graceMs`. */
  readonly stop: (graceMs: number) => void;
}

interface Running {
  pid?: number;
  readonly graceMs: number;
  readonly onOutput: (stream: Stream, chunk: Buffer) => void;
  readonly resolve: (exit: Exit) => void;
  readonly reject: (error: Error) => void;
}

class Supervisor {
  isAlive = true;
  readonly #running = new Map<number, Running>();
  #lastId = 0;
  // Detached, so that a signal to the worker's own group does not reach it.
  readonly #child = spawn(process.execPath, [SUPERVISOR], {
    detached: true,
    env: { ...process.env, NODE_OPTIONS: '' },
    stdio: ['pipe', 'pipe', 'ignore'],
    windowsHide: true,
  });

  constructor() {
    const onEnd = (): void => {
      this.#onEnd();
    };
    this.#child.on('error', onEnd).on('close', onEnd).unref();
    this.#child.stdin.on('error', () => undefined);
    // Its reports must not keep this process alive.
    if (this.#child.stdout instanceof Socket) this.#child.stdout.unref();
    readMessages(this.#child.stdout, (message) => {
      this.#onReport(message as Report);
    });
  }

  send(request: Request): void {
    this.#child.stdin.write(`${JSON.stringify(request)}\n`);
  }

  start(launch: Launch, onOutput: Running['onOutput']): Program {
    const id = ++this.#lastId;
    const ended = new Promise<Exit>((resolve, reject) => {
      this.#running.set(id, { graceMs: launch.graceMs, onOutput, resolve, reject });
    });
    this.send({ type: 'start', id, launch });
    return {
      ended: ended.finally(() => this.#running.delete(id)),
      stop: (graceMs) => {
        this.send({ type: 'stop', id, graceMs });
      },
    };
  }

  #onReport(report: Report): void {
    const program = this.#running.get(report.id);
    if (!program) return;
    if (report.type === 'started') program.pid = report.pid;
    else if (report.type === 'output') program.onOutput(report.stream, Buffer.from(report.data, 'base64'));
    else if (report.type === 'ended') program.resolve(report);
    else program.reject(Object.assign(new Error(report.message), { code: report.code }));
  }

  /** The supervisor was killed. Nothing reads its programs' output any more, so their attempts fail. */
  #onEnd(): void {
    this.isAlive = false;
    for (const { pid, graceMs, reject } of this.#running.values()) {
      void (pid === undefined ? Promise.resolve() : stopGroup(pid, graceMs)).then(() => {
        reject(
          new Error("The process that supervises this worker's commands ended. The command may have had its effect."),
        );
      });
    }
  }
}

let current: Supervisor | undefined;

function supervisor(): Supervisor {
  if (!current?.isAlive) current = new Supervisor();
  return current;
}

export function startProgram(launch: Launch, onOutput: Running['onOutput']): Program {
  return supervisor().start(launch, onOutput);
}

/**
 * Makes sure that a process group is killed when this process ends, however it ends. Call the returned function once
 * the group's leader has exited.
 */
export function watchGroup(pid: number): () => void {
  const watcher = supervisor();
  watcher.send({ type: 'watch', pid });
  return () => {
    watcher.send({ type: 'unwatch', pid });
  };
}
