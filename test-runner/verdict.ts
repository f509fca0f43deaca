import { mapLimited } from '../core/map-limited.js';
import type { Temporal } from '../mcp-adapter/temporal/connect.js';
import type { FileProblem } from '../project/yaml/index.js';
import type { NoStart } from './case-start.js';
import type { CaseDriver } from './case-driver.js';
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
  const message = `${reason}, so no run starts. If that is intended, expect the status NOT_STARTED.`;
  return { executions: [], problems: status === 'NOT_STARTED' ? [] : [locate({ at: [skipped], message })] };
}

/** Reads the runs of a finished case, and reports where they differ from what it expects. */
export async function judge(temporal: Temporal, driver: CaseDriver, testCase: TestCase): Promise<Verdict> {
  const { executions: reader, decoder } = temporal;
  const flow = await reader.load({ executionId: driver.executionId }, WHOLE_CHAIN);
  const children = await mapLimited(
    driver.caseExecutions.members.filter(({ report }) => report.scope !== ''),
    async ({ executionId, runId, report: { scope } }) => ({
      scope,
      execution: await reader.load({ executionId, runId }, WHOLE_CHAIN),
    }),
  );
  // A stubbed child has no steps of its own.
  const ran = children.filter(({ scope }) => !driver.stubs.answers.entryFor(scope));
  const executions = [{ scope: '', execution: flow }, ...ran];
  // What a run did after the case was aborted says nothing about the flow.
  if (driver.problems.length > 0) return { executions, problems: driver.problems.map(testCase.locate) };

  const byPath = attemptsByPath(executions, driver.stubs);
  const ofSteps = await Promise.all(testCase.expectedSteps.map((entry) => stepDifferences(decoder, entry, byPath)));
  const problems = [
    ...(await runDifferences(decoder, testCase, flow, executions)),
    ...(await labelDifferences(reader, testCase, flow)),
    ...ofSteps.flat(),
    ...driver.stubs.answers.unused((stub) => stub !== 'real' && stub.error !== undefined),
    ...driver.responder.unused(),
  ];
  return { executions, problems: problems.map(testCase.locate) };
}
