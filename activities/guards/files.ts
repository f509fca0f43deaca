import { mkdir, realpath } from 'node:fs/promises';
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { systemCode } from '../../core/errors.js';
import { ActionError } from '../action.js';
import type { BuiltInContext } from '../built-in.js';

/** Follows the links of as much of a path as exists. */
async function realPrefix(path: string): Promise<string> {
  try {
    return await realpath(path);
  } catch (error) {
    if (systemCode(error) !== 'ENOENT') throw error;
    return join(await realPrefix(dirname(path)), basename(path));
  }
}

function isInside(root: string, path: string): boolean {
  const fromRoot = relative(root, path);
  return fromRoot.split(sep)[0] !== '..' && !isAbsolute(fromRoot);
}

/** The real path of a file under `files.root`. Throws for one that leads outside it, by `..` or by a link. */
async function insideRoot(path: string, { host, settings }: BuiltInContext): Promise<string> {
  const folder = resolve(host.project.dir, settings.files.root);
  await mkdir(folder, { recursive: true });
  const root = await realpath(folder);
  const written = resolve(root, path);
  const looksInside = !isAbsolute(path) && !path.includes('\0') && isInside(root, written);
  const real = looksInside ? await realPrefix(written) : undefined;
  if (real !== undefined && isInside(root, real)) return real;
  throw new ActionError(
    `The path "${path}" leads outside ${settings.files.root}/. Give one that is relative to that folder and stays inside it.`,
  );
}

/** System errors that a retry would not fix. */
const PERMANENT_ERRORS: Readonly<Record<string, string>> = {
  ENOENT: 'does not exist',
  EISDIR: 'is a folder',
  ENOTDIR: 'has a file where a folder should be',
  EEXIST: 'has a file where a folder should be',
  EACCES: 'may not be used by the worker',
  ENAMETOOLONG: 'has a name that is too long',
  ELOOP: 'is a loop of links',
};

/** Works on a file under `files.root`. A permanent error is not retried. */
export async function withFile<T>(
  path: string,
  context: BuiltInContext,
  work: (realPath: string) => Promise<T>,
): Promise<T> {
  try {
    return await work(await insideRoot(path, context));
  } catch (error) {
    const reason = PERMANENT_ERRORS[systemCode(error) ?? ''];
    throw reason ? new ActionError(`"${path}" in ${context.settings.files.root}/ ${reason}.`) : error;
  }
}
