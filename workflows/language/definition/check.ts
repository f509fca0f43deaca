import type { ValuePath } from '../../../core/action-call.js';
import { isRecord } from '../../../core/json.js';
import { ON_FAILURE } from '../../../core/label.js';
import { LIMITS } from '../../../core/limits.js';
import { checkField, type VisibleNames } from './check-expression.js';
import { readPlainText } from './check-plain-text.js';
import { inputProblems, nodeProblems, type ProjectNames } from './check-step.js';
import { startKeyProblems } from './concurrency.js';
import { templateFields } from './fields.js';
import { keyHint } from './hints.js';
import { labelProblems } from './labels.js';
import { localProblems } from './local.js';
import { fileErrors, problemsOf, valueAt, type Problem } from './problems.js';
import { definitionSchema, type Definition, type DefinitionNode, type StepDefinition } from './schema.js';
import { signalsOf } from './triggers/check-webhook.js';
import { triggerProblems } from './triggers/check.js';
import {
  allNodes,
  fieldsOf,
  formOf,
  innerSteps,
  inputSchemaOf,
  isContainerForm,
  nodesIn,
  visibleInside,
} from './walk.js';

export const MAX_PROBLEMS = 50;

/** A node's position in a definition. */
interface Position {
  readonly visible: VisibleNames;
  readonly level: number;
  readonly inForEach: boolean;
  /** Cleanup and recovery within a step are not themselves undone. */
  readonly forbidsUndo: boolean;
}

/** The same position, with more variables and finished steps visible. */
function widen(position: Position, locals: readonly string[], steps: readonly StepDefinition[] = []): Position {
  const { visible } = position;
  const ids = steps.length === 0 ? visible.steps : new Set([...visible.steps, ...steps.map(({ id }) => id)]);
  return { ...position, visible: { ...visible, locals: [...visible.locals, ...locals], steps: ids } };
}

const withVisibleInside = (steps: readonly StepDefinition[]): StepDefinition[] =>
  steps.flatMap((step) => [step, ...visibleInside(step)]);

class Checker {
  readonly problems: Problem[] = [];
  /** The places of the strings that a run evaluates. */
  readonly evaluated = new Set<string>();
  readonly #seen = new Set<string>();

  constructor(
    private readonly definition: Definition,
    private readonly known: ProjectNames,
  ) {}

  run(): void {
    const { inputs = {}, steps, onFailure = [], output } = this.definition;
    const nodes = allNodes(this.definition);
    const count = nodes.filter(({ id }) => id !== undefined).length;
    if (count > LIMITS.steps) {
      this.#report(
        ['steps'],
        `The definition has ${count} steps, over the limit of ${LIMITS.steps}. Use forEach or child workflows.`,
      );
      return;
    }
    this.problems.push(...Object.entries(inputs).flatMap(([name, schema]) => inputProblems(schema, ['inputs', name])));
    const { name, on } = this.definition;
    const signals = signalsOf(this.definition);
    const { vars } = this.known;
    this.problems.push(...triggerProblems(on, { name, inputSchema: inputSchemaOf(inputs), signals, vars }));

