/** The laws of docs/reference/repair.md, judged from the ledger each time that a run has closed. Most of law 5 is in caller.ts. */
import { childAround, isExact, isWithin, mayName, precedes, stepAt, stepsAlong } from './addresses.js';
import { CORRECTION } from './definitions.js';
import { asksFirst } from './flow.js';
import { Violation, type Entry } from './ledger.js';
import type { Case } from './receiver.js';
import { evaluate } from './reference.js';

const named = ({ n, role, at }: Entry) => `${role} ${at} (entry ${n})`;
const isSameCall = (a: Entry, b: Entry) => a.at === b.at && a.role === b.role;

function oneCallOneKey(played: Case) {
  const { flow, ledger } = played;
  for (const entry of ledger.entries.filter(({ key }) => key)) {
    const first = ledger.entries.find(({ key }) => key === entry.key)!;
    if (!isSameCall(first, entry) || first.input !== entry.input)
      throw new Violation(1, `${named(entry)} has the key of ${named(first)}, and another input.`);
  }
  for (const effect of ledger.effects) {
    const before = ledger.effects.findLast(
      (each) => each.n < effect.n && isSameCall(each, effect) && each.input === effect.input,
    );
    if (!before) continue;
    const wasUndone = (ledger.undoOf(before)?.n ?? Infinity) < effect.n;
    const wasRepeated = ledger.wasRepeated(before, effect.round);
    // A retry knows a list's items from a child's last attempt. That an earlier one came further is a hazard.
    const wasAnnounced =
      childAround(flow, before.at) &&
      failuresRetriedAround(played, before).some(({ n, round }) => n > before.n && round === before.round) &&
      ledger.wasAccepted(before, 'repeats_finished_work');
    if (effect.key !== before.key && !wasUndone && !wasRepeated && !wasAnnounced)
      throw new Violation(1, `${named(effect)} has a new key, though ${named(before)} stands.`);
    // An undo whose answer was lost may not have worked, for all that Steptrail knows.
    const isSpent = (wasUndone && ledger.undoOf(before)!.outcome === 'answered') || (wasRepeated && isExact(effect.at));
    if (effect.key === before.key && isSpent)
      throw new Violation(1, `${named(effect)} has the key of ${named(before)}, which was undone or to be repeated.`);
  }
}

/** The failures after which the `retry` of a container or a child around an entry went on to make more calls. */
function failuresRetriedAround({ flow, ledger }: Case, entry: Entry): Entry[] {
  const retrying = stepsAlong(flow, entry.at).filter(({ attempts, steps }) => attempts > 1 && steps.length > 0);
  return retrying.flatMap(({ at }) => {
    const inside = ledger.entries.filter((each) => isWithin(each.at, at) && each.role !== 'undo');
    return inside.filter(
      ({ outcome, round, n }) => outcome !== 'answered' && inside.some((next) => next.round === round && next.n > n),
    );
  });
}

function completedIsConsistent(played: Case) {
  const { flow, ledger } = played;
  const { status, result, keep, leftBehind = '' } = ledger.runs.at(-1)!;
  if (status !== 'COMPLETED' || keep.length > 0) return;
  const expected = evaluate(flow, ledger);
  if (result !== expected.result) throw new Violation(2, `the result should be ${expected.result}`);
  const undone = expected.reliedOn.find((entry) => ledger.effects.includes(entry) && ledger.undoOf(entry));
  if (undone) throw new Violation(2, `the run relies on ${named(undone)}, which was undone.`);
  const notRepeated = expected.reliedOn.find((entry) => isExact(entry.at) && ledger.wasRepeated(entry));
  if (notRepeated) throw new Violation(2, `the run relies on ${named(notRepeated)}, which was to be repeated.`);
  const spare = ledger.effects.filter(
    (effect) => !expected.made.some(({ key }) => key === effect.key) && !ledger.undoOf(effect),
  );
  // Steptrail cannot know that a write whose answer was lost has been undone with a later attempt's.
  if (
    leftBehind &&
    spare.length === 0 &&
    ledger.round === 0 &&
    ledger.entries.every(({ outcome }) => outcome !== 'lost')
  )
    throw new Violation(3, `nothing was left, though the diagnosis says: ${leftBehind}`);
  for (const effect of spare.filter((each) => !ledger.wasRepeated(each))) {
    if (ledger.wasAccepted(effect, 'repeats_finished_work') || ledger.wasAccepted(effect, 'cleanup_failed')) continue;
    // A flow that has `retry` around a write with no undo has chosen to leave what a failed attempt did.
    if (!failuresRetriedAround(played, effect).some(({ n }) => n >= effect.n))
      throw new Violation(2, `${named(effect)} stands, and is no part of the completed run.`);
    const names = [stepAt(flow, effect.at).id, effect.role].map((name) => `"${name}"`);
    if (![...names, ' more.'].some((text) => leftBehind.includes(text)))
      throw new Violation(3, `${named(effect)} stands, and the diagnosis does not name it.`);
  }
}

