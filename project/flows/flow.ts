/** What loading one file gives: a flow, or its problems. */
import type { CodeFlow } from '../code/typescript.js';
import type { FileProblem } from '../yaml/index.js';
import type { ValidDefinition } from './definition-file.js';

export type ProjectFlow =
  | ({ readonly kind: 'yaml'; readonly name: string; readonly file: string } & ValidDefinition)
  | ({ readonly kind: 'typescript'; readonly file: string; readonly hash: string } & CodeFlow);

export interface InvalidFile {
  readonly file: string;
  /** The name of the flow or action, as far as it can be told. */
  readonly name: string;
  readonly problems: readonly FileProblem[];
}
