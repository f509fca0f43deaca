/** Applies the rules, and follows children down to the cause. */
import { unlessNotFound } from '../../../core/errors.js';
import { truncate } from '../../../core/json.js';
import { mapLimited } from '../../../core/map-limited.js';
import type { Temporal } from '../../temporal/connect.js';
import {
  isFault,
  type DiagnosisCode,
  type Facts,
  type Finding,
  type WarningCode,
} from '../../trail/diagnosis/diagnosis.js';
import { examine } from '../../trail/diagnosis/index.js';
import { afterFailedUndo, withFailedUndos } from '../../trail/diagnosis/undo-rules.js';
import { warningsOf } from '../../trail/diagnosis/warnings.js';
import type { Execution } from '../../trail/execution.js';
import { detailsOf } from '../../trail/failure.js';
import { mayHaveUndos } from '../../trail/flow-keys.js';
import type { Operation } from '../../trail/run-history.js';
import { staleOf } from '../../trail/stale.js';
import { childWorkflowsOf, hasFailed, mainChildOf, type Step } from '../../trail/step.js';
import { stepTitle } from '../../trail/words.js';
import { withQuotedCredentials } from '../credentials.js';
import { earlierChildStates } from './children.js';
import { FactFinder, type FactClients } from './facts.js';
import { wasRejectedOrSuperseded, wasHandledByParent } from './handled.js';
import { withRecentRuns } from './recent-runs.js';
import { findFailedUndoInChildren, childrenMayHaveUndos } from './child-undos.js';

const MAX_CHILDREN = 100;
const MAX_LEVELS = 20;

export type DiagnosisClients = FactClients & Pick<Temporal, 'endpoint'>;

export interface Verdict<Code = DiagnosisCode> {
  /** The execution at fault, which may be a descendant of the one that was asked about. */
  readonly execution: Execution;
  readonly finding: Finding<Code>;
  readonly facts: Facts;
  /** How it was reached from the one that was asked about, and what was passed over on the way. */
  readonly route: readonly string[];
}

interface Search {
  /** How many more children it may read. */
  children: number;
  /** Without the earlier runs of each chain, the code is right but an ordinal may not be. */
  readonly readsChains: boolean;
  readonly entersOpenChildren: boolean;
}

/** What most needs attention ranks highest. */
const URGENCY = {
  fault: 6,
  overdue: 5,
  cancelling: 4,
  needsPerson: 3,
  retryingChild: 2,
  progressing: 1,
  other: 0,
  none: -1,
};

function urgency({ finding: { code } }: Verdict): number {
  if (code === 'OVERDUE') return URGENCY.overdue;
  if (isFault(code)) return URGENCY.fault;
  if (code === 'WAITING_FOR_INPUT') return URGENCY.needsPerson;
  return code === 'PROGRESSING' ? URGENCY.progressing : URGENCY.other;
}

const hasOpenChild = (step: Step): boolean => childWorkflowsOf(step).some(({ end }) => !end);

/** An agent may wait for several children at once. */
function childrenToExamine(step: Step): Operation[] {
  const open = childWorkflowsOf(step).filter(({ end }) => !end);
  const main = mainChildOf(step);
  return open.length > 0 || !main ? open : [main];
}

/** The attempt that is under way is a child, which may be stuck or waiting for a person in its own right. */
function retriesOnlyChildren({ execution, finding }: Verdict): boolean {
  const { retries } = execution;
  return finding.code === 'STEP_RETRYING' && retries.length > 0 && retries.every(({ step }) => hasOpenChild(step));
}

/** How a parent's own verdict ranks against those of its children. */
function urgencyAsParent(own: Verdict, suspects: readonly Step[]): number {
  const { execution, finding } = own;
  // A parent that only waits for its children is as far along as they are.
  const onlyWaits = finding.code === 'PROGRESSING' && execution.openWork.every(({ step }) => suspects.includes(step));
  if (execution.close || onlyWaits) return URGENCY.none;
  if (retriesOnlyChildren(own)) return URGENCY.retryingChild;
  return finding.code === 'CANCEL_PENDING' ? URGENCY.cancelling : urgency(own);
}

/** Whether the parent's own fault is the diagnosis, so that its children need not be examined. */
function explainsItself(own: Verdict): boolean {
  return isFault(own.finding.code) && own.finding.code !== 'OVERDUE' && !retriesOnlyChildren(own);
}