function staleHasACause({ flow, ledger }: Case) {
  if (ledger.runs.at(-1)!.error?.type !== 'STALE' || ledger.runs.some(({ isEdited }) => isEdited)) return;
  const calls = ledger.entries.filter(({ role }) => role !== 'undo');
  const isHandled = ({ at }: Entry) => stepsAlong(flow, at).some((step) => step.recover ?? step.continueOnError);
  /** What later steps can see of a call. A failure that ends the run is seen by none. */
  const seen = (entry: Entry) => {
    if (entry.outcome !== 'answered') return isHandled(entry) ? 'a failure' : undefined;
    return entry.role === 'took' ? entry.input : (entry.answer ?? 'a yes');
  };
  const differs = (a: Entry, b: Entry) => isSameCall(a, b) && seen(a) && seen(b) && seen(a) !== seen(b);
  if (!calls.some((a) => calls.some((b) => differs(a, b))))
    throw new Violation(2, 'it is STALE, though nothing has changed.');
}

/** Whether the run that has just failed or been cancelled had to undo a write. */
function isUndoDue({ flow, ledger }: Case, write: Entry): boolean {
  if (write.role !== 'write' || write.outcome !== 'answered' || !stepAt(flow, write.at).undo) return false;
  if (ledger.wasRepeated(write) || (ledger.undoOf(write)?.round ?? Infinity) < ledger.round) return false;
  // A child that completes keeps its work.
  const child = childAround(flow, write.at);
  const end = child && `${child.at}/${child.steps.at(-1)!.id}`;
  if (ledger.entries.some(({ at, outcome }) => at === end && outcome === 'answered')) return false;
  if (write.round === ledger.round) return true;
  const isPassed = ledger.entries.some(
    ({ round, at, role }) => round === ledger.round && role !== 'undo' && precedes(flow, write.at, at),
  );
  return !child && isPassed && ledger.runs.at(-1)!.keep.length === 0;
}

function whatTookEffectIsUndone(played: Case) {
  const { flow, ledger } = played;
  const { status } = ledger.runs.at(-1)!;
  const undos = ledger.entries.filter(({ role }) => role === 'undo');
  const latest = undos.filter(({ round }) => round === ledger.round);
  const keyUndoneBy = ({ at, input }: Entry) =>
    ledger.effects.find((each) => each.at === at && each.answer === input)?.key;
  for (const undo of latest.filter(({ at }) => stepAt(flow, at).kind === 'write')) {
    if (!keyUndoneBy(undo)) throw new Violation(3, `${named(undo)} is for nothing that its step did.`);
    const first = undos.find(
      (each) => each.outcome === 'answered' && each.at === undo.at && keyUndoneBy(each) === keyUndoneBy(undo),
    );
    if (first && first.n < undo.n && first.key !== undo.key)
      throw new Violation(3, `${named(undo)} repeats ${named(first)}.`);
  }
  for (const undo of latest) {
    const next = latest.find(({ n }) => n === undo.n + 1);
    if (next && precedes(flow, undo.at, next.at) && childAround(flow, undo.at)?.at === childAround(flow, next.at)?.at)
      throw new Violation(3, `${named(undo)} came before that of a later step.`);
  }
  if (status !== 'FAILED' && status !== 'CANCELED') return;
  for (const write of ledger.effects.filter((effect) => isUndoDue(played, effect))) {
    if (!latest.some((undo) => undo.n > write.n && undo.at === write.at && keyUndoneBy(undo) === write.key))
      throw new Violation(3, `${named(write)} was not undone.`);
  }
}

