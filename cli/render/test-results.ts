import { formatDuration } from '../../core/duration.js';
import { truncateLine } from '../../core/text.js';
import { showAll } from '../../mcp-adapter/replies/steps.js';
import type { Execution } from '../../mcp-adapter/trail/execution.js';
import type { Step } from '../../mcp-adapter/trail/step.js';
import { formatProblems } from '../../project/yaml/index.js';
import { CLOCK_SIGNAL } from '../../workflows/testing/protocol.js';
import { paint } from '../output.js';
import type { ScopedExecution } from '../../test-runner/observed.js';
import type { CaseResult } from '../../test-runner/runner.js';
import { heading, treeLines } from './tree.js';

/** The limits on what one failed case prints. `--json` prints everything. */
const MAX = { problems: 20, trees: 5, steps: 60 };

const leftOut = (count: number, what: string): string[] => (count > 0 ? [paint('dim', `… ${count} ${what}`)] : []);

/** A TypeScript flow's tree shows every signal, so the signals of the test clock are left out. */
const stepsOf = ({ trail }: Execution): Step[] =>
  trail.steps.filter(({ operation }) => operation?.name !== CLOCK_SIGNAL);

function tree({ scope, execution }: ScopedExecution): string[] {
  const { name, status, run } = execution;
  const steps = stepsOf(execution);
  return [
    heading(name, scope, status),
    ...leftOut(steps.length - MAX.steps, 'earlier steps'),
    ...treeLines(showAll(steps.slice(-MAX.steps)), run.last.time),
  ];
}

/** A line for a case that passed. One that failed adds its differences and its trees. */
export function caseLines({ testCase, problems, executions, durationMs }: CaseResult): string[] {
  const [symbol, style] = problems.length === 0 ? (['✓', 'green'] as const) : (['✗', 'red'] as const);
  const title = `  ${paint(style, `${symbol} ${truncateLine(testCase.name, 400)}`)} ${paint('dim', formatDuration(durationMs))}`;
  if (problems.length === 0) return [title];
  const details = [
    paint('red', formatProblems(testCase.file, problems.slice(0, MAX.problems))),
    ...leftOut(problems.length - MAX.problems, 'more differences'),
    ...executions.slice(0, MAX.trees).flatMap(tree),
    ...leftOut(executions.length - MAX.trees, 'more child workflows'),
  ];
  return [title, ...details.flatMap((text) => text.split('\n')).map((line) => `    ${line}`), ''];
}

export function caseJson({ testCase, problems, executions, durationMs }: CaseResult): unknown {
  const { file, name, flow } = testCase;
  const passed = problems.length === 0;
  const trees = (passed ? [] : executions).map(({ scope, execution }) => ({
    path: scope,
    flow: execution.name,
    status: execution.status,
    steps: showAll(stepsOf(execution)),
  }));
  return { file, name, flow, passed, durationMs, problems, trees };
}
