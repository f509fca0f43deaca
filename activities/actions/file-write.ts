import { lstat } from 'node:fs/promises';
import { sep } from 'node:path';
import { stringifyJson } from '../../core/json.js';
import { writeAtomically } from '../../platform/files.js';
import { ACTION_INPUTS } from '../../workflows/language/definition/actions.js';
import { ActionError } from '../action.js';
import { appendOnce } from '../append/append-once.js';
import { Journal, JOURNALS_FOLDER } from '../append/journal.js';
import type { BuiltIn } from '../built-in.js';
import { fromBase64 } from '../bytes.js';
import { withFile } from '../guards/files.js';

const input = ACTION_INPUTS['file.write'];

/** A value that is appended takes one line, which makes the file JSON Lines. */
function textOf(content: unknown, isAppended: boolean): string {
  return typeof content === 'string' ? content : `${stringifyJson(content, isAppended ? '' : '  ')}\n`;
}

export const fileWrite: BuiltIn<typeof input> = {
  description: "Writes a file in the project's data folder, or adds to its end.",
  input,
  run: ({ path, content, encoding, append = false }, context) =>
    withFile(path, context, async (realPath) => {
      context.origins.assertPathNotRedirected(['path']);
      if (realPath.toLowerCase().split(sep).includes(JOURNALS_FOLDER))
        throw new ActionError(`"${path}" is in ${JOURNALS_FOLDER}, where Steptrail keeps track of appends.`);
      const existing = await lstat(realPath).catch(() => undefined);
      if (existing?.isDirectory()) throw new ActionError(`"${path}" is a folder. Name a file inside it.`);
      const bytes = encoding === 'base64' ? fromBase64(content, 'the content') : Buffer.from(textOf(content, append));
      if (append) {
        // A link that is still in the real path leads to no file, and to create that file might leave `files.root`.
        if (existing && !existing.isFile())
          throw new ActionError(`"${path}" is a broken link, or is not a regular file.`);
        await appendOnce({ path: realPath, content: bytes, key: context.idempotencyKey, signal: context.signal });
      } else {
        await writeAtomically(realPath, bytes, existing?.isFile() ? existing.mode : undefined);
        // The file is replaced, so an interrupted append must not be completed in the new content.
        await new Journal(realPath).remove();
      }
      return { path, bytes: bytes.length };
    }),
};