function noSignalLostOrDoubled({ ledger }: Case) {
  const taken = ledger.entries.filter(({ role }) => role === 'took');
  const twice = taken.find((entry) => taken.some(({ n, input }) => n < entry.n && input === entry.input));
  if (twice) throw new Violation(4, `the signal ${twice.input} was taken twice.`);
  // Waits take signals in order, so one is lost if a later one has been taken.
  const isTaken = ({ value }: { value: string }) => taken.some(({ input }) => input === value);
  const lost = ledger.signals
    .slice(0, Math.max(0, ledger.signals.findLastIndex(isTaken)))
    .find(
      (signal) =>
        !isTaken(signal) &&
        !ledger.runs.slice(signal.round + 1).some(({ hazards }) => hazards.includes('drops_messages')),
    );
  if (lost) throw new Violation(4, `the signal ${lost.value} was lost.`);
}

function planNamedWhatWasRepeated(played: Case) {
  const { ledger } = played;
  const { planned } = ledger.runs.at(-1)!;
  for (const again of ledger.effects.filter(({ round }) => round === ledger.round)) {
    const before = ledger.entries.findLast((entry) => entry.round < ledger.round && isSameCall(entry, again));
    if (before?.outcome !== 'answered' || before.mayBeUnheard || planned.some((path) => mayName(path, again.at)))
      continue;
    // It was taken back, and its step has been begun anew since, so this retry only finishes that.
    const isTakenBack = ledger.undoOf(before) ?? ledger.wasRepeated(before, ledger.round - 1);
    const isBegunAnew = (entry: Entry) =>
      isWithin(entry.at, again.at) &&
      entry.role !== 'undo' &&
      (entry.round > before.round || entry.n > (ledger.undoOf(before)?.n ?? Infinity)) &&
      entry.round < ledger.round;
    const isAskedAnew = ({ at, round }) => at === again.at && round > before.round && round < ledger.round;
    if (isTakenBack && (ledger.entries.some(isBegunAnew) || ledger.undecided.some(isAskedAnew))) continue;
    if (failuresRetriedAround(played, again).some(({ round, n }) => round === again.round && n < again.n)) continue;
    throw new Violation('plan', `${named(again)} repeats ${named(before)}, and the dry run did not name it.`);
  }
}

/** A yes covers one call of a tool, in that run, with the input that the person left or gave. */
function toolsDidWhatWasApproved({ flow, ledger }: Case) {
  for (const effect of ledger.effects.filter(({ role }) => role === 'write')) {
    const tool = stepsAlong(flow, effect.at).findLast(asksFirst);
    if (!tool) continue;
    const before = ledger.entries.filter(({ n, round }) => n < effect.n && round === effect.round);
    const yes = before.findLast(({ at, role }) => at === tool.at && role === 'approval');
    if (yes?.outcome !== 'answered') throw new Violation(5, `${named(effect)} was not approved.`);
    if (tool.kind === 'child') continue;
    if (effect.input !== yes.input + (tool.agent === 'corrected' ? CORRECTION : ''))
      throw new Violation(5, `${named(effect)} has another input than was approved.`);
    if (before.some((each) => each.n > yes.n && isSameCall(each, effect) && each.outcome !== 'refused'))
      throw new Violation(5, `${named(effect)} is the second call for one approval.`);
  }
}

function callsHadATokenThatWorked({ ledger }: Case) {
  if (ledger.unauthorized.length > 0) throw new Violation('connection', `${ledger.unauthorized[0]} had no token.`);
  if (ledger.runs.at(-1)!.error?.message.includes('answered 401'))
    throw new Violation('connection', 'a call was not sent again with a new token.');
}

export function checkLaws(played: Case) {
  callsHadATokenThatWorked(played);
  toolsDidWhatWasApproved(played);
  oneCallOneKey(played);
  whatTookEffectIsUndone(played);
  noSignalLostOrDoubled(played);
  planNamedWhatWasRepeated(played);
  completedIsConsistent(played);
  staleHasACause(played);
}
