import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

export type Files = Record<string, string | Buffer | object>;

/** Takes off the indentation that a template literal has in a test. */
export function dedent(text: string) {
  if (!text.startsWith('\n')) return text;
  const indent = /^\n+( *)/.exec(text)![1];
  return (
    text
      .slice(1)
      .replace(new RegExp(`^${indent}`, 'gm'), '')
      .trimEnd() + '\n'
  );
}

/** An object is written as JSON, which is YAML too. */
export function writeFiles(dir: string, files: Files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(
      join(dir, path),
      typeof content === 'string'
        ? dedent(content)
        : Buffer.isBuffer(content)
          ? content
          : JSON.stringify(content, null, 2),
    );
  }
}

/** A new project folder. Its path has a space and an accent, as people's do. */
export function makeProject(files: Files = {}) {
  const dir = mkdtempSync(join(process.env.TEST_SCRATCH!, 'é project-'));
  writeFiles(dir, files);
  return dir;
}