/** The steps whose children may hold the cause. */
function suspectsOf(own: Verdict, { entersOpenChildren }: Search): Step[] {
  const { execution } = own;
  const { code, step } = own.finding;
  if (execution.close) {
    const childFailed = step && hasFailed(step) && mainChildOf(step)?.end?.failure;
    // Stay in the parent for a stale write, which is resolved for the whole execution, and for a failed undo, which
    // matters more than its cause.
    return childFailed && code !== 'COMPLETED' && code !== 'UNDO_FAILED' && !staleOf(execution) ? [step] : [];
  }
  if (explainsItself(own) || !entersOpenChildren) return [];
  const openSteps = new Set(execution.openWork.map((work) => work.step));
  return [...openSteps].filter(hasOpenChild);
}

/** Retrying the child alone would leave its parent failed, so the parent's retry is offered in its place. */
function withParentsRetry(ofChild: Verdict, parent: Verdict): Verdict {
  const reads = ofChild.finding.remedies?.filter(({ kind }) => kind === 'readStep') ?? [];
  const retries = parent.finding.remedies?.filter(({ kind }) => kind !== 'readStep') ?? [];
  const remedies =
    ofChild.finding.code === 'UNDO_FAILED' ? [...reads, ...retries.map(afterFailedUndo)] : [...retries, ...reads];
  const above = (parent.finding.remainingEffects ?? []).map(
    (line) => `In ${truncate(parent.execution.id, 80)}: ${line}`,
  );
  const remainingEffects = [...(ofChild.finding.remainingEffects ?? []), ...above];
  return {
    ...ofChild,
    finding: { ...ofChild.finding, retryCaveat: parent.finding.retryCaveat, remedies, remainingEffects },
  };
}

export class Diagnoser {
  readonly facts: FactFinder;

  constructor(private readonly clients: DiagnosisClients) {
    this.facts = new FactFinder(clients);
  }

  /** The diagnosis, without having a worker replay the run. */
  find(execution: Execution, entersOpenChildren = true): Promise<Verdict> {
    return this.#judge(execution, { readsChains: true, entersOpenChildren }, execution.close !== undefined);
  }

  /**
   * The diagnosis, if it is a fault. A person's rejection is not a fault, nor is a failure that the run's parent
   * handled. For a healthy chain, it reads only the last few runs.
   */
  async findFault(given: Execution, entersOpenChildren: boolean): Promise<Verdict | undefined> {
    const execution = await this.#rootIfStale(given);
    const quickVerdict = await this.#judge(execution, { readsChains: false, entersOpenChildren });
    if (!isFault(quickVerdict.finding.code)) return undefined;
    const verdict = quickVerdict.execution.hasUnreadRuns
      ? await this.#judge(execution, { readsChains: true, entersOpenChildren })
      : quickVerdict;
    return isFault(verdict.finding.code) && !(await this.#isOrdinaryEnd(execution, verdict)) ? verdict : undefined;
  }

  async #isOrdinaryEnd({ close, run }: Execution, { finding }: Verdict): Promise<boolean> {
    if (!close || finding.code === 'UNDO_FAILED') return false;
    return wasRejectedOrSuperseded(finding) || wasHandledByParent(this.clients.executions, run);
  }

  /** The warnings of one open execution, with or without a fault. A sketch gives those that Describe can show. */
  async findWarnings(given: Execution): Promise<Verdict<WarningCode>[]> {
    if (given.close) return [];
    const execution = await withRecentRuns(this.clients.executions, given);
    return this.warningsFrom(await this.facts.about(execution));
  }

  /** The same, for a caller that already has the execution's facts. */
  async warningsFrom(known: Facts): Promise<Verdict<WarningCode>[]> {
    const facts = await this.facts.forWarnings(known);
    return warningsOf(facts).map((finding) => ({ execution: facts.execution, facts, finding, route: [] }));
  }

