/** Shows an execution's tree live, until it closes or the user detaches. */
import { setTimeout as delay } from 'node:timers/promises';
import { formatDuration } from '../core/duration.js';
import { hasCode } from '../core/errors.js';
import { messageOf } from '../core/json.js';
import type { Diagnosis } from '../mcp-adapter/replies/diagnosis.js';
import type { ShownStep } from '../mcp-adapter/replies/steps.js';
import { workflowExecutionGetSteps } from '../mcp-adapter/tools/workflow-execution-get-steps.js';
import { workflowRunWait } from '../mcp-adapter/tools/workflow-run-wait.js';
import { workflowStatus } from '../mcp-adapter/tools/workflow-status.js';
import type { DiagnosisCode } from '../mcp-adapter/trail/diagnosis/diagnosis.js';
import { stepList } from '../mcp-adapter/trail/words.js';
import {
  EXIT,
  isTerminal,
  print,
  printError,
  printJson,
  printPainted,
  shellWord,
  stopRequested,
  type CommonOptions,
  type ExitCode,
} from './output.js';
import { describeDiagnosis } from './render/diagnosis.js';
import { LiveTree } from './render/live-tree.js';
import { heading } from './render/tree.js';
import type { Session } from './session.js';

const FRAME_MS = isTerminal ? 200 : 1000;
const PAGE = 200;

/** Diagnoses that may not clear by themselves, so the user is told of them. */
const NEEDS_A_PERSON: readonly DiagnosisCode[] = [
  'WAITING_FOR_INPUT',
  'WAITING_FOR_SLOT',
  'SLOT_LOST',
  'SLOT_DEADLOCK',
  'OVERDUE',
  'STEP_FAILING',
  'WORKERS_STALLED',
  'NO_WORKER',
  'WORKER_LOST',
  'WORKFLOW_CODE_FAILING',
  'UNKNOWN_WORKFLOW_TYPE',
  'NONDETERMINISM',
  'PAYLOAD_TOO_LARGE',
  'PAYLOAD_UNAVAILABLE',
  'COMMAND_REJECTED',
  'VERSION_UNAVAILABLE',
  'CHILD_LOST',
  'PAUSED',
  'UNDO_FAILED',
];

async function draw(session: Session, tree: LiveTree, executionId: string, isFinal: boolean): Promise<void> {
  for (let hasMore = true; hasMore;) {
    const { printed } = tree;
    const { steps, nextOffset } = await session.call(workflowExecutionGetSteps, {
      executionId,
      limit: PAGE,
      offset: printed,
    });
    tree.update(steps, isFinal);
    hasMore = nextOffset !== null && tree.printed > printed;
  }
}

/** A step is printed when it ends, which is before any undo of it. */
async function printUndone(session: Session, executionId: string): Promise<void> {
  const undone: ShownStep[] = [];
  for (let offset: number | null = 0; offset !== null;) {
    const page: { steps: readonly ShownStep[]; nextOffset: number | null } = await session.call(
      workflowExecutionGetSteps,
      {
        executionId,
        limit: 10 * PAGE,
        offset,
        substepLimit: 0,
      },
    );
    undone.push(...page.steps.filter((step) => step.undone === 'done'));
    offset = page.nextOffset;
  }
  if (undone.length > 0) print(`Undone: ${stepList(undone)}.`);
}

/** Returns the last diagnosis once the execution has closed, or undefined when the user detaches. */
async function follow(
  session: Session,
  executionId: string,
  { json, dir }: CommonOptions,
  signal: AbortSignal,
): Promise<Diagnosis | null | undefined> {
  const tree = new LiveTree();
  let told = '';
  const tell = (news: string, text: string): void => {
    if (news === told) return;
    told = news;
    tree.clear();
    printError(text);
  };
  while (!signal.aborted) {
    const frame = delay(FRAME_MS);
    try {
      const { done, diagnosis } = await session.call(
        workflowRunWait,
        { executionId, waitSeconds: FRAME_MS / 1000 },
        signal,
      );
      if (!json) await draw(session, tree, executionId, done);
      if (done && diagnosis && !json) await printUndone(session, executionId);
      if (done) return diagnosis;
      if (diagnosis && NEEDS_A_PERSON.includes(diagnosis.code))
        tell(diagnosis.summary, describeDiagnosis({ ...diagnosis, evidence: [] }, executionId, dir));
    } catch (error) {
      if (!hasCode(error, 'UNAVAILABLE')) throw error;
      tell('UNAVAILABLE', `${messageOf(error)} The run is safe, and this command keeps waiting.`);
    }
    await frame;
  }
  return undefined;
}

/**
 * Returns undefined when the user detaches.
 * @param more Further fields for the JSON that is printed at the end.
 */
export async function followToEnd(
  session: Session,
  executionId: string,
  options: CommonOptions,
  more: object = {},
): Promise<ExitCode | undefined> {
  const detach = new AbortController();
  void stopRequested().then(() => {
    detach.abort();
  });

  const diagnosis = await follow(session, executionId, options, detach.signal);
  if (diagnosis === undefined) {
    printError(`Detached. The run continues: steptrail wait ${shellWord(executionId)}`);
    return undefined;
  }

  const reply = await session.call(workflowStatus, { executionId });
  if (options.json) {
    printJson({ ...reply, ...more });
  } else {
    printPainted(
      `${heading(reply.workflow_name, executionId, reply.status)} in ${formatDuration(reply.total_duration_ms ?? 0)}`,
    );
    if (diagnosis) print(describeDiagnosis(diagnosis, executionId, options.dir));
    if (reply.status === 'COMPLETED') print(`Result: ${JSON.stringify(reply.result)}`);
    if (reply.web_url !== null) print(`Web UI: ${reply.web_url}`);
  }
  return reply.status === 'COMPLETED' ? EXIT.ok : EXIT.failed;
}
