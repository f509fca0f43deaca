import { readFile, stat } from 'node:fs/promises';
import { messageOf, parseJson } from '../../core/json.js';
import { decodeText } from '../../platform/files.js';
import { ACTION_INPUTS } from '../../workflows/language/definition/actions.js';
import { ActionError } from '../action.js';
import type { BuiltIn } from '../built-in.js';
import { tooLarge } from '../bytes.js';
import { withFile } from '../guards/files.js';

const input = ACTION_INPUTS['file.read'];

export const fileRead: BuiltIn<typeof input> = {
  description: "Reads a file of the project's data folder.",
  input,
  run: ({ path, encoding }, context) =>
    withFile(path, context, async (realPath): Promise<unknown> => {
      context.origins.assertPathNotRedirected(['path']);
      const { size } = await stat(realPath);
      if (size > context.limit) throw tooLarge(path, size, context.limit);
      const bytes = await readFile(realPath, { signal: context.signal });
      if (encoding === 'base64') return bytes.toString('base64');
      try {
        return /\.json$/i.test(path) ? parseJson(decodeText(bytes)) : decodeText(bytes);
      } catch (error) {
        const advice = error instanceof SyntaxError ? '' : ' For binary data, set `encoding: base64`.';
        throw new ActionError(`"${path}" cannot be read: ${messageOf(error)}${advice}`);
      }
    }),
};
