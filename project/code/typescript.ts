/** Finds and loads a project's TypeScript, with no build step. */
import { realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, resolve } from 'node:path';
import { messageOf } from '../../core/json.js';
import { checkedLabels } from '../../core/run-labels.js';
import { describeIssues, type WorkflowDescription } from '../../workflows/define-workflow.js';
import { codeConcurrencySchema } from '../../workflows/language/definition/concurrency.js';
import { codeDebounceSchema } from '../../workflows/language/definition/debounce.js';
import { listFiles } from '../../platform/files.js';
import { packageFile } from '../package.js';
import type { Project } from '../project.js';
import { atStart, type FileProblem } from '../yaml/index.js';
import { isZodSchema } from './zod-schema.js';

/** A .ts file, other than declarations and tests. */
const SOURCE = /^(?!.*\.(?:d|test|spec)\.ts$).*\.ts$/;

export interface SourceFile {
  /** The file's name without `.ts`. */
  readonly name: string;
  /** From the project's folder. */
  readonly file: string;
  readonly path: string;
}

export function sourceFiles(project: Project, folder: 'flows' | 'actions'): SourceFile[] {
  return listFiles(join(project.dir, folder), SOURCE).map((base) => ({
    name: base.slice(0, -'.ts'.length),
    file: `${folder}/${base}`,
    path: join(project.dir, folder, base),
  }));
}

function hasOwnZod(project: Project): boolean {
  try {
    createRequire(join(project.dir, 'flows/')).resolve('zod');
    return true;
  } catch {
    return false;
  }
}

/**
 * Resolves a project's imports. Steptrail and Temporal always come from this installation, since a second copy would
 * not share its state. zod is the project's own if it has one.
 */
export function importAliases(project: Project): Record<string, string> {
  const ours = createRequire(import.meta.url);
  const aliases: Record<string, string> = {
    'steptrail/workflow': packageFile('dist/workflows/index.js'),
    'steptrail/action': packageFile('dist/activities/index.js'),
    ...Object.fromEntries(
      ['workflow', 'activity', 'common'].map((name) => [`@temporalio/${name}`, ours.resolve(`@temporalio/${name}`)]),
    ),
  };
  if (!hasOwnZod(project)) {
    const folder = dirname(ours.resolve('zod/package.json'));
    aliases.zod = join(folder, 'index.js');
    for (const entry of ['v3', 'v4', 'mini']) aliases[`zod/${entry}`] = join(folder, entry, 'index.js');
  }
  return aliases;
}

/** Loads the compiler, which is most of the time of a first `importSource`. */
export async function preloadCompiler(): Promise<void> {
  const { createJiti } = await import('jiti');
  createJiti(import.meta.url, { fsCache: false }).transform({ source: '', ts: true });
}

/** Evaluates a file afresh, and gives its exports. */
export async function importSource(project: Project, path: string): Promise<Record<string, unknown>> {
  const { createJiti } = await import('jiti');
  // jiti leaves JSON to `require`, which would give what it read before.
  const { cache } = createRequire(import.meta.url);
  for (const file of Object.keys(cache)) {
    if (file.endsWith('.json') && !file.includes('node_modules')) Reflect.deleteProperty(cache, file);
  }
  return createJiti(import.meta.url, {
    alias: importAliases(project),
    // jiti matches an alias as a prefix, which would mislead these packages' imports of their own subpaths.
    nativeModules: ['@temporalio'],
    moduleCache: false,
    fsCache: false,
    interopDefault: false,
  }).import(path);
}

/** Why a file did not load. The loader ends a syntax error with its place, which may be in a file that this one imports. */
export function loadProblem({ path }: SourceFile, error: unknown): FileProblem {
  const [reason = '', ...rest] = messageOf(error)
    .split('\n')
    .map((line) => line.trim());
  const place = /^(?<file>.+):(?<line>\d+):(?<column>\d+)$/.exec(rest.at(-1) ?? '')?.groups;
  if (!place) return atStart(reason);
  const [line, column] = [Number(place.line), Number(place.column) + 1];
  const isInThisFile = [path, realpathSync(path)].includes(resolve(place.file ?? ''));
  return isInThisFile ? { line, column, message: reason } : atStart(`${place.file ?? ''}:${line}:${column}: ${reason}`);
}

export interface CodeFlow extends WorkflowDescription {
  readonly name: string;
  readonly exportName: string;
  readonly source: SourceFile;
}

/** As in any Temporal project, each function that a file exports is a workflow. */
export async function loadCodeFlows(project: Project, source: SourceFile): Promise<CodeFlow[]> {
  return Object.entries(await importSource(project, source.path)).flatMap(([exportName, value]) => {
    if (typeof value !== 'function') return [];
    const description = (value as { steptrail?: WorkflowDescription }).steptrail;
    if (description?.input && !isZodSchema(description.input))
      throw new Error('The `input` of defineWorkflow must be a zod schema, such as z.object({ name: z.string() }).');
    const issues = codeConcurrencySchema.optional().safeParse(description?.concurrency).error?.issues;
    if (issues) throw new Error(describeIssues(issues, 'concurrency'));
    if (typeof description?.labels !== 'function') checkedLabels(description?.labels ?? {});
    const ofDebounce = codeDebounceSchema.optional().safeParse(description?.debounce).error?.issues;
    if (ofDebounce) throw new Error(describeIssues(ofDebounce, 'debounce'));
    return { ...description, name: exportName === 'default' ? source.name : exportName, exportName, source };
  });
}
