import { styleText } from 'node:util';

export const EXIT = { ok: 0, failed: 1, usage: 2 } as const;
export type ExitCode = (typeof EXIT)[keyof typeof EXIT];

export interface CommonOptions {
  readonly dir: string;
  readonly json?: boolean;
}

export const isTerminal = process.stdout.isTTY && process.env.TERM !== 'dumb';

/** Control characters in a run's text could move the cursor, retitle the window or reverse what is shown. */
export function escapeControls(text: string): string {
  return text.replace(
    /(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

export type Style = 'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan';

/** Plain when piped. */
export function paint(style: Style, text: string): string {
  return isTerminal && !process.env.NO_COLOR ? styleText(style, escapeControls(text)) : escapeControls(text);
}

/** Prints text that has been through `escapeControls` or `paint`. */
export function printPainted(text: string): void {
  process.stdout.write(`${text}\n`);
}

export function print(text: string): void {
  printPainted(escapeControls(text));
}

export function printJson(value: unknown): void {
  // The escapes that `escapeControls` writes are valid in JSON.
  print(JSON.stringify(value, null, 2));
}

export function printError(text: string): void {
  process.stderr.write(`${escapeControls(text)}\n`);
}

/** Quotes a word for a POSIX shell. */
export function shellWord(word: string): string {
  return /^[\w./:@=+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** Resolves when the process is asked to stop. A third request ends it at once. */
export function stopRequested(): Promise<void> {
  return new Promise((resolve) => {
    let requests = 0;
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
      process.on(signal, () => {
        // npm and the terminal both pass on one Ctrl-C, so it takes a third to be sure.
        if (++requests > 2) process.exit(EXIT.failed);
        resolve();
      });
    }
  });
}
