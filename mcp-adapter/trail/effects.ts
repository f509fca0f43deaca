/** The side effects that a step's calls had, or may have had. */
import { isNotWrittenMessage } from '../../core/errors.js';
import { isBuiltInRead } from '../../core/reads.js';
import { detailsOf, recordedErrorOf } from './failure.js';
import type { Operation } from './run-history.js';
import type { Step, Substep } from './step.js';

const CALLS: readonly unknown[] = ['activity', 'local_activity', 'nexus', 'signal_sent'];

/** Whether an operation reaches outside the run by itself. A child does so only by its own steps. */
export const isCall = (operation: Operation | undefined): boolean => CALLS.includes(operation?.type);

export const isUndoCall = ({ kind, name }: Pick<Substep, 'kind' | 'name'>): boolean =>
  kind === 'recovery' && name.startsWith('undo');
export const isRecoverCall = ({ kind, name }: Substep): boolean => kind === 'recovery' && name.startsWith('recover');

const onlyReads = ({ name, input }: Operation): boolean => isBuiltInRead(name, () => input[0]?.read());

/** Whether a substep is a call that may change something. A check or a notification is taken not to, and a call with an `undo` does. */
export function isWriteCall({ operation, kind, label }: Substep): boolean {
  if (!operation || kind === 'verification' || label?.notifies !== undefined) return false;
  return label?.hasUndo === true || (!label?.isReadOnly && !onlyReads(operation));
}

/** Whether a step makes such a call. A child is judged by its own steps. */
export function isWrite({ operation, substeps }: Step): boolean {
  return operation?.type === 'signal_sent' || substeps.some((call) => isCall(call.operation) && isWriteCall(call));
}

/** Whether a call that did not succeed may have had its effect all the same. */
export function isOutcomeUnknown({ operation, status, failure, pending }: Substep): boolean {
  if (!operation || status === 'COMPLETED') return false;
  if (operation.mayRepeatLostCall) return true;
  if (status === 'UNFINISHED') return !pending || pending.isRunning || pending.isPaused;
  if (status === 'CANCELED') return operation.beganAt !== undefined || operation.type === 'local_activity';
  // An activity can time out before any worker has taken it.
  if (status === 'TIMED_OUT') return operation.beganAt !== undefined || operation.type !== 'activity';
  if (status !== 'FAILED') return status === 'RUNNING';
  const isOutputLost = failure && isNotWrittenMessage(recordedErrorOf(failure).message);
  // A child that failed may have finished steps.
  return operation.childRunId !== undefined || detailsOf(failure).mayHaveActed === true || isOutputLost === true;
}

export const mayHaveActed = (call: Substep): boolean =>
  call.operation !== undefined && (call.status === 'COMPLETED' || isOutcomeUnknown(call));

/**
 * A step's writes, other than undos, that had or may have had their effect.
 *
 * @param declared What its definition says.
 */
export function writesOf({ substeps }: Step, declared: { readOnly?: boolean; undo?: unknown } = {}): Substep[] {
  return substeps.filter((call) => {
    if (isUndoCall(call) || (declared.readOnly && call.kind === 'tool')) return false;
    return (isWriteCall(call) || (declared.undo !== undefined && call.label?.main === true)) && mayHaveActed(call);
  });
}
