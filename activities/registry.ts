import { MODEL_ACTIVITY } from '../core/names.js';
import type { ProjectActions } from '../project/code/actions.js';
import type { ACTION_INPUTS } from '../workflows/language/definition/actions.js';
import { command } from './actions/command.js';
import { fileRead } from './actions/file-read.js';
import { fileWrite } from './actions/file-write.js';
import { http } from './actions/http.js';
import { mcp } from './actions/mcp.js';
import type { BuiltIn } from './built-in.js';
import { model } from './model/index.js';

const BUILT_IN: Record<keyof typeof ACTION_INPUTS | typeof MODEL_ACTIVITY, BuiltIn> = {
  http,
  'file.read': fileRead,
  'file.write': fileWrite,
  command,
  mcp,
  [MODEL_ACTIVITY]: model,
};

/** The built-in actions and the project's, by name. */
export function allActions({ valid }: ProjectActions): Map<string, BuiltIn> {
  return new Map<string, BuiltIn>([...Object.entries(BUILT_IN), ...valid]);
}
