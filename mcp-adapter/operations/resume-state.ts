/** What a retry hands to the new run: for each path, a digest of what was sent and a result. */
import { withoutRunId } from '../../core/digest.js';
import { ownValue } from '../../core/json.js';
import { enclosingPaths, type Outcome } from '../../core/label.js';
import { asRecord } from '../../core/loose.js';
import { mapLimited } from '../../core/map-limited.js';
import { neededOutputs } from '../../workflows/language/definition/needed.js';
import { nodeAt } from '../../workflows/language/definition/paths.js';
import { mayAskForApproval } from '../../workflows/language/definition/reach.js';
import { visibleInside } from '../../workflows/language/definition/walk.js';
import type { Attempt } from '../../workflows/recorder/step-trail.js';
import {
  CHANGED,
  ITEM_PROGRESS,
  sentDigest,
  splitLastIndex,
  STANDING,
  type FinishedStep,
  type Resume,
  type ResumedExecution,
  type Sent,
  type Standing,
  type StepResult,
} from '../../workflows/resume-format.js';
import type { PayloadDecoder } from '../temporal/decode.js';
import { isRecoverCall } from '../trail/effects.js';
import { detailsOf, recordedErrorOf } from '../trail/failure.js';
import { recordedApproval } from '../trail/resume-approvals.js';
import type { ResumeAnalysis } from '../trail/resume-analysis.js';
import { latestByPath, type Step, type Substep } from '../trail/step.js';
import type { PayloadValue } from '../trail/value.js';
import { storedState } from './stored-state.js';

const read = async (decoder: PayloadDecoder, values: readonly PayloadValue[] | undefined): Promise<unknown> =>
  values?.[0] ? (await decoder.fetch(values[0])).read() : null;

const mainCallOf = ({ substeps }: Step): Substep | undefined => substeps.findLast(({ label }) => label?.main);
const isRecovered = ({ status, substeps }: Step): boolean => status === 'COMPLETED' && substeps.some(isRecoverCall);

async function inputOf(decoder: PayloadDecoder, { input, runId }: Substep): Promise<unknown> {
  const value = await read(decoder, input);
  return runId !== null && input?.[0] ? JSON.parse(withoutRunId(JSON.stringify(value), runId)) : value;
}

/** The counterpart of `digestNow` in the interpreter. Empty where history lacks something to compare. */
async function digestOfSent(decoder: PayloadDecoder, step: Step): Promise<string> {
  const main = mainCallOf(step);
  const marked = step.substeps.filter(
    ({ kind, label }) => label?.saw && (step.status !== 'COMPLETED' || kind !== 'write'),
  );
  const saw = marked.at(-1)?.label?.saw;
  if (!main && !saw && step.status !== 'COMPLETED') return '';
  const isComparedWait = main?.wait?.for === 'signal' || main?.wait?.for === 'sleep';
  const input = main && (main.operation || isComparedWait) ? await inputOf(decoder, main) : undefined;
  const { model, instructions, messages, toolRequests, signal, until } = asRecord(input);
  const ofOperation =
    step.type === 'agent'
      ? [model, { instructions, messages, toolRequests, toolInputs: main?.label?.toolInputs }]
      : [main?.operation?.name, input];
  const question = step.status === 'COMPLETED' ? undefined : recordedApproval(step).question;
  const call = main?.operation ? ofOperation : (saw ?? question ?? signal ?? until ?? null);
  if (isRecovered(step)) return main?.label?.recovery === undefined ? '' : sentDigest([call, main.label.recovery]);
  const writes = step.substeps.filter(
    ({ kind, status }) => step.status === 'COMPLETED' && kind === 'write' && status === 'COMPLETED',
  );
  const sent = await Promise.all(writes.map(async (write) => [write.operation?.name, await inputOf(decoder, write)]));
  return sentDigest([call, ...sent]);
}

function standingOf({ writes, isKept, approvals }: ResumeAnalysis, step: Step): Standing {
  if (step.status !== 'COMPLETED') return writes.has(step) ? STANDING.inDoubt : STANDING.tried;
  if (!writes.has(step)) return STANDING.read;
  // `keep` does not apply to an approval, which must never cover work that it did not approve.
  return isKept(step.path) && !approvals.has(step.path) ? STANDING.kept : STANDING.written;
}