    const visible: VisibleNames = {
      inputs: Object.keys(inputs),
      vars: this.known.vars,
      locals: [],
      steps: new Set(),
      whyHidden: (id) => this.#whyHidden(id, nodes),
    };
    for (const kind of ['concurrency', 'debounce'] as const)
      this.problems.push(...startKeyProblems(kind, this.definition[kind]?.key, visible));
    this.problems.push(...labelProblems(this.definition.labels, visible));
    const top: Position = { visible, level: 1, inForEach: false, forbidsUndo: false };
    this.#sequence(steps, ['steps'], top);
    const after = widen(top, [], withVisibleInside(steps));
    this.problems.push(...templateFields(output, ['output']).flatMap((field) => checkField(field, after.visible)));
    this.#sequence(onFailure, [ON_FAILURE], { ...widen(after, ['error']), forbidsUndo: true });
  }

  #whyHidden(id: string, nodes: readonly DefinitionNode[]): string | undefined {
    if (!nodes.some((node) => node.id === id)) return undefined;
    const holder = nodes.find(
      (node) => node.forEach !== undefined && node.id !== id && nodesIn(node).some((inner) => inner.id === id),
    );
    const outside =
      holder?.id === undefined
        ? ''
        : ` Outside the forEach "${holder.id}", read its items as steps.${holder.id}.output.`;
    return `step "${id}" has not finished at this point: it comes later, runs beside this step or encloses it. Move it before this step.${outside}`;
  }

  #report(at: ValuePath, message: string): void {
    this.problems.push({ at, message });
  }

  #sequence(steps: readonly StepDefinition[], at: ValuePath, start: Position): void {
    let position = start;
    for (const [index, step] of steps.entries()) {
      this.#step(step, [...at, index], position);
      position = widen(position, [], withVisibleInside([step]));
    }
  }

  #step(step: StepDefinition, at: ValuePath, position: Position): void {
    if (this.problems.length >= MAX_PROBLEMS) return;
    if (this.#seen.has(step.id))
      this.#report([...at, 'id'], `Duplicate id "${step.id}". Ids are unique in a file, so rename one.`);
    this.#seen.add(step.id);
    if (step.id === ON_FAILURE) this.#report([...at, 'id'], `"${ON_FAILURE}" is reserved. Choose another id.`);
    const isContainer = isContainerForm(formOf(step));
    if (step.asset !== undefined && (!position.inForEach || isContainer)) {
      this.#report([...at, 'asset'], '"asset" belongs on a single step inside a forEach.');
    }
    this.#body(step, at, position);
    if (!step.undo) return;
    if (position.forbidsUndo)
      this.#report(
        [...at, 'undo'],
        "Nothing undoes a step inside `undo`, `onFailure` or a single step's `recover`. Leave it out.",
      );
    this.#body(step.undo, [...at, 'undo'], {
      ...widen(position, ['output'], withVisibleInside([step])),
      forbidsUndo: true,
      level: position.level + 1,
    });
  }

  #body(node: DefinitionNode, at: ValuePath, position: Position): void {
    if (position.level > LIMITS.stepLevels) {
      this.#report(
        at,
        `Steps nest deeper than the limit of ${LIMITS.stepLevels} levels. Move some into a child workflow.`,
      );
      return;
    }
    this.problems.push(...nodeProblems(node, at, this.known), ...localProblems(node, at, this.definition));
    const inside = visibleInside(node);
    const locals = {
      output: ['output'],
      args: ['args'],
      toolCall: ['args', 'tool'],
      item: [node.as ?? 'item', 'index'],
      pass: ['previous'],
      error: ['error'],
      approval: ['approval'],
    };
    for (const field of fieldsOf(node)) {
      if (this.problems.length >= MAX_PROBLEMS) return;
      const { sees } = field;
      const finishedInside = sees === 'output' || sees === 'pass' ? inside : [];
      const { visible } = sees ? widen(position, locals[sees], finishedInside) : position;
      // In a script, `${item}` is the variable of that name if the command's `env` has one.
      const env = valueAt(node, [...field.at.slice(0, field.at.indexOf('with') + 1), 'env']);
      const ours = visible.locals.filter((name) => !(isRecord(env) && Object.hasOwn(env, name)));
      this.evaluated.add(JSON.stringify([...at, ...field.at]));
      this.problems.push(...checkField({ ...field, at: [...at, ...field.at] }, visible, ours));
    }
    for (const handler of ['recover', 'undo'] as const) {
      if (node[handler] && innerSteps(node).some(({ id }) => id === handler)) {
        this.#report(
          [...at, handler],
          `A step inside has the id "${handler}", which is also this handler's path. Rename that step.`,
        );
      }
    }

    const deeper = { ...position, level: position.level + 1 };
    const loopLocals = node.loop ? locals.pass : [];
    const inner =
      node.forEach === undefined ? widen(deeper, loopLocals) : { ...widen(deeper, locals.item), inForEach: true };
    this.#sequence(node.steps ?? [], [...at, 'steps'], inner);
    node.parallel?.forEach((branch, index) => {
      this.#step(branch, [...at, 'parallel', index], inner);
    });
    if (node.recover) {
      const forbidsUndo = position.forbidsUndo || !isContainerForm(formOf(node));
      this.#body(node.recover, [...at, 'recover'], { ...widen(deeper, ['error'], inside), forbidsUndo });
    }
  }
}

/** The description of a flow or an input is documentation, which may well mention an expression. */
function isDescription(at: ValuePath): boolean {
  return at.at(-1) === 'description' && (at.length === 1 || (at[0] === 'inputs' && !at.includes('default')));
}

function plainTextAdvice([section]: ValuePath): string {
  return section === 'inputs'
    ? 'Write a plain value. For a computed default, write `default: null`, and choose the value in a `set` step.'
    : 'Write a plain value.';
}

/** Checks a file's value. The definition is there when its shape is right, even if it has problems. */
export function checkDefinition(value: unknown, known: ProjectNames): { definition?: Definition; problems: Problem[] } {
  const parsed = definitionSchema.safeParse(value, { error: fileErrors });
  if (!parsed.success) return { problems: problemsOf(value, parsed.error.issues, keyHint) };
  const checker = new Checker(parsed.data, known);
  checker.run();
  // After a problem, the checker may not have reached every step.
  if (checker.problems.length > 0) return { definition: parsed.data, problems: checker.problems };
  const { value: definition, problems } = readPlainText(parsed.data, {
    advice: plainTextAdvice,
    isExempt: (at) =>
      ['on', 'labels', 'concurrency', 'debounce', 'output'].includes(String(at[0])) ||
      isDescription(at) ||
      checker.evaluated.has(JSON.stringify(at)),
  });
  return { definition, problems };
}
