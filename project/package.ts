import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';

// By the package's own name, which finds it from the source, from dist/ and from the bundle alike.
const ROOT = dirname(createRequire(import.meta.url).resolve('steptrail/package.json'));

/** A file of the installed package, by its path from the package's root. */
export function packageFile(path: string): string {
  return join(ROOT, path);
}

export const VERSION = (JSON.parse(readFileSync(packageFile('package.json'), 'utf8')) as { version: string }).version;

/** Where the Temporal binary and workflow bundles are kept between projects. All of it can be deleted. */
export function cacheDir(): string {
  const { STEPTRAIL_CACHE_DIR, XDG_CACHE_HOME } = process.env;
  return STEPTRAIL_CACHE_DIR ?? join(XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'steptrail');
}
