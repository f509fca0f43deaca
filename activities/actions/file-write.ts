import { stat } from 'node:fs/promises';
import { stringifyJson } from '../../core/json.js';
import { writeAtomically } from '../../project/files.js';
import { ACTION_INPUTS } from '../../workflows/language/definition/actions.js';
import { ActionError } from '../action.js';
import type { BuiltIn } from '../built-in.js';
import { fromBase64 } from '../bytes.js';
import { withFile } from '../guards/files.js';

const input = ACTION_INPUTS['file.write'];

export const fileWrite: BuiltIn<typeof input> = {
  description: "Writes a file in the project's data folder.",
  input,
  run: ({ path, content, encoding }, context) =>
    withFile(path, context, async (realPath) => {
      context.origins.assertPathIsKept(['path']);
      const existing = await stat(realPath).catch(() => undefined);
      if (existing?.isDirectory()) throw new ActionError(`"${path}" is a folder. Name a file inside it.`);
      const bytes =
        encoding === 'base64'
          ? fromBase64(content, 'the content')
          : Buffer.from(typeof content === 'string' ? content : `${stringifyJson(content, '  ')}\n`);
      await writeAtomically(realPath, bytes, existing?.mode);
      return { path, bytes: bytes.length };
    }),
};
