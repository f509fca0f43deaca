import { mayBeAbandoned } from './abandoned-rule.js';
import { noWorkerForIdleRun } from './idle-run-rule.js';
import { cancelIgnored } from './cancel-rule.js';
import type { Facts, Warning, WarningRule } from './diagnosis.js';
import { examine } from './index.js';
import { deadlineComesFirst, historyNearLimit } from './near-limit-rules.js';
import { runIsSlow, stepIsSlow } from './slow-rules.js';

/** Each that applies is given, the most pressing first. The comment by a rule says whether Describe alone can show it. */
const WARNING_RULES: readonly WarningRule[] = [
  noWorkerForIdleRun,
  historyNearLimit,
  deadlineComesFirst,
  cancelIgnored,
  mayBeAbandoned,
  stepIsSlow,
  runIsSlow,
];

/** What else deserves a look in one execution. It does not look into children, and a closed run has none. */
export function warningsOf(facts: Facts): Warning[] {
  if (facts.execution.close) return [];
  const diagnosis = examine(facts);
  return WARNING_RULES.flatMap((rule) => rule(facts, diagnosis) ?? []);
}
