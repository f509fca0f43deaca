/**
 * Evaluates a flow from its start, as if there had been one run and no retry. It makes no calls: each must be the last
 * that the ledger has at its address, with the same input, and takes its outcome from there.
 */
import { CORRECTION, FIXED_ITEMS, ITEMS_BELOW, LOW, NONE } from './definitions.js';
import { allSteps, asksFirst, visibleIds, type Flow, type Source, type Step } from './flow.js';
import { Violation, type Entry, type Ledger, type Role } from './ledger.js';

/** A list gives its items' outputs. */
type Output = string | null | Output[];
type Results = Map<Source, Output>;

class StepFailed extends Error {}

const textOf = (output: Output | undefined) => (typeof output === 'string' ? output : NONE);

/** Gives a failure back, where a flow can handle it. */
function attempt<T>(work: () => T): T | StepFailed {
  try {
    return work();
  } catch (error) {
    if (error instanceof StepFailed) return error;
    throw error;
  }
}

/** Branches and items all run, also when one fails. */
function allOf<T>(works: (() => T)[]): T[] {
  const ended = works.map(attempt);
  const failure = ended.find((each) => each instanceof StepFailed);
  if (failure) throw failure;
  return ended as T[];
}

export function evaluate(flow: Flow, ledger: Ledger) {
  /** Every call that the evaluation makes. */
  const made: Entry[] = [];
  /** Those that must still stand: all that were answered, but for those of a child that failed, which runs its undos. */
  const reliedOn: Entry[] = [];
  const lists = new Set(allSteps(flow.steps).flatMap(({ id, kind }) => (kind === 'list' ? id : [])));

  function valueOf(source: Source, results: Results): string {
    const output = results.get(source);
    return lists.has(source) ? ((output ?? []) as Output[]).map(textOf).join('+') : textOf(output);
  }
  const joined = (sources: Source[], results: Results) => sources.map((each) => `${valueOf(each, results)},`).join('');

  function call(at: string, role: Role, input?: string): Entry {
    const last = ledger.entries.findLast((entry) => entry.at === at && entry.role === role);
    if (!last || (input !== undefined && last.input !== input))
      throw new Violation(2, `the ${role} at ${at} should have been given (${input}), and was given (${last?.input}).`);
    made.push(last);
    if (last.outcome !== 'answered') throw new StepFailed(at);
    reliedOn.push(last);
    return last;
  }

  function sequence(steps: Step[], prefix: string, results: Results): Output {
    let output: Output = null;
    for (const step of steps) if (run(step, prefix, results)) output = results.get(step.id) ?? null;
    return output;
  }

  function loop(step: Step, at: string, results: Results): Output {
    const first = sequence(step.steps, `${at}[0]/`, results);
    if (valueOf(step.from!, results) < LOW) return first;
    for (const id of visibleIds(step)) results.delete(id);
    return sequence(step.steps, `${at}[1]/`, results);
  }

  function child(step: Step, at: string, input: string): Output {
    const [own, before] = [new Map<Source, Output>([['input', input]]), reliedOn.length];
    const ended = attempt(() => sequence(step.steps, `${at}/`, own));
    if (!(ended instanceof StepFailed)) return valueOf(step.from!, own);
    reliedOn.length = before;
    throw ended;
  }

  function form(step: Step, at: string, input: string, results: Results): Output {
    switch (step.kind) {
      case 'read':
      case 'write':
      case 'approval':
        return call(at, step.kind, input).answer ?? null;
      case 'set':
        return input;
      case 'sleep':
        return null;
      case 'detach':
        call(at, 'write', input);
        return null;
      case 'wait':
        return call(at, 'took').input;
      case 'group':
        return sequence(step.steps, `${at}/`, results);
      case 'parallel':
        allOf(step.steps.map((branch) => () => run(branch, `${at}/`, results)));
        return null;
      case 'list': {
        const { from } = step;
        const items = from ? ITEMS_BELOW.find(([bound]) => valueOf(from, results) < bound)![1] : FIXED_ITEMS;
        return allOf(items.map((item) => () => sequence(step.steps, `${at}[${item}]/`, new Map(results))));
      }
      case 'loop':
        return loop(step, at, results);
      case 'child':
        return child(step, at, input);
    }
  }

  function agent(step: Step, at: string, input: string, results: Results): Output {
    if (asksFirst(step)) call(at, 'approval', input);
    const output = form(step, at, step.agent === 'corrected' ? input + CORRECTION : input, results);
    call(at, 'turn', input);
    return output;
  }

  /** False if the step is skipped. */
  function run(step: Step, prefix: string, results: Results): boolean {
    if (step.if && valueOf(step.if, results) >= LOW) return false;
    const [at, input] = [prefix + step.id, `${joined(step.reads, results)}v${step.version}`];
    let ended = attempt(() => {
      const output = (step.agent ? agent : form)(step, at, input, results);
      if (step.check) call(at, 'check', textOf(output));
      if (step.store) call(at, 'store', `${textOf(output)},${input}`);
      return output;
    });
    if (ended instanceof StepFailed && step.recover) ended = attempt(() => call(at, 'recover', input).answer!);
    if (ended instanceof StepFailed && !step.continueOnError) throw ended;
    results.set(step.id, ended instanceof StepFailed ? null : ended);
    return true;
  }

  const results: Results = new Map();
  const ended = attempt(() => sequence(flow.steps, '', results));
  if (ended instanceof StepFailed) throw new Violation(2, `it completed, though ${ended.message} failed.`);
  return { result: `=${joined(flow.output, results)}`, made, reliedOn };
}
