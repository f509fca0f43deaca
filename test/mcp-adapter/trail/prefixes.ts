import { showDiagnosis } from '../../../mcp-adapter/replies/diagnosis.js';
import { examine } from '../../../mcp-adapter/trail/diagnosis/index.js';
import { Execution } from '../../../mcp-adapter/trail/execution.js';
import { parseHistory } from '../../../mcp-adapter/temporal/parse/history-file.js';
import { showAll } from '../../../mcp-adapter/replies/steps.js';
import { RunHistoryBuilder } from '../../../mcp-adapter/trail/run-history-builder.js';

/** Adds a chain's events one by one. Each prefix must map, and keep every step's ordinal. Gives the last one's steps. */
export function checkPrefixes(histories: unknown[][]) {
  const earlier: any[] = [];
  let [identities, steps]: [string[], any[]] = [[], []];
  for (const events of histories) {
    const folder = new RunHistoryBuilder(`run-${earlier.length}`);
    for (const event of parseHistory(JSON.stringify({ events }))) {
      folder.add(event);
      const execution = new Execution({ executionId: 'x', run: folder.history, earlier });
      const diagnosis = showDiagnosis('x', examine({ execution, now: event.time, queues: new Map() }), {
        whyNotCallable: () => undefined,
        mayUseQueue: () => true,
      });
      expect(Buffer.byteLength(JSON.stringify(diagnosis))).toBeLessThan(2048);
      expect(diagnosis.summary).not.toMatch(/undefined|NaN/);

      steps = showAll(execution.trail.steps);
      const now = steps.map(({ ordinal, runId, eventId, path }) => `${ordinal} ${runId} ${eventId} ${path}`);
      expect(now).toEqual(expect.arrayContaining(identities));
      identities = now;
    }
    earlier.push(folder.history);
  }
  expect(steps.map(({ ordinal }) => ordinal)).toEqual(steps.map((_, index) => index + 1));
  return steps;
}
