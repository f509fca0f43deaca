/** The whole value of a run, a step or a substep, with what is offloaded fetched. */
import type { Start } from '../../core/debounce-start.js';
import { LRUCache } from 'lru-cache';
import { SteptrailError } from '../../core/errors.js';
import { truncate, isList, isRecord, ownValue } from '../../core/json.js';
import { suggest } from '../../core/suggest.js';
import type { Temporal } from '../temporal/connect.js';
import type { PayloadDecoder } from '../temporal/decode.js';
import type { Executions } from '../temporal/executions.js';
import type { ExecutionRef } from '../temporal/run-info.js';
import { lastStartOf } from '../trail/debounce.js';
import type { Execution } from '../trail/execution.js';
import { errorOf, givenDetails, type Failure } from '../trail/failure.js';
import { hideCredentials } from '../trail/hide-credentials.js';
import type { Work } from '../trail/step.js';
import { readValues, type PayloadValue } from '../trail/value.js';
import { withAllCredentials } from './credentials.js';
import { itemOf } from './item-value.js';
import { withChildSteps } from './steps.js';

type Clients = Pick<Temporal, 'executions' | 'decoder'>;

/** Paging through a large value must not fetch and parse it for each page. The keys hold run ids, so one cache serves all. */
const jsonOfEndedWork = new LRUCache<string, string>({
  maxSize: 150_000_000,
  sizeCalculation: (json) => json.length + 1,
  ttl: 300_000,
  ttlAutopurge: true,
});

/** A shorter text is cheap to make again. */
const MIN_KEPT_LENGTH = 8000;

async function fetchValues(decoder: PayloadDecoder, values: readonly PayloadValue[] | undefined): Promise<unknown> {
  return readValues(await Promise.all((values ?? []).map((value) => decoder.fetch(value))));
}

async function fetchError(decoder: PayloadDecoder, failure: Failure): Promise<unknown> {
  const error = errorOf(failure);
  const { worker, credentials } = failure[0] ?? {};
  const outermost = givenDetails(failure);
  const show = async (details: readonly PayloadValue[] | undefined): Promise<unknown> =>
    details && hideCredentials(await fetchValues(decoder, details), credentials);
  const causes = failure.map(async (link, index) => {
    const details = givenDetails([link]);
    return { ...error.causes[index], details: await show(details === outermost ? undefined : details) };
  });
  return {
    ...error,
    causes: error.causes.length > 0 ? await Promise.all(causes) : [],
    details: await show(outermost),
    worker: worker?.identity,
    build: worker?.build,
  };
}

async function valueOfRun(decoder: PayloadDecoder, { run, close, failure, credentials }: Execution): Promise<unknown> {
  const later = lastStartOf(run).value;
  // A debounced TypeScript run may have a second argument too, which is Steptrail's own.
  const own = run.start?.input.slice(0, run.isInterpreted || run.memo?.debounced ? 1 : undefined);
  const input = later
    ? ((await fetchValues(decoder, [later])) as Partial<Start>).args?.[0]
    : await fetchValues(decoder, own);
  return {
    // A child's input is that of a step of its parent, and is shown as it is there.
    input: run.start?.parentId === undefined ? input : hideCredentials(input, credentials),
    result: await fetchValues(decoder, close?.result),
    error: failure ? await fetchError(decoder, failure) : null,
  };
}

async function workAt(
  executions: Executions,
  execution: Execution,
  ordinal: number,
  substep: number | undefined,
): Promise<Work> {
  const found = execution.step(ordinal);
  if (!found && execution.hasUnreadRuns && ordinal <= execution.trail.totalSteps)
    throw new SteptrailError(
      'NOT_FOUND',
      `Step ${ordinal} is in a run before ${execution.runs[0]?.runId ?? ''}, which is past retention, or further back than one call reads. Give that runId to read further back.`,
    );
  if (!found)
    throw new SteptrailError(
      'NOT_FOUND',
      `The execution has ${execution.trail.totalSteps} step(s), and none with the ordinal ${ordinal}. workflow_execution_get_steps with a limit lists them.`,
    );
  const [step = found] = (await withChildSteps(executions, [found])).steps;
  if (substep === undefined) return step;
  const work = step.substeps[substep - 1];
  if (!work)
    throw new SteptrailError(
      'NOT_FOUND',
      `Step ${ordinal} has ${step.substeps.length} substep(s), and none with the ordinal ${substep}. They count from 1.`,
    );
  return work;
}

async function valueOfWork(decoder: PayloadDecoder, { input, output, failure, credentials }: Work): Promise<object> {
  return {
    processData: hideCredentials(await fetchValues(decoder, input), credentials),
    stepOutput: failure
      ? { error: await fetchError(decoder, failure) }
      : hideCredentials(await fetchValues(decoder, output), credentials),
  };
}

/** Finding an item takes a read of the whole chain, so only a step that failed has it, and only if it is asked for. */
async function itemField(
  clients: Clients,
  execution: Execution,
  { ordinal = 0, substep, pointer }: ValueAddress,
): Promise<object> {
  const step = substep === undefined ? execution.step(ordinal) : undefined;
  const isAskedFor = pointer === '' || pointer.split('/')[1] === 'item';
  if (!step?.failure || !step.path.includes(']') || !isAskedFor) return {};
  const item = await itemOf(clients, execution, step);
  return { item: item ? { ...item, value: hideCredentials(item.value, step.credentials) } : null };
}

function whatIsThere(holder: unknown, key: string): string {
  if (isRecord(holder)) return suggest(key, Object.keys(holder).slice(0, 50));
  return isList(holder) ? `The list there has ${holder.length} item(s).` : 'The value there has no parts.';
}

function pointInto(root: unknown, pointer: string): unknown {
  return pointer
    .split('/')
    .slice(1)
    .reduce((holder, token) => {
      const key = token.replaceAll('~1', '/').replaceAll('~0', '~');
      const item = isList(holder) && /^\d+$/.test(key) ? holder[Number(key)] : undefined;
      const value = isRecord(holder) ? ownValue(holder, key) : item;
      if (value !== undefined) return value;
      throw new SteptrailError(
        'NOT_FOUND',
        `The pointer finds no "${truncate(key, 100)}". ${whatIsThere(holder, key)}`,
      );
    }, root);
}

export interface ValueAddress {
  /** The run's own value when absent. */
  readonly ordinal?: number;
  readonly substep?: number;
  /** A JSON Pointer into the value. */
  readonly pointer: string;
}

export async function readValue(
  clients: Clients,
  ref: ExecutionRef,
  address: ValueAddress,
): Promise<{ execution: Execution; json: string }> {
  const { executions, decoder } = clients;
  const { ordinal, substep, pointer } = address;
  const execution = await withAllCredentials(executions, await executions.load(ref, { fromStep: ordinal }));
  const work = ordinal === undefined ? undefined : await workAt(executions, execution, ordinal, substep);
  const endedAt = work ? work.completedAt : execution.close?.time;
  const key = JSON.stringify([work?.runId ?? execution.run.runId, work?.eventId, ordinal, substep, pointer, endedAt]);
  const read = async (): Promise<unknown> =>
    work
      ? { ...(await valueOfWork(decoder, work)), ...(await itemField(clients, execution, address)) }
      : valueOfRun(decoder, execution);
  const json = jsonOfEndedWork.get(key) ?? JSON.stringify(pointInto(await read(), pointer));
  if (endedAt !== undefined && json.length > MIN_KEPT_LENGTH) jsonOfEndedWork.set(key, json);
  return { execution, json };
}
