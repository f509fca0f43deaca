import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';

/** The system reuses process ids, so a process is identified by its id together with its start time. */
export interface ProcessMark {
  readonly pid: number;
  readonly started: string;
}

const ZOMBIE = 'Z';
const KILL_WAIT_MS = 5000;

function startTimeFromProc(pid: number): string | undefined {
  const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
  // The program's name comes first, in brackets, and may hold spaces. proc(5) lists the fields that follow it.
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  const [state, startTime] = [fields[0], fields[19]];
  return state === ZOMBIE ? undefined : startTime;
}

function startTimeFromPs(pid: number): string | undefined {
  const stateAndStart = execFileSync('ps', ['-o', 'stat=,lstart=', '-p', String(pid)], {
    encoding: 'utf8',
    env: { ...process.env, LC_ALL: 'C', TZ: 'UTC' },
  }).trim();
  return stateAndStart.startsWith(ZOMBIE) ? undefined : stateAndStart.replace(/^\S+\s+/, '');
}

/** When a process started, or undefined when it is gone or only waits to be reaped. */
function startTimeOf(pid: number): string | undefined {
  try {
    // Signal 0 is not delivered. It throws if there is no such process.
    process.kill(pid, 0);
    if (process.platform === 'win32') return '';
    return existsSync('/proc/self/stat') ? startTimeFromProc(pid) : startTimeFromPs(pid);
  } catch {
    return undefined;
  }
}

export function markOf(pid: number): ProcessMark {
  return { pid, started: startTimeOf(pid) ?? '' };
}

export function isAlive({ pid, started }: ProcessMark): boolean {
  return startTimeOf(pid) === started;
}

/** Asks a process to stop, kills it after `graceMs`, and returns once it is gone. */
export async function endProcess(mark: ProcessMark, graceMs: number): Promise<void> {
  for (const [signal, waitMs] of [
    ['SIGTERM', graceMs],
    ['SIGKILL', KILL_WAIT_MS],
  ] as const) {
    try {
      if (isAlive(mark)) process.kill(mark.pid, signal);
    } catch {
      return;
    }
    const deadline = Date.now() + waitMs;
    while (isAlive(mark) && Date.now() < deadline) await delay(25);
  }
}
