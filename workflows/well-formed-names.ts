/**
 * Keeps lone surrogates out of a run's commands. In an id, a name or a memo's key, the SDK would send one to its core
 * as invalid UTF-8, which shuts the worker down. It also keeps out ids that are too long for Temporal to store.
 */
import {
  ApplicationFailure,
  patched,
  type ConcludeActivationInput,
  type WorkflowInterceptors,
} from '@temporalio/workflow';
import { isTooLong, tooLongMessage } from '../core/ids.js';
import { asRecord } from '../core/loose.js';
import { LABEL_MEMO_KEY } from '../core/names.js';
import { PATCHES } from '../core/patches.js';
import { escapeLoneSurrogates, loneSurrogateMessage, illFormedText } from '../core/text.js';
import { followsCurrentRules } from './current-rules.js';
import { mapProtoText } from './proto-text.js';

/** The options that are stored as JSON, which can hold any text. */
const PAYLOAD_OPTIONS = ['args', 'memo', 'summary', 'staticSummary', 'staticDetails'];

function namesIn(input: object): unknown[] {
  const { options, ...fields } = asRecord(input);
  const given = { ...fields, ...asRecord(options) };
  const names = Object.entries(given).flatMap(([key, value]) => (PAYLOAD_OPTIONS.includes(key) ? [] : [value]));
  return [...names, Object.keys(asRecord(given.memo))];
}

const STORED_NAMES = {
  workflowId: 'The workflow id',
  workflowType: "The workflow's name",
  activityId: 'The activity id',
  activityType: "The activity's name",
  taskQueue: 'The task queue',
};

/** Why a call could never start. The id of a step's child is shortened already, unless it is one that must be kept. */
function lengthProblem(input: object): string | undefined {
  const { options, ...fields } = asRecord(input);
  const given = { ...fields, ...asRecord(options) };
  if (LABEL_MEMO_KEY in asRecord(given.memo)) delete given.workflowId;
  for (const [key, what] of Object.entries(STORED_NAMES)) {
    const name = given[key];
    if (typeof name === 'string' && isTooLong(name)) return tooLongMessage(what, name);
  }
  return undefined;
}

function refuseTooLong<Input extends object, Result>(
  input: Input,
  next: (input: Input) => Promise<Result>,
): Promise<Result> {
  const fault = lengthProblem(input);
  if (fault === undefined || !followsCurrentRules()) return refuseIllFormed(input, next);
  return Promise.reject(ApplicationFailure.nonRetryable(fault, 'INVALID_INPUT'));
}

/** Fails the call, since under an escaped name it could reach another workflow. It adds no `await`, which would reorder commands. */
function refuseIllFormed<Input extends object, Result>(
  input: Input,
  next: (input: Input) => Promise<Result>,
): Promise<Result> {
  const name = illFormedText(namesIn(input));
  if (name === undefined || !patched(PATCHES.wellFormedNames)) return next(input);
  return Promise.reject(
    ApplicationFailure.nonRetryable(`The id or name ${loneSurrogateMessage(name)}`, 'INVALID_INPUT'),
  );
}

type Command = ConcludeActivationInput['commands'][number];

/**
 * For the commands that cannot be intercepted. The key that `upsertMemo` sets shows a lone surrogate as an escape.
 * Anywhere else it becomes U+FFFD, as the SDK made it in the long ids of runs from before the patch.
 */
function escapeCommand(command: Command): Command {
  return mapProtoText(command, command.modifyWorkflowProperties ? escapeLoneSurrogates : (text) => text.toWellFormed());
}

export function interceptors(): WorkflowInterceptors {
  return {
    outbound: [
      {
        scheduleActivity: refuseTooLong,
        scheduleLocalActivity: refuseIllFormed,
        startChildWorkflowExecution: refuseTooLong,
        signalWorkflow: refuseIllFormed,
        continueAsNew: refuseIllFormed,
      },
    ],
    internals: [{ concludeActivation: ({ commands }, next) => next({ commands: commands.map(escapeCommand) }) }],
  };
}
