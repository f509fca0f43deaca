import { ApplicationFailure, Context } from '@temporalio/activity';
import { ActionError } from '../activities/action.js';
import { toFailure } from '../activities/attempt/failure.js';
import { reserveHistoryBytes, type RunRef } from '../activities/attempt/history-size.js';
import type { Host } from '../activities/built-in.js';
import { assertSameEnvironment } from '../activities/guards/environment.js';
import { toActivity } from '../activities/to-activity.js';
import { READ_ONLY_ACTIVITY, type CallContext } from '../core/action-call.js';
import { detachedFlowOf } from '../core/detach.js';
import type { RunEnvironment } from '../core/environment.js';
import { SteptrailError } from '../core/errors.js';
import { HISTORY_ROOM_ACTIVITY } from '../core/limits.js';
import { actionOfActivity, CHECKPOINT_ACTIVITY } from '../core/local-calls.js';
import { CANCEL_ACTIVITY, isNoteActivity, isReservedName, LOAD_ACTIVITY } from '../core/names.js';
import type { NotificationRequest } from '../core/notification.js';
import type { UiAddresses } from '../core/web-url.js';
import { CHECK_RATE_LIMIT } from '../core/rate-limits.js';
import { CHECK_LABELS_ACTIVITY } from '../core/run-labels.js';
import { suggest } from '../core/suggest.js';
import type { InvalidFile } from '../project/flows/flow.js';
import { checkInput } from '../project/flows/input.js';
import { formatInvalid, loadFlows } from '../project/flows/index.js';
import type { LoadedFlow } from '../workflows/run-state.js';
import { withNotification } from './notification.js';
import { labelsChecker } from './check-labels.js';
import { debounceActivities } from './debounce-activities.js';
import { slotActivities } from './slot-activities.js';
import { startDetached } from './start-detached.js';

function nonRetryableFailure(message: string, type: string): ApplicationFailure {
  return Object.assign(ApplicationFailure.nonRetryable(message, type), { stack: '' });
}

/** Why the worker skipped a file at startup, if it did. */
function whySkipped(brokenCode: readonly InvalidFile[], file: string): string | undefined {
  const broken = brokenCode.find((each) => each.file === file);
  return (
    broken && `${file} was broken when this worker started. Fix it, and restart the worker.\n${formatInvalid([broken])}`
  );
}

/** For a run that did not bring its definition, as one that a schedule starts. */
async function loadFlowForRun(
  { project, payloads }: Host,
  addresses: UiAddresses,
  brokenCode: readonly InvalidFile[],
  name: string,
  given: unknown,
  environment: RunEnvironment | undefined,
): Promise<LoadedFlow> {
  try {
    assertSameEnvironment(name, environment, project.environment);
    const flows = await loadFlows(project);
    const flow = flows.get(name);
    if (flow.kind !== 'yaml') {
      const reason =
        whySkipped(brokenCode, flow.file) ?? `${flow.file} is newer than this worker. Restart the worker to load it.`;
      throw new SteptrailError('NOT_FOUND', reason);
    }
    return {
      plan: flows.plan(name, addresses),
      input: checkInput(flow, given),
      offloadAbove: payloads.offloadAbove,
      keysCoverInput: true,
    };
  } catch (error) {
    if (error instanceof ActionError) throw toFailure(error, undefined);
    throw error instanceof SteptrailError ? nonRetryableFailure(error.message, error.code) : error;
  }
}

/** All that a worker runs as an activity: the actions, and the recorder's and the interpreter's own. */
export function activitiesOf(
  host: Host,
  addresses: UiAddresses,
  brokenCode: readonly InvalidFile[],
): Record<string, (...args: never[]) => Promise<unknown>> {
  const actions = new Map([...host.actions].map(([name, action]) => [name, toActivity(name, action, host)]));
  return {
    ...Object.fromEntries(actions),
    [CHECKPOINT_ACTIVITY]: () => Promise.resolve(),
    [LOAD_ACTIVITY]: (name: string, given: unknown, ofRun?: Pick<CallContext, 'environment'>) =>
      loadFlowForRun(host, addresses, brokenCode, name, given, ofRun?.environment),
    [CANCEL_ACTIVITY]: async () => {
      const { client, info } = Context.current();
      await client.workflow.getHandle(info.workflowExecution?.workflowId ?? '', info.workflowExecution?.runId).cancel();
    },
    [CHECK_LABELS_ACTIVITY]: labelsChecker(host.project),
    [READ_ONLY_ACTIVITY]: (name: string) => Promise.resolve(host.actions.get(name)?.readOnly === true),
    [HISTORY_ROOM_ACTIVITY]: ({ bytes, ...parent }: RunRef & { bytes: number }) =>
      reserveHistoryBytes(parent, "A child's output", bytes).catch((error: unknown) => {
        throw toFailure(error, undefined);
      }),
    ...debounceActivities,
    ...slotActivities(host.heartbeatIntervalMs),
    [CHECK_RATE_LIMIT]: (name: string) => {
      const known = Object.keys(host.project.settings().rateLimits);
      if (known.includes(name)) return Promise.resolve();
      const message = `There is no entry of \`rateLimits\` in steptrail.yaml named "${name}". ${suggest(name, known)}`;
      return Promise.reject(nonRetryableFailure(message, 'INVALID_DEFINITION'));
    },
    // Temporal calls `default` for any activity type that is not listed.
    default: (input: unknown, second?: unknown) => {
      const { info } = Context.current();
      // A local activity's marker keeps its result and not its input.
      if (isNoteActivity(info.activityType))
        return Promise.resolve(
          withNotification(host.project, addresses, input, second as NotificationRequest | undefined),
        );
      const detached = detachedFlowOf(info.activityType);
      const call = second as CallContext | undefined;
      if (detached !== undefined && call?.start) return startDetached(host.project, detached, input, call.start);
      const name = actionOfActivity(info);
      const action = actions.get(name);
      if (action) return action(input, call);
      const known = [...host.actions.keys()].filter((each) => !isReservedName(each));
      // Retried, since during a deployment another worker may have it.
      const message =
        whySkipped(brokenCode, `actions/${name}.ts`) ??
        `This worker has no action "${name}". ${suggest(name, known)} Restart the worker if the action is new.`;
      return Promise.reject(Object.assign(ApplicationFailure.retryable(message, 'FAILED'), { stack: '' }));
    },
  };
}
