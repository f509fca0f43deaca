import type { z } from 'zod';
import { truncate, jsonBytes } from '../../core/json.js';
import { truncateLine } from '../../core/text.js';
import type { Explanation } from '../operations/diagnosis/explain.js';
import type { Finding } from '../trail/diagnosis/diagnosis.js';
import type { Step } from '../trail/step.js';
import type { DeepReadonly } from './deep-readonly.js';
import { callText, offersOf, type Permissions } from './next-actions.js';
import { lines } from './outline.js';
import type * as schemas from './schemas.js';

export type Diagnosis = DeepReadonly<z.output<typeof schemas.diagnosis>>;

const MAX_BYTES = 2000;
const SUMMARY_BYTES = { most: 700, least: 100 };
const WARNING_BYTES = 350;

function showStep({ ordinal, stepName, nodeId, path, status, attempt, eventId }: Step): Diagnosis['step'] {
  return {
    ordinal,
    stepName: truncate(stepName, 80),
    nodeId: truncate(nodeId, 80),
    path: truncate(path, 160),
    status,
    attempt,
    eventId,
  };
}

/**
 * A finding as a reply shows it. Evidence, next actions and warnings are dropped until it fits in 2 KB.
 *
 * @param permissions Absent where there is no server to call, and so nothing to offer.
 */
export function showDiagnosis(
  executionId: string,
  { code, summary, step, evidence = [], remedies = [], retryCaveat, remainingEffects = [] }: Finding,
  permissions?: Permissions,
  warnings: Explanation['warnings'] = [],
): Diagnosis {
  const { nextActions, withheld } = permissions ? offersOf(remedies, permissions) : { nextActions: [], withheld: [] };
  const diagnosis = {
    code,
    summary: truncate(summary, SUMMARY_BYTES.most),
    executionId,
    step: step ? showStep(step) : null,
    evidence: [retryCaveat, ...withheld, ...remainingEffects, ...evidence]
      .filter((line) => typeof line === 'string')
      .map((line) => truncate(line, 300)),
    nextActions,
    warnings: warnings.map(({ executionId: id, finding }) => ({
      code: finding.code,
      summary: truncate(finding.summary, WARNING_BYTES),
      executionId: id,
      nextActions: permissions ? offersOf(finding.remedies ?? [], permissions).nextActions : [],
    })),
  };
  const excess = (): number => jsonBytes(diagnosis) - MAX_BYTES;
  const dropExcess = (list: unknown[], keep: number): void => {
    while (excess() > 0 && list.length > keep) list.pop();
  };
  dropExcess(diagnosis.evidence, 2);
  dropExcess(diagnosis.nextActions, 1);
  for (const warning of diagnosis.warnings.toReversed()) dropExcess(warning.nextActions, 0);
  dropExcess(diagnosis.evidence, 0);
  dropExcess(diagnosis.warnings, 0);
  dropExcess(diagnosis.nextActions, 0);
  if (excess() > 0) diagnosis.summary = truncate(summary, Math.max(SUMMARY_BYTES.least, SUMMARY_BYTES.most - excess()));
  return diagnosis;
}

/** The first line of a diagnosis. It names the execution at fault when that is not the one that was `asked` about. */
export function diagnosisHeadline(
  { code, summary, executionId }: Diagnosis | Diagnosis['warnings'][number],
  asked: string,
): string {
  return `${code}${executionId === asked ? '' : ` in ${executionId}`}: ${truncateLine(summary, 1000)}`;
}

export function diagnosisText(diagnosis: Diagnosis, asked: string): string {
  return lines(
    diagnosisHeadline(diagnosis, asked),
    diagnosis.evidence.map((line) => `- ${truncateLine(line, 400)}`),
    diagnosis.nextActions.map((action) => `Next: ${callText(action)}`),
    diagnosis.warnings.flatMap((warning) => [
      `Warning ${diagnosisHeadline(warning, asked)}`,
      ...warning.nextActions.map((action) => `Next: ${callText(action)}`),
    ]),
  );
}
