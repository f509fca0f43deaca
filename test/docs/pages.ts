import { readdirSync, readFileSync } from 'node:fs';
import { ROOT } from '../support/processes.js';

export const read = (path: string) => readFileSync(ROOT + path, 'utf8');

/** The pages directly in docs/. formats.md only points to internals/. */
export const GUIDE = readdirSync(`${ROOT}docs`)
  .filter((name) => name.endsWith('.md') && name !== 'formats.md')
  .map((name) => `docs/${name}`);

export const CODE_BLOCK = /^```(.*?)\n(.*?)^```$/gms;

export interface Block {
  /** What follows the opening fence, such as `sh background`. */
  info: string;
  text: string;
  /** The `text` block that follows it, which is what it prints. */
  prints?: string;
  /** The path in its first line's comment, if it is a file. */
  path?: string;
}

export function readBlocks(page: string): Block[] {
  const blocks: Block[] = [];
  for (const [, info, text] of read(page).matchAll(CODE_BLOCK)) {
    const last = blocks.at(-1);
    if (info === 'text' && last?.info.startsWith('sh') && last.prints === undefined) last.prints = text;
    else blocks.push({ info, text, path: /^(?:#|\/\/) (\S+\.\w+)\n/.exec(text)?.[1] });
  }
  return blocks;
}

/** The first line of `stated` that the output lacks. Lines must come in order, and `…` stands for any text. */
export function missingLine(stated: string, output: string): string | undefined {
  const linesOf = (text: string) => text.split('\n').map((line) => line.trim().replace(/\s+/g, ' '));
  let rest = linesOf(output);
  for (const line of linesOf(stated).filter(Boolean)) {
    const parts = line.split('…').map((part) => part.trim().replace(/[$()*+.?[\\\]^{|}]/g, '\\$&'));
    const found = rest.findIndex((printed) => new RegExp(`^${parts.join('.*')}$`).test(printed));
    if (found === -1) return line;
    rest = rest.slice(found + 1);
  }
  return undefined;
}