/** The paths of the children whose definitions or vars are no longer those that they ran with. */
export async function changedChildren(
  decoder: PayloadDecoder,
  { execution, completedWork, plan }: ResumeAnalysis,
): Promise<Set<string>> {
  const changed = new Set<string>();
  for (const run of execution.runs) {
    const steps = completedWork.standing.filter(({ type, runId }) => type === 'workflow' && runId === run.runId);
    const before = steps.length > 0 ? await storedState(decoder, { run, name: execution.name }) : undefined;
    for (const step of steps) {
      const name = mainCallOf(step)?.operation?.name ?? '';
      if (ownValue(before?.plan.flows, name)?.version !== ownValue(plan.flows, name)?.version) changed.add(step.path);
    }
  }
  return changed;
}

async function sentByPath(
  decoder: PayloadDecoder,
  analysis: ResumeAnalysis,
  changed: ReadonlySet<string>,
): Promise<Map<string, Sent>> {
  const { attempts, standing, settled } = analysis.completedWork;
  const handledFailures = new Set(analysis.completedWork.handledFailures);
  // Earlier releases did not record the error that a container's `recover` saw, and its steps may have read that.
  const hasNoCause = (path: string): boolean =>
    enclosingPaths(path).some(
      (holder) => settled.has(holder) && !settled.get(holder)?.cause && path.startsWith(`${holder}/recover`),
    );
  // An attempt that ended in its backoff has sent nothing, but the write of the attempt before it may have taken
  // effect.
  const lastCallers = latestByPath(attempts.filter((step) => step.status !== 'COMPLETED' && mainCallOf(step)));
  const senderOf = (step: Step): Step =>
    step.status !== 'COMPLETED' && analysis.writes.has(step) ? (lastCallers.get(step.path) ?? step) : step;
  const begun = standing.filter(({ status }) => status !== 'SKIPPED');
  const entries = await mapLimited(begun, async (step): Promise<[string, Sent]> => {
    const letter = standingOf(analysis, step);
    const isKeptFailure = handledFailures.has(step) && analysis.isKept(step.path);
    if (letter === STANDING.kept || isKeptFailure || hasNoCause(step.path)) return [step.path, letter];
    return [step.path, `${letter}${changed.has(step.path) ? CHANGED : await digestOfSent(decoder, senderOf(step))}`];
  });
  return new Map(entries);
}

function packed(sent: ReadonlyMap<string, Sent>): Resume['sent'] {
  const byTemplate = new Map<string, (Sent | 0)[]>();
  for (const [path, entry] of sent) {
    const [template, index] = splitLastIndex(path);
    const entries = byTemplate.get(template) ?? [];
    while (entries.length < index) entries.push(0);
    entries[index] = entry;
    byTemplate.set(template, entries);
  }
  return Object.fromEntries(byTemplate);
}

function resultOf(outcome: Outcome): StepResult {
  if ('error' in outcome) return { status: 'FAILED', failure: { error: outcome.error } };
  return { status: 'COMPLETED', output: 'output' in outcome ? outcome.output : null };
}

function attemptOf({ nodeId: id, path, stepName: name, type, asset, attempt, ordinal, substeps }: Step): Attempt {
  const last = Math.max(0, ...substeps.map(({ label }) => label?.n ?? 0));
  return { identity: { id, path, name, type, asset }, attempt, n: ordinal, substeps: last, ended: true };
}

/** What a step's `undo` needs, if that is still due. Its call may have succeeded only in an earlier attempt. */
async function forUndo(
  decoder: PayloadDecoder,
  { definition, callsOf }: ResumeAnalysis,
  step: Step | undefined,
): Promise<Partial<FinishedStep>> {
  if (!step || !nodeAt(definition, step.path)?.undo) return {};
  const called = [...callsOf(step), ...step.substeps].findLast(
    ({ label, status }) => label?.main && status === 'COMPLETED',
  );
  const hasFailedSince = called && step.type !== 'agent' && (step.status !== 'COMPLETED' || isRecovered(step));
  return {
    attempt: attemptOf(step),
    called: hasFailedSince ? { output: await read(decoder, called.output) } : undefined,
  };
}

