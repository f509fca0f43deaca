/** Bundles the interpreter with a project's TypeScript flows. A bundle is kept until one of its files changes. */
import { statSync } from 'node:fs';
import { mkdtemp, realpath, rm, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { bundleWorkflowCode, DefaultLogger, type BundleOptions } from '@temporalio/worker';
import { SteptrailError } from '../core/errors.js';
import { messageOf } from '../core/json.js';
import { KEEPER_WORKFLOW } from '../core/slots.js';
import { readIfPresent, writeAtomically } from '../platform/files.js';
import type { InvalidFile } from '../project/flows/flow.js';
import { sha256 } from '../platform/hash.js';
import { cacheDir, packageFile } from '../project/package.js';
import { FAILURE_CONVERTER } from '../project/payloads/index.js';
import type { Project } from '../project/project.js';
import { importAliases, type CodeFlow, type SourceFile } from '../project/code/typescript.js';
import { atStart } from '../project/yaml/index.js';

type WebpackConfig = Parameters<NonNullable<BundleOptions['webpackConfigHook']>>[0];

interface Bundle {
  /** Every file that went into it. */
  readonly files: readonly string[];
  /** Changes when one of those does. */
  readonly stamp: string;
  readonly code: string;
}

const PAYLOAD_CONVERTER = packageFile('dist/workflows/payload-converter.js');
const NAME_INTERCEPTORS = packageFile('dist/workflows/well-formed-names.js');
const COMPENSATION_INTERCEPTORS = packageFile('dist/workflows/compensation.js');
const LABEL_INTERCEPTORS = packageFile('dist/workflows/labels/interceptors.js');
const ENVIRONMENT_INTERCEPTORS = packageFile('dist/workflows/environment-interceptors.js');
const DEBOUNCE_ENTRY = packageFile('dist/workflows/debounce/code-flow.js');
const INTERPRETER = packageFile('dist/workflows/interpreter/index.js');
const SLOT_INTERCEPTORS = packageFile('dist/workflows/slots/interceptors.js');

/**
 * Temporal evaluates every module again for each run. These import large libraries and keep no run's state, so runs
 * share them. A library cannot be named here itself: webpack drops the unused import of one that has no side effects.
 */
const SHARED_MODULES = [
  'workflows/language/expressions/parse.js',
  'workflows/language/expressions/text.js',
  'workflows/language/expressions/csv-libraries.js',
  'core/digest.js',
].map((module) => packageFile(`dist/${module}`));

/**
 * The bundle's entry module. Each flow is a getter, so a run evaluates only its own. The exports have no prototype,
 * or a workflow type such as `toString` would be found there.
 */
function entrySource(flows: readonly CodeFlow[]): string {
  // Each flow that `defineWorkflow` made has this key, with or without a value.
  const defined = new Set(flows.filter((flow) => 'debounce' in flow).map(({ name }) => name));
  const exported = [
    { name: 'default', exportName: 'default', path: INTERPRETER },
    ...flows.map(({ name, exportName, source }) => ({ name, exportName, path: source.path })),
    { name: KEEPER_WORKFLOW, exportName: 'default', path: packageFile('dist/workflows/slots/keeper.js') },
  ].map(({ name, exportName, path }) => {
    const workflow = `require(${JSON.stringify(path)})[${JSON.stringify(exportName)}]`;
    const entry = defined.has(name) ? `require(${JSON.stringify(DEBOUNCE_ENTRY)}).withDebounce(${workflow})` : workflow;
    return `get ${JSON.stringify(name)}() { return ${entry}; }`;
  });
  return `module.exports = { __proto__: null, ${exported.join(',\n')} };\n`;
}

function fileStamp(files: readonly string[]): string {
  const stats = files.map((file) => statSync(file, { throwIfNoEntry: false }));
  return sha256(JSON.stringify(stats.map((stat) => [stat?.size, stat?.mtimeMs, stat?.ctimeMs])));
}

/** Read once, since bundles may be built side by side. */
const { noDeprecation } = process;

/** The SDK's bundler copies all of `fs`, and Node 24 warns of the deprecated parts. No user could act on that. */
async function bundleWithoutWarning(options: BundleOptions): ReturnType<typeof bundleWorkflowCode> {
  // A plain assignment would throw under --no-deprecation, which makes this read-only.
  Reflect.set(process, 'noDeprecation', true);
  try {
    return await bundleWorkflowCode(options);
  } finally {
    Reflect.set(process, 'noDeprecation', noDeprecation);
  }
}

/** Of an import such as `node:fs`, webpack gives its own stack and advice about plugins, and not the import. */
function reasonOf({ message, module }: Error & { module?: { resource?: string } }): string {
  return module?.resource?.startsWith('node:')
    ? `it imports '${module.resource}'. Move the code that needs it to an action.`
    : stripVTControlCharacters(message);
}

/** What a bundle holds beside its workflows. */
export type BundledModules = Pick<
  BundleOptions,
  'payloadConverterPath' | 'failureConverterPath' | 'workflowInterceptorModules' | 'preloadModules'
>;

async function build(entry: string, aliases: Record<string, string>, modules: BundledModules): Promise<Bundle> {
  const folder = await realpath(await mkdtemp(join(tmpdir(), 'steptrail-')));
  const files: string[] = [];
  const errors: string[] = [];
  const configure = (config: WebpackConfig): WebpackConfig => ({
    ...config,
    resolve: {
      ...config.resolve,
      alias: {
        ...Object.fromEntries(Object.entries(aliases).map(([name, path]) => [`${name}$`, path])),
        ...(config.resolve?.alias as Record<string, string | false>),
      },
      // The entry lies outside the package, and a project may have no node_modules of its own.
      modules: [
        ...(config.resolve?.modules ?? []),
        ...(createRequire(import.meta.url).resolve.paths('@temporalio/workflow') ?? []),
      ],
    },
    plugins: [
      ...(config.plugins ?? []),
      (compiler) => {
        compiler.hooks.done.tap('steptrail', ({ compilation }) => {
          files.push(
            ...[...compilation.fileDependencies].filter(
              (file) => !file.startsWith(folder) && statSync(file, { throwIfNoEntry: false })?.isFile(),
            ),
          );
          errors.push(...compilation.errors.map(reasonOf));
        });
      },
    ],
  });
  try {
    const workflowsPath = join(folder, 'workflows.cjs');
    await writeFile(workflowsPath, entry);
    const logger = new DefaultLogger('ERROR', () => undefined);
    const { code } = await bundleWithoutWarning({ ...modules, workflowsPath, logger, webpackConfigHook: configure });
    return { files, stamp: fileStamp(files), code };
  } catch (error) {
    throw new SteptrailError(
      'INVALID_DEFINITION',
      `It cannot be bundled as a workflow: ${errors[0] ?? messageOf(error)}`,
      { cause: error },
    );
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

function readCached(path: string): Bundle | undefined {
  try {
    const cached = JSON.parse(readIfPresent(path)?.toString() ?? '') as Bundle;
    return cached.stamp === fileStamp(cached.files) ? cached : undefined;
  } catch {
    return undefined;
  }
}

/** @param interceptors Modules of further workflow interceptors. */
export async function workflowBundle(
  project: Project,
  flows: readonly CodeFlow[],
  failureConverterPath: string = FAILURE_CONVERTER,
  interceptors: readonly string[] = [],
): Promise<{ code: string }> {
  const entry = entrySource(flows);
  const name = `${sha256(`${entry}${failureConverterPath}${interceptors.join()}`, 24)}.json`;
  // The interpreter alone is the same for every project.
  const path = flows.length === 0 ? join(cacheDir(), 'bundles', name) : project.statePath('bundles', name);
  const cached = readCached(path);
  if (cached) return { code: cached.code };
  const began = Date.now();
  const built = await build(entry, importAliases(project), {
    payloadConverterPath: PAYLOAD_CONVERTER,
    workflowInterceptorModules: [
      NAME_INTERCEPTORS,
      // Before the slot's, which makes a run memo of its own where there is none.
      ENVIRONMENT_INTERCEPTORS,
      SLOT_INTERCEPTORS,
      COMPENSATION_INTERCEPTORS,
      LABEL_INTERCEPTORS,
      ...interceptors,
    ],
    failureConverterPath,
    preloadModules: SHARED_MODULES,
  });
  // The stamp of a file that was saved during the build would vouch for code that was read before.
  const changedMeanwhile = built.files.some(
    (file) => (statSync(file, { throwIfNoEntry: false })?.ctimeMs ?? began) >= began,
  );
  if (changedMeanwhile) return { code: built.code };
  try {
    if (flows.length > 0) project.makeStateDir();
    await writeAtomically(path, JSON.stringify(built));
  } catch {
    // On a read-only disk, a worker bundles at each start.
  }
  return { code: built.code };
}

/** Bundles a module of plain Temporal workflows, with none of Steptrail's converters and interceptors. */
export async function plainBundle(project: Project, path: string, modules: BundledModules): Promise<string> {
  return (await build(`module.exports = require(${JSON.stringify(path)});\n`, importAliases(project), modules)).code;
}

/** Bundles the flows that can be bundled, and says why the other files cannot. */
export async function bundleWhatCanBe(
  project: Project,
  flows: readonly CodeFlow[],
  failureConverterPath?: string,
  interceptors: readonly string[] = [],
): Promise<{ readonly code: string; readonly invalid: readonly InvalidFile[] }> {
  const bundle = (some: readonly CodeFlow[]): Promise<{ code: string }> =>
    workflowBundle(project, some, failureConverterPath, interceptors);
  const sources = new Set(flows.map(({ source }) => source));
  const invalid: InvalidFile[] = [];
  const setAside = ({ file, name }: SourceFile, error: unknown): void => {
    invalid.push({ file, name, problems: [atStart(messageOf(error).replace(/\s+/g, ' ').trim())] });
  };
  try {
    return { ...(await bundle(flows)), invalid };
  } catch (error) {
    for (const source of sources) {
      if (sources.size === 1) setAside(source, error);
      else {
        // The bundler does not say which flow led to a forbidden import, so each file is tried alone.
        await bundle(flows.filter((flow) => flow.source === source)).catch((own: unknown) => {
          setAside(source, own);
        });
      }
    }
  }
  const others = flows.filter(({ source }) => !invalid.some(({ file }) => file === source.file));
  return { ...(await bundle(others)), invalid };
}
