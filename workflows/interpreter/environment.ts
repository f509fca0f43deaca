import type { CallInput } from '../../core/action-call.js';
import { truncate, isRecord, mapValues, ownValue } from '../../core/json.js';
import { maskedValueMessage, secretMaskedIn, withPlainMasks } from '../../core/masks.js';
import type { StepBody } from '../language/definition/schema.js';
import { isContainerForm, type ContainerForm, type Form, type FormedStep } from '../language/definition/walk.js';
import type { Variables } from '../language/expressions/evaluate.js';
import { evaluateCondition, renderCall, TemplateError } from '../language/expressions/template.js';
import { StepFailure } from '../recorder/failure.js';
import type { StepTrail } from '../recorder/step-trail.js';
import type { StepResult } from '../resume-format.js';
import type { Frame, OpenNodeState } from '../run-state.js';
import type { InterpretedRun } from './interpreted-run.js';

/** How the steps of a list show in the trail. */
export type Mode =
  /** Each as a main step. */
  | { readonly kind: 'main' }
  /** As substeps of `host`, the step whose `recover` or `undo` they are. */
  | { readonly kind: 'nested'; readonly host: StepTrail }
  | Restoring;

/** Not at all. A resumed run goes through a container that had ended, to restore the results and undos inside. */
export interface Restoring {
  readonly kind: 'restoring';
  /** Set when a step inside did run after all, with its failure if it had one. */
  ranAgain?: { readonly failure?: StepFailure };
}

/** Where a list of steps runs: its path, what its expressions see, and how it is recorded. */
export interface Environment {
  readonly run: InterpretedRun;
  readonly path: string;
  readonly frame: Frame;
  /** The frames whose results are visible too. */
  readonly outer: readonly Frame[];
  readonly locals: Readonly<Record<string, unknown>>;
  readonly segment?: number;
  readonly mode: Mode;
  /** The earliest timeout of the containers around these steps. */
  readonly timesOutAt?: number;
  /** Set inside a container that has `retry`. */
  readonly mayRepeat?: true;
}

/** A node of the definition while it runs. */
export type ActiveNode<Forms extends Form = Form> = FormedStep<Forms> & {
  readonly path: string;
  readonly env: Environment;
  readonly open: OpenNodeState;
};

export function isContainer(active: ActiveNode): active is ActiveNode<ContainerForm> {
  return isContainerForm(active.form);
}

export function rootEnvironment(run: InterpretedRun): Environment {
  return { run, path: '', frame: run.state.root, outer: [], locals: {}, mode: { kind: 'main' } };
}

/** The environment of an item or a `recover`, which has a frame of its own and sees those around it. */
export function enter(env: Environment, path: string, frame: Frame, locals: Environment['locals']): Environment {
  return { ...env, path, frame, outer: [...env.outer, env.frame], locals: { ...env.locals, ...locals } };
}

export function visibleResults({ outer, frame }: Environment): Record<string, StepResult> {
  return Object.assign({}, ...outer.map(({ results }) => results), frame.results) as Record<string, StepResult>;
}

/** Results as an expression sees them. */
export function stepsValue(results: Readonly<Record<string, StepResult>>): unknown {
  return mapValues(results, (result) =>
    result.status === 'FAILED'
      ? { status: result.status, output: null, error: result.failure.error }
      : { status: result.status, output: result.output ?? null, error: null },
  );
}

/** What an expression sees. `locals` hide those of the environment. */
export function variablesOf(env: Environment, locals: Environment['locals'] = {}): Variables {
  let steps: unknown;
  return (name) => {
    if (name === 'steps') return (steps ??= stepsValue(visibleResults(env)));
    return [locals, env.locals, env.run.globals].find((names) => Object.hasOwn(names, name))?.[name];
  };
}

/** What a reference such as `['steps', 'quote', 'output']` reads. */
export function valueAt(variables: Variables, [name = '', ...keys]: readonly string[]): unknown {
  return keys.reduce((value, key) => (isRecord(value) ? ownValue(value, key) : undefined), variables(name));
}

/** When a node runs out of time, by its own timeout or that of a container around it. */
export function timeoutAt({ env, open }: ActiveNode): number | undefined {
  return open.deadline ? Math.min(open.deadline.at, env.timesOutAt ?? Infinity) : env.timesOutAt;
}

const asText = (value: unknown): string => (typeof value === 'string' ? value : JSON.stringify(value));

/** Evaluates a node's expressions in an environment. One that fails throws EXPRESSION, with its line. */
export class Evaluator {
  constructor(
    private readonly node: Pick<StepBody, 'lines'>,
    private readonly env: Environment,
    private readonly locals: Environment['locals'] = {},
  ) {}

  call(template: unknown): CallInput {
    return this.#evaluate((variables) => renderCall(template, variables));
  }

  value(template: unknown): unknown {
    return this.call(template).value;
  }

  /** A value that the step acts on, which must not contain a masked secret. `what` names it in the error. */
  exact(template: unknown, what: string): unknown {
    const value = this.value(template);
    const secretName = secretMaskedIn(value);
    if (secretName !== undefined) throw new StepFailure('EXPRESSION', maskedValueMessage(what, secretName));
    return value;
  }

  exactText(template: string, what: string): string {
    return asText(this.exact(template, what));
  }

  /** A message for people. */
  text(template: string): string {
    return withPlainMasks(asText(this.value(template)));
  }

  holds(condition: string | boolean): boolean {
    return this.#evaluate((variables) => evaluateCondition(condition, variables));
  }

  #evaluate<T>(work: (variables: Variables) => T): T {
    try {
      return work(variablesOf(this.env, this.locals));
    } catch (error) {
      if (!(error instanceof TemplateError)) throw error;
      const line = ownValue(this.node.lines, error.expression);
      throw new StepFailure(
        'EXPRESSION',
        `\`${truncate(error.expression, 300)}\`${line === undefined ? '' : ` on line ${line}`} failed: ${withPlainMasks(error.message)}`,
      );
    }
  }
}