async function finishedByPath(
  decoder: PayloadDecoder,
  analysis: ResumeAnalysis,
): Promise<Record<string, FinishedStep>> {
  type Entries = [path: string, step: FinishedStep][];
  const { plan, definition, completedWork, approvals } = analysis;
  const isNeeded = neededOutputs(definition, () => false);
  const finished = await mapLimited(completedWork.finished, async (step): Promise<Entries> => {
    const { path, nodeId, status } = step;
    const node = nodeAt(definition, path);
    if (status === 'SKIPPED')
      return [[path, { result: { status }, approval: node && mayAskForApproval(plan, node) ? {} : undefined }]];
    // A handler's output is its step's, and a `set` is compared with what it would give now.
    const keepsOutput = node?.id === undefined || node.set !== undefined || isNeeded(nodeId);
    if (!keepsOutput && !approvals.has(path) && !isRecovered(step)) return [];
    const result = { status: 'COMPLETED', output: keepsOutput ? await read(decoder, step.output) : undefined } as const;
    const more = { isRecovered: isRecovered(step) || undefined, approval: approvals.get(path) };
    return [[path, { result, ...more, ...(await forUndo(decoder, analysis, step)) }]];
  });
  // Later steps can read the error of a step inside a settled container, unless a forEach lies between.
  const handledFailures = await mapLimited(completedWork.handledFailures, async (step): Promise<Entries> => {
    const { path, nodeId, failure } = step;
    const holder = enclosingPaths(path).findLast((enclosing) => completedWork.settled.has(enclosing)) ?? path;
    if (!failure || !visibleInside(nodeAt(definition, holder) ?? {}).some(({ id }) => id === nodeId)) return [];
    const [{ type, message }, { status = null, body = null }] = [recordedErrorOf(failure), detailsOf(failure)];
    const result = resultOf({ status: 'FAILED', error: { type, message, step: path, status, body } });
    return [[path, { result, ...(await forUndo(decoder, analysis, step)) }]];
  });
  const failedByPath = new Map(completedWork.handledFailures.map((step) => [step.path, step]));
  const settled = await mapLimited([...completedWork.settled], async ([path, { outcome, cause }]): Promise<Entries> => [
    [
      path,
      {
        result: resultOf(outcome),
        settled: true,
        cause,
        ...(await forUndo(decoder, analysis, failedByPath.get(path))),
      },
    ],
  ]);
  return Object.fromEntries([...finished, ...handledFailures, ...settled].flat());
}

/** What the new run needs in order to tell each `forEach`'s items apart. */
function listsOf(
  { execution, completedWork, mayDiffer }: ResumeAnalysis,
  sent: ReadonlyMap<string, Sent>,
): Pick<Resume, 'lists' | 'totals'> {
  const holders = (...letters: string[]): Set<string> =>
    new Set([...sent].flatMap(([path, entry]) => (letters.includes(entry.charAt(0)) ? enclosingPaths(path) : [])));
  const tried = new Set(completedWork.standing.flatMap(({ path }) => enclosingPaths(path)));
  const [written, kept] = [holders(STANDING.written, STANDING.inDoubt), holders(STANDING.kept)];
  const progressAt = (path: string): string => {
    if (written.has(path)) return ITEM_PROGRESS.hasFinishedWork;
    if (kept.has(path)) return ITEM_PROGRESS.isKept;
    return tried.has(path) ? ITEM_PROGRESS.wasTried : ITEM_PROGRESS.untouched;
  };
  const latest = new Map(execution.trail.notes.flatMap((note) => (note.note === 'items' ? [[note.path, note]] : [])));
  const begun = [...latest.values()].filter(({ path }) => tried.has(path));
  // If no list can differ, leave the digests out of the new run's arguments. Items are then matched by position.
  const lists = begun.flatMap(({ path, total, digests }) => {
    const progress = Array.from({ length: total }, (_, slot) => progressAt(`${path}[${slot}]`)).join('');
    return digests !== undefined && (mayDiffer || completedWork.repeats.length > 0)
      ? [[path, { digests, progress }] as const]
      : [];
  });
  // In a container that went on after a failure, nothing would run a new item.
  const closed = begun.filter(({ path }) => enclosingPaths(path).some((holder) => completedWork.settled.has(holder)));
  return {
    lists: Object.fromEntries(lists),
    totals: Object.fromEntries(closed.map(({ path, total }) => [path, total])),
  };
}

/** @param changed The paths of finished children that the new run must look into. */
export async function resumeOf(
  decoder: PayloadDecoder,
  analysis: ResumeAnalysis,
  children: Resume['children'],
  changed: ReadonlySet<string>,
): Promise<Pick<ResumedExecution, 'resume' | 'signals'>> {
  const { completedWork, usedUp, mayDiffer, hasChanges } = analysis;
  const sent = await sentByPath(decoder, analysis, changed);
  const signals = await mapLimited(analysis.signals, async ({ name, payload }) => ({
    name,
    payload: await read(decoder, payload && [payload]),
  }));
  const resume: Resume = {
    sent: packed(sent),
    finished: await finishedByPath(decoder, analysis),
    renewed: completedWork.renewed,
    ...listsOf(analysis, sent),
    children,
    hasChanges,
    voided: completedWork.voided,
    usedUp: Object.fromEntries(usedUp),
    repeatsInChildren: analysis.repeatsInChildren,
    givensMayDiffer: mayDiffer,
  };
  return { resume, signals };
}
