import { mapLimited } from '../core/map-limited.js';
import type { Temporal } from '../mcp-adapter/temporal/connect.js';
import type { FileProblem } from '../project/yaml/index.js';
import type { NoStart } from './case-start.js';
import type { Conductor } from './conductor.js';
import { labelDifferences, runDifferences, stepDifferences } from './expectations.js';
import { attemptsByPath, type ScopedExecution } from './observed.js';
import type { TestCase } from './test-file.js';

const WHOLE_CHAIN = { fromStep: 1, isUnlimited: true };

export interface Verdict {
  /** None when the case passed. */
  readonly problems: readonly FileProblem[];
  /** The flow under test, and then its children. */
  readonly executions: readonly ScopedExecution[];
}

export function judgeNotStarted({ expect: { status }, locate }: TestCase, { skipped, reason }: NoStart): Verdict {
  const message = `${reason}, so no run starts. If that is meant, expect the status NOT_STARTED.`;
  return { executions: [], problems: status === 'NOT_STARTED' ? [] : [locate({ at: [skipped], message })] };
}

/** Reads the runs of a case that has been played, and says where they differ from what it expects. */
export async function judge(temporal: Temporal, conductor: Conductor, testCase: TestCase): Promise<Verdict> {
  const { executions: reader, decoder } = temporal;
  const flow = await reader.load({ executionId: conductor.executionId }, WHOLE_CHAIN);
  const children = await mapLimited(
    conductor.family.members.filter(({ report }) => report.scope !== ''),
    async ({ executionId, runId, report: { scope } }) => ({
      scope,
      execution: await reader.load({ executionId, runId }, WHOLE_CHAIN),
    }),
  );
  // A stubbed child has no steps of its own.
  const ran = children.filter(({ scope }) => !conductor.stubs.answers.entryFor(scope));
  const executions = [{ scope: '', execution: flow }, ...ran];
  // What a run did after it was broken off says nothing about the flow.
  if (conductor.problems.length > 0) return { executions, problems: conductor.problems.map(testCase.locate) };

  const byPath = attemptsByPath(executions, conductor.stubs);
  const ofSteps = await Promise.all(testCase.expectedSteps.map((entry) => stepDifferences(decoder, entry, byPath)));
  const problems = [
    ...(await runDifferences(decoder, testCase, flow, executions)),
    ...(await labelDifferences(reader, testCase, flow)),
    ...ofSteps.flat(),
    ...conductor.stubs.answers.unused((stub) => stub !== 'real' && stub.error !== undefined),
    ...conductor.responder.unused(),
  ];
  return { executions, problems: problems.map(testCase.locate) };
}
