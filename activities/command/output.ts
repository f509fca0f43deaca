import { jsonBytes } from '../../core/json.js';
import { withPlainMasks } from '../../core/masks.js';
import { fairShares, truncateStart } from '../../core/truncate-value.js';
import type { ActionLog } from '../attempt/watch.js';
import type { Secrets } from '../guards/secrets.js';
import { STREAMS, type Stream } from './messages.js';

const HEARTBEAT_BYTES = 2000;
/** A diagnosis quotes this much of a message, and the ends of both streams must be within it. */
const MESSAGE_BYTES = 400;
const MIN_QUOTED_BYTES = 200;
/** Far more than is ever shown, so that a secret which is split by this cut never appears. */
const SCRUBBED_BYTES = 256_000;

interface Options {
  /** The most bytes that a stream may have. */
  readonly limit: number;
  readonly secrets: Secrets;
}

/** The ends of the streams that hold anything, each under its name, in at most `bytes`. */
function labelledEnds({ stdout, stderr }: Readonly<Record<Stream, string>>, bytes: number): string {
  const texts = { stdout: withPlainMasks(stdout), stderr: withPlainMasks(stderr) };
  const written = STREAMS.filter((stream) => texts[stream].trim() !== '');
  const sizes = written.map((stream) => jsonBytes(texts[stream].trim()));
  const shares = fairShares(sizes, bytes - written.length * jsonBytes('\nstdout: '));
  return written
    .map((stream, index) => `${stream}: ${truncateStart(texts[stream].trim(), shares[index] ?? 0)}`)
    .join('\n');
}

/** What a program has written so far. */
export class CommandOutput implements ActionLog {
  /** The stream that passed the limit, if one did. */
  overflowed: Stream | undefined;
  /** Null while the program runs, and after a signal has ended it. */
  exitCode: number | null = null;
  /** Whether it was told to stop, so that its output may end in the middle of a secret. */
  wasStopped = false;
  readonly #sizes: Record<Stream, number> = { stdout: 0, stderr: 0 };
  readonly #chunks: Record<Stream, Buffer[]> = { stdout: [], stderr: [] };
  /** Kept until more is written. */
  #latest: string | undefined;

  constructor(private readonly options: Options) {}

  add(stream: Stream, chunk: Buffer): void {
    this.#chunks[stream].push(chunk);
    this.#latest = undefined;
    this.#sizes[stream] += chunk.length;
    if (this.#sizes[stream] > this.options.limit) this.overflowed ??= stream;
  }

  bytes(stream: Stream): Buffer {
    const joined = Buffer.concat(this.#chunks[stream]);
    this.#chunks[stream] = [joined];
    return joined;
  }

  latest(): string {
    return (this.#latest ??= labelledEnds(this.#ends(), HEARTBEAT_BYTES));
  }

  report(headline: string): ReturnType<ActionLog['report']> {
    const ends = this.#ends();
    const body = { ...ends, exitCode: this.exitCode };
    const room = Math.max(MIN_QUOTED_BYTES, MESSAGE_BYTES - jsonBytes(headline) - 2);
    const stderr = withPlainMasks(ends.stderr).trim();
    const isOnlyStderr = ends.stdout.trim() === '' && stderr !== '';
    const message = isOnlyStderr
      ? `${headline.replace(/\.$/, '')}: ${truncateStart(stderr, room)}`
      : `${headline}\n${labelledEnds(ends, room)}`.trim();
    return { message, body };
  }

  /** Each stream is scrubbed separately: if they were interleaved, one could split a secret in the other. */
  #ends(): Record<Stream, string> {
    const { secrets } = this.options;
    const hasFinished = this.exitCode !== null && !this.wasStopped;
    const endOf = (stream: Stream): string => {
      const text = this.bytes(stream).subarray(-SCRUBBED_BYTES).toString();
      return secrets.scrubStream(text, { hasFinished });
    };
    return { stdout: endOf('stdout'), stderr: endOf('stderr') };
  }
}
