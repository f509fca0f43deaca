import type { RunEnvironment } from '../../core/environment.js';
import { SteptrailError } from '../../core/errors.js';
import { canonicalJson, isRecord, mapValues } from '../../core/json.js';
import { suggest } from '../../core/suggest.js';
import type { UiAddresses } from '../../core/web-url.js';
import type { ProjectNames } from '../../workflows/language/definition/check-step.js';
import type { Problem } from '../../workflows/language/definition/problems.js';
import type { Plan, PlannedFlow } from '../../workflows/run-state.js';
import { checkDefaultNotification } from './default-notification.js';
import { readDefinition, type ValidDefinition } from './definition-file.js';
import type { ProjectFlow, InvalidFile } from './flow.js';
import { readDefinitionText, readFlowText, readFlowTexts, type FlowText } from './texts.js';
import { sha256 } from '../../platform/hash.js';
import { codeHashes } from '../code/imports.js';
import { guardedFromOlderWorkers } from './older-workers.js';
import type { Project } from '../project.js';
import { scheduleInputProblems, unclearCronProblems } from '../triggers/schedules.js';
import { serverNow } from '../temporal/server-clock.js';
import type { Settings } from '../settings/index.js';
import { clashesOf, invalidTypeScript, withCheckedTriggers } from '../triggers/index.js';
import { loadCodeFlows, loadProblem, sourceFiles, type CodeFlow, type SourceFile } from '../code/typescript.js';
import { atStart, formatProblems, parseYaml, type FileProblem, type ParsedYaml } from '../yaml/index.js';

export function formatInvalid(files: readonly Omit<InvalidFile, 'name'>[]): string {
  return files.map(({ file, problems }) => formatProblems(file, problems)).join('\n');
}

export function invalidFlow(flow: ProjectFlow, problems: readonly Problem[]): InvalidFile {
  const { file, name } = flow;
  return flow.kind === 'yaml' ? { file, name, problems: problems.map(flow.locate) } : invalidTypeScript(flow, problems);
}

function nameOf(yaml: ParsedYaml): string | undefined {
  return !yaml.problems && isRecord(yaml.value) && typeof yaml.value.name === 'string' ? yaml.value.name : undefined;
}

/** The flows of a project at one moment. A file that does not load does not keep the others from loading. */
export class Flows {
  readonly valid = new Map<string, ProjectFlow>();
  readonly invalid: InvalidFile[] = [];
  /** The flows that are invalid only because another flow has their hook's path or their tool's name. */
  readonly clashing: ProjectFlow[] = [];

  constructor(
    readonly settings: Settings,
    readonly known: ProjectNames,
    /** The environment of the runs that are started from these flows. */
    readonly environment?: RunEnvironment,
  ) {}

  add(flow: ProjectFlow): void {
    const { file, name } = flow;
    // A copy in a subfolder must not run in place of a flow whose own file is broken.
    const isNested = file.split('/').length > 2;
    const other = this.valid.get(name) ?? (isNested ? this.invalid.find((each) => each.name === name) : undefined);
    const clashes = flow.on ? clashesOf(flow, [...this.valid.values()]) : [];
    const problems = [...clashes, ...scheduleInputProblems(flow)];
    if (other) {
      this.invalid.push({
        file,
        name,
        problems: [atStart(`The name "${name}" is taken by ${other.file}. Rename one.`)],
      });
    } else if (problems.length > 0) {
      if (problems.length === clashes.length) this.clashing.push(flow);
      this.invalid.push(invalidFlow(flow, problems));
    } else this.valid.set(name, flow);
  }

  /** Sets aside the flows whose children form a cycle or do not load. */
  checkChildren(): void {
    const faults = [...this.valid.values()].map((flow) => ({
      flow,
      problems: flow.kind === 'yaml' ? this.#childProblems(flow) : [],
    }));
    for (const { flow, problems } of faults.filter((fault) => fault.problems.length > 0)) {
      this.valid.delete(flow.name);
      this.invalid.push({ file: flow.file, name: flow.name, problems });
    }
  }

  /** The problems that a text would have as one of these flows. */
  problemsIn(text: string): readonly FileProblem[] {
    const yaml = parseYaml(text);
    const read = readDefinition(yaml, {
      ...this.known,
      workflows: [...(this.known.workflows ?? []), nameOf(yaml) ?? ''],
    });
    if (read.problems) return read.problems;
    const clashes = clashesOf({ name: read.definition.name, on: read.on }, [...this.valid.values()]);
    const ofInputs = scheduleInputProblems({ kind: 'yaml', name: read.definition.name, file: '', ...read });
    return [...[...clashes, ...ofInputs, ...unclearCronProblems(read)].map(read.locate), ...this.#childProblems(read)];
  }

  #childProblems({ definition, children }: ValidDefinition): FileProblem[] {
    const passed = new Set<string>();
    const firstFault = (name: string, ancestors: readonly string[]): string | undefined => {
      if (ancestors.includes(name))
        return `Child workflows form a cycle: ${[...ancestors, name].join(' → ')}. Use \`loop\` to repeat.`;
      const flow = this.valid.get(name);
      if (!flow) return `The child workflow "${name}" does not load. Fix it first.`;
      if (flow.kind !== 'yaml' || passed.has(name)) return undefined;
      for (const child of flow.children) {
        const fault = firstFault(child.name, [...ancestors, name]);
        if (fault !== undefined) return fault;
      }
      passed.add(name);
      return undefined;
    };
    return children.flatMap(({ name, locate }) => {
      const message = firstFault(name, [definition.name]);
      return message === undefined ? [] : locate(message);
    });
  }

