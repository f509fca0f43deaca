/** What a worker and its supervisor tell each other, as one line of JSON each. Bytes are base64. */
import type { Readable } from 'node:stream';

export const STREAMS = ['stdout', 'stderr'] as const;
export type Stream = (typeof STREAMS)[number];

export interface Launch {
  readonly path: string;
  readonly args: readonly string[];
  readonly cwd: string;
  readonly env: NodeJS.ProcessEnv;
  readonly stdin: string;
  /** Once a stream has passed this many bytes, no more of it is sent. */
  readonly limit: number;
  /** How long it has to end after SIGTERM, if the worker dies or the program fails and leaves processes behind. */
  readonly graceMs: number;
}

export interface Exit {
  readonly exitCode: number | null;
  readonly signalCode: NodeJS.Signals | null;
}

export type Request =
  | { readonly type: 'start'; readonly id: number; readonly launch: Launch }
  | { readonly type: 'stop'; readonly id: number; readonly graceMs: number }
  /** Of a process group that the worker started itself. */
  | { readonly type: 'watch' | 'unwatch'; readonly pid: number };

export type Report = { readonly id: number } & (
  | { readonly type: 'started'; readonly pid: number }
  | { readonly type: 'output'; readonly stream: Stream; readonly data: string }
  | ({ readonly type: 'ended' } & Exit)
  | { readonly type: 'failed'; readonly message: string; readonly code?: string }
);

/** Unlike `readline`, this drops the half line that a killed writer leaves, and splits only at a newline. */
export function readMessages(input: Readable, onMessage: (message: unknown) => void): void {
  let unfinished = '';
  input.setEncoding('utf8').on('data', (text: string) => {
    const [first = '', ...others] = text.split('\n');
    const lines = [unfinished + first, ...others];
    unfinished = lines.pop() ?? '';
    for (const line of lines) onMessage(JSON.parse(line));
  });
}
