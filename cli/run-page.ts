/** Writes the console's run page as one file that needs no server. */
import { writeFile } from 'node:fs/promises';
import type { RunData } from '../client/run-data.js';
import { SteptrailError } from '../core/errors.js';
import { messageOf } from '../core/json.js';
import { iso } from '../core/time.js';
import type { TokenUsage } from '../core/usage.js';
import { explain } from '../mcp-adapter/operations/diagnosis/explain.js';
import { withWarnings } from '../mcp-adapter/operations/diagnosis/warn.js';
import { MAX_CHILDREN_SHOWN, readSteps } from '../mcp-adapter/operations/steps.js';
import { UsageCounter } from '../mcp-adapter/operations/usage.js';
import { showDiagnosis, type Diagnosis } from '../mcp-adapter/replies/diagnosis.js';
import { statusOf, type Links } from '../mcp-adapter/replies/status.js';
import { withDetails } from '../mcp-adapter/replies/step-details.js';
import { showAll, showSteps, type ShownStep } from '../mcp-adapter/replies/steps.js';
import { truncatePayloads } from '../mcp-adapter/replies/values.js';
import { waitsOf } from '../mcp-adapter/replies/waits.js';
import type { ExecutionRef } from '../mcp-adapter/temporal/run-info.js';
import type { Execution } from '../mcp-adapter/trail/execution.js';
import type { Step } from '../mcp-adapter/trail/step.js';
import { selfContainedPage } from '../project/console-files.js';
import { serverNow } from '../project/temporal/server-clock.js';
import { print } from './output.js';
import type { Session } from './session.js';

const INPUT_BYTES = 16_000;
/** Past this many steps, their values get less room each, so that a browser can still open the file. */
const SHORT_RUN = 1000;
const STEPS_SHARING_ROOM = 20;

const NO_LINKS: Links = { uiUrl: null, consoleUrl: null, namespace: '' };

interface SavedRun {
  readonly execution: Execution;
  readonly diagnosis: Diagnosis;
  /** The time that the page shows. */
  readonly at: number;
  /** The remaining fields are available only with a server. */
  readonly steps?: readonly Step[];
  readonly usage?: TokenUsage | null;
  readonly links?: Links;
  readonly notices?: readonly string[];
}

function shownSteps(steps: readonly Step[]): ShownStep[] {
  if (steps.length <= SHORT_RUN) return showAll(steps);
  const shown: ShownStep[] = [];
  while (shown.length < steps.length) {
    const next = steps.slice(shown.length, shown.length + STEPS_SHARING_ROOM);
    shown.push(...showSteps(next, { offset: 0, limit: Infinity }));
  }
  return shown;
}

export async function saveRunPage(path: string, saved: SavedRun): Promise<void> {
  const { execution, diagnosis, at, links = NO_LINKS, notices = [] } = saved;
  const { run, trail } = execution;
  const { steps = trail.steps.filter(({ isPartial }) => !isPartial), usage = execution.usage } = saved;
  // The interpreter's second argument is its own state.
  const input = run.start?.input.slice(0, run.isInterpreted ? 1 : undefined);
  const data: RunData = {
    status: statusOf(links, execution),
    diagnosis,
    waiting: { executionId: execution.id, waits: waitsOf(execution) },
    steps: withDetails(shownSteps(steps), steps),
    totalSteps: trail.totalSteps,
    tokenUsage: usage,
    notices: [...(execution.hasUnreadRuns ? ['The steps of earlier runs are not in this file.'] : []), ...notices],
    saved: { at: iso(at), input: truncatePayloads(input, INPUT_BYTES) },
  };
  const page = await selfContainedPage('file.js', data);
  await writeFile(path, page).catch((error: unknown) => {
    throw new SteptrailError('INVALID_INPUT', `The page cannot be written: ${messageOf(error)}. Give another path.`);
  });
  print(`Wrote ${path}. It holds the run's inputs and outputs, so share it with care.`);
}

export async function saveLiveRunPage(path: string, { adapter }: Session, ref: ExecutionRef): Promise<void> {
  const temporal = await adapter.temporal();
  const { executions, visibility, endpoint } = temporal;
  const counter = new UsageCounter(executions);
  const { execution, steps, unreadChildren } = await readSteps(temporal, ref, { offset: 0 }, counter);
  const { executionId, finding, warnings } = await withWarnings(
    temporal,
    execution,
    await explain(temporal, execution, true),
  );
  await saveRunPage(path, {
    execution,
    diagnosis: showDiagnosis(executionId, finding, undefined, warnings),
    at: serverNow(),
    steps,
    usage: await counter.ofExecution(execution, visibility),
    links: endpoint,
    notices: unreadChildren > 0 ? [`Only the first ${MAX_CHILDREN_SHOWN} children show their steps.`] : [],
  });
}
