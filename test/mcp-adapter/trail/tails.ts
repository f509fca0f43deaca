import { showDiagnosis } from '../../../mcp-adapter/replies/diagnosis.js';
import { parseHistory } from '../../../mcp-adapter/temporal/parse/history-file.js';
import { examine } from '../../../mcp-adapter/trail/diagnosis/index.js';
import { warningsOf } from '../../../mcp-adapter/trail/diagnosis/warnings.js';
import { Execution } from '../../../mcp-adapter/trail/execution.js';
import { RunHistoryBuilder } from '../../../mcp-adapter/trail/run-history-builder.js';
import type { RunHistory } from '../../../mcp-adapter/trail/run-history.js';
import { buildTail } from '../../../mcp-adapter/trail/tail.js';

const ALL_CALLS = { whyNotCallable: () => undefined, mayUseQueue: () => true };

/** What Describe would say, but for the open activities, so that nothing else makes up for a wrong cut. */
const pendingOf = ({ cancelRequest }: RunHistory) => ({
  activities: new Map(),
  nexus: new Map(),
  childCount: 0,
  isCancelRequested: cancelRequest !== undefined,
});

function readingOf(run: RunHistory, pending) {
  const execution = new Execution({ executionId: 'x', run, pending });
  const facts = { execution, now: run.last.time, queues: new Map() };
  const finding = examine(facts);
  const warnings = warningsOf(facts).map((warning) => ({ executionId: 'x', finding: warning }));
  return {
    status: execution.status,
    isPending: execution.isPending,
    openWork: execution.openWork.map(({ step, substep }) => `${step.ordinal} ${step.path} ${substep?.name}`),
    // No other diagnosis is taken from a tail.
    retry: finding.code === 'STEP_RETRYING' && [finding.since, showDiagnosis('x', finding, ALL_CALLS, warnings)],
  };
}

/**
 * Stops a history after each event, and cuts each of those before each event. A tail that is accepted must read as the whole does.
 * Gives how many were accepted, and how many of those showed a step's retry.
 */
export function checkTails(historyJson: string) {
  const events = parseHistory(historyJson);
  const builder = new RunHistoryBuilder();
  const counts = { accepted: 0, retrying: 0 };
  for (const [end, event] of events.entries()) {
    builder.add(event);
    const run = builder.history;
    const pending = pendingOf(run);
    const whole = readingOf(run, pending);
    for (let start = 1; start <= end; start++) {
      const tail = buildTail(run.runId!, events[0], events.slice(start, end + 1), pending);
      if (!tail) continue;
      expect({ start, end, ...readingOf(tail, pending) }).toEqual({ start, end, ...whole });
      counts.accepted++;
      if (whole.retry) counts.retrying++;
    }
  }
  return counts;
}