  typeScript(): CodeFlow[] {
    return [...this.valid.values()].filter((flow) => flow.kind === 'typescript');
  }

  has(name: string): boolean {
    return this.valid.has(name) || this.invalid.some((file) => file.name === name);
  }

  get(name: string): ProjectFlow {
    const flow = this.valid.get(name);
    if (flow) return flow;
    const broken = this.invalid.find((file) => file.name === name);
    if (broken)
      throw new SteptrailError(
        'INVALID_DEFINITION',
        `${name} does not load. Fix it, then try again.\n${formatProblems(broken.file, broken.problems)}`,
      );
    const others =
      this.invalid.length > 0 ? ` These files do not load: ${this.invalid.map(({ file }) => file).join(', ')}.` : '';
    throw new SteptrailError(
      'NOT_FOUND',
      `The project has no workflow "${name}". ${suggest(name, [...this.valid.keys()])}${others} For a workflow of another worker, give its taskQueue.`,
    );
  }

  /** A hash of all that a run of the flow carries. */
  version(name: string): string {
    const flow = this.get(name);
    if (flow.kind === 'typescript') return flow.hash.slice(0, 12);
    return sha256(canonicalJson([this.#withDescendants(name).map(({ hash }) => hash), this.settings.vars]), 12);
  }

  /** The definitions and settings that a run of the flow carries. */
  plan(name: string, { uiUrl, consoleUrl }: UiAddresses): Plan {
    const flows = this.#withDescendants(name).map(({ definition }): [string, PlannedFlow] => [
      definition.name,
      { definition: guardedFromOlderWorkers(definition), version: this.version(definition.name) },
    ]);
    return {
      flows: Object.fromEntries(flows),
      vars: this.settings.vars,
      environment: this.environment,
      uiUrl,
      consoleUrl,
      notify: this.settings.approvals.notify,
      maxEvents: this.settings.history.maxEvents,
      loadedAt: flows.some(([, { definition }]) => definition.concurrency) ? serverNow() : undefined,
    };
  }

  /** A YAML flow, its YAML children, theirs, and so on. */
  #withDescendants(name: string): ValidDefinition[] {
    const found: ValidDefinition[] = [];
    const names = new Set([name]);
    for (const next of names) {
      const flow = this.get(next);
      if (flow.kind !== 'yaml') continue;
      found.push(flow);
      for (const child of flow.children) names.add(child.name);
    }
    return found;
  }
}

async function readTypeScriptFlows(
  project: Project,
  source: SourceFile,
): Promise<(ProjectFlow | InvalidFile)[] | InvalidFile> {
  try {
    const hash = sha256(readDefinitionText(source.path).replace(/\r\n?/g, '\n'));
    const vars = Object.keys(project.settings().vars);
    return (await loadCodeFlows(project, source)).map((flow) =>
      withCheckedTriggers({ ...flow, kind: 'typescript', file: source.file, hash }, vars),
    );
  } catch (error) {
    return { file: source.file, name: source.name, problems: [loadProblem(source, error)] };
  }
}

async function checkFlows(
  project: Project,
  settings: Settings,
  texts: readonly FlowText[],
  actions: readonly string[],
): Promise<Flows> {
  const code = await Promise.all(sourceFiles(project, 'flows').map((source) => readTypeScriptFlows(project, source)));
  const parsed = texts.map((entry) => {
    const yaml: ParsedYaml = 'text' in entry ? parseYaml(entry.text) : { problems: [atStart(entry.error)] };
    return { file: entry.file, yaml, name: nameOf(yaml) ?? entry.file.replace(/^.*\/|\.\w+$/g, '') };
  });
  const workflows = [...parsed, ...code.flat()].map(({ name }) => name);
  const known = {
    actions,
    workflows,
    vars: Object.keys(settings.vars),
    connections: mapValues(settings.connections, ({ baseUrl }) => baseUrl),
    mcpServers: Object.keys(settings.mcpServers),
    rateLimits: Object.keys(settings.rateLimits),
  };
  const hasEnvironments = Object.keys(settings.environments).length > 0;
  const flows = new Flows(settings, known, hasEnvironments ? (project.environment ?? null) : undefined);
  // A worker prefers an exported function to the interpreter, so a TypeScript flow wins a name clash.
  for (const entry of code.flat()) {
    if ('kind' in entry) flows.add(entry);
    else flows.invalid.push(entry);
  }
  for (const { file, name, yaml } of parsed) {
    const read = readDefinition(yaml, flows.known);
    if (read.problems) flows.invalid.push({ file, name, problems: read.problems });
    else flows.add({ kind: 'yaml', name, file, ...read });
  }
  flows.checkChildren();
  const badDefault = checkDefaultNotification(project, flows.known);
  if (badDefault) flows.invalid.push({ ...badDefault, name: 'approvals.notify' });
  return flows;
}

const lastLoaded = new WeakMap<
  Project,
  { readonly settings: Settings; readonly key: string; readonly flows: Promise<Flows> }
>();

/** The flows as they are on disk now. They are checked again only when a file has changed. */
export async function loadFlows(project: Project): Promise<Flows> {
  const settings = project.settings();
  const texts = readFlowTexts(project);
  const actions = sourceFiles(project, 'actions').map(({ name }) => name);
  const key = JSON.stringify([
    texts,
    actions,
    sourceFiles(project, 'flows').map(({ file }) => readFlowText(project, file)),
    [...codeHashes(project, ['flows'])],
  ]);
  const last = lastLoaded.get(project);
  if (last?.settings === settings && last.key === key) return last.flows;
  const flows = checkFlows(project, settings, texts, actions);
  lastLoaded.set(project, { settings, key, flows });
  return flows;
}