  /** A stale write fails every execution above it, and is one fault. */
  async #rootIfStale(execution: Execution): Promise<Execution> {
    if (!staleOf(execution) || execution.rootId === execution.id) return execution;
    return (await this.clients.executions.load({ executionId: execution.rootId }).catch(unlessNotFound)) ?? execution;
  }

  /** A failed undo, here or in a child that has ended, outranks every verdict except the fault of an open run. */
  async #judge(given: Execution, options: Omit<Search, 'children'>, entersCompleted = false): Promise<Verdict> {
    const execution = await this.#toQuote(await this.#withItsUndos(given, entersCompleted));
    const verdict = await this.#descend(execution, 0, { ...options, children: MAX_CHILDREN });
    const { finding } = verdict;
    if (finding.code === 'UNDO_FAILED' || (!execution.close && isFault(finding.code))) return verdict;
    for (const open of new Set([execution, verdict.execution])) {
      const withOwn = open.close ? finding : withFailedUndos(open, finding);
      if (withOwn !== finding) return { ...verdict, execution: open, finding: withOwn };
    }
    const search = { children: MAX_CHILDREN, entersCompleted };
    const below = await findFailedUndoInChildren(this.clients.executions, execution, search);
    if (!below) return verdict;
    const child = await this.#toQuote(below.child);
    const facts = await this.facts.about(child);
    const ofChild = child.close ? examine(facts) : withFailedUndos(child, examine(facts));
    const route = [...below.route, `${verdict.execution.id}: ${finding.summary}`];
    return withParentsRetry({ execution: child, facts, finding: ofChild, route }, verdict);
  }

  async #descend(given: Execution, level: number, search: Search): Promise<Verdict> {
    const execution = search.readsChains
      ? await this.#withItsSteps(given)
      : await withRecentRuns(this.clients.executions, given);
    const facts = await this.facts.about(execution);
    const own: Verdict = { execution, facts, finding: examine(facts), route: [] };

    const leftOpen = await this.#childrenOfEarlierRuns(own, search);
    const suspects = level < MAX_LEVELS ? [...suspectsOf(own, search), ...leftOpen] : [];
    const children = suspects.flatMap((step) => childrenToExamine(step).map((operation) => ({ step, operation })));
    const examined = children.slice(0, Math.max(0, search.children));
    search.children -= examined.length;
    const found = await mapLimited(examined, async ({ step, operation }): Promise<Verdict[]> => {
      const child = await this.clients.executions.loadChild(operation);
      // A child that has just closed is about to be recorded in its open parent.
      if (!child || (child.close && !execution.close)) return [];
      const verdict = await this.#descend(await this.#toQuote(await this.#withItsUndos(child)), level + 1, search);
      // The parent may not be waiting for such a child at all, so only a fault of it is the parent's concern.
      if (leftOpen.includes(step) && !isFault(verdict.finding.code)) return [];
      const reached = `Reached from ${stepTitle(step)} of ${execution.id}.`;
      const route = [...(retriesOnlyChildren(own) ? [own.finding.summary] : []), reached, ...verdict.route];
      return [{ ...(execution.close ? withParentsRetry(verdict, own) : verdict), route }];
    });

    const [worst] = found.flat().sort((a, b) => urgency(b) - urgency(a));
    const stillOpen = `${leftOpen.length} child(ren) that it started before it continued as new are still open.`;
    const ofParent = leftOpen.length > 0 ? { ...own, route: [stillOpen] } : own;
    const chosen = worst && urgency(worst) > urgencyAsParent(own, suspects) ? worst : ofParent;
    const unread = children.length - examined.length;
    return unread === 0
      ? chosen
      : { ...chosen, route: [`${unread} open children were not examined.`, ...chosen.route] };
  }

  /** The steps of its earlier runs whose children are still open. Describe does not list those. */
  async #childrenOfEarlierRuns(own: Verdict, { entersOpenChildren }: Search): Promise<Step[]> {
    const { execution } = own;
    if (execution.close || !entersOpenChildren || explainsItself(own)) return [];
    const { openChildren } = (await earlierChildStates(this.clients.executions, execution)) ?? {};
    if (!openChildren) return [];
    return execution.trail.steps.filter((step) =>
      childWorkflowsOf(step).some(({ childRunId = '' }) => openChildren.has(childRunId)),
    );
  }

  #toQuote(execution: Execution): Promise<Execution> {
    return withQuotedCredentials(this.clients.executions, execution);
  }

  /** An undo, the step that it is due for, and a child that had one may be in any run of the chain. */
  async #withItsUndos(execution: Execution, evenIfCompleted = false): Promise<Execution> {
    const { close, hasUnreadRuns, source } = execution;
    const hasEndedShort = close !== undefined && close.status !== 'COMPLETED' && close.nextRunId === undefined;
    const isWanted =
      source.hasFailedUndo === true ||
      (hasEndedShort && mayHaveUndos(execution)) ||
      (evenIfCompleted && childrenMayHaveUndos(execution));
    return hasUnreadRuns && isWanted ? this.clients.executions.extend(execution, { fromStep: 1 }) : execution;
  }

  /** Ordinals must be those of `get_steps`, and the step at fault may be in an earlier run. */
  async #withItsSteps(execution: Execution): Promise<Execution> {
    const fromStep = execution.run.isInterpreted ? detailsOf(execution.close?.failure).ordinal : 1;
    return execution.hasUnreadRuns ? this.clients.executions.extend(execution, { fromStep }) : execution;
  }
}
