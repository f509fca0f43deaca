/** A flow's `labels`, by which its executions are found. */
import { z } from 'zod';
import { isCredentialName } from '../../../core/credentials.js';
import { messageOf } from '../../../core/json.js';
import { checkedLabels, NOT_ENCRYPTED } from '../../../core/run-labels.js';
import { checkExpressions, checkField, type VisibleNames } from './check-expression.js';
import { templateFields } from './fields.js';
import type { Problem } from './problems.js';

export const labelsSchema = z.record(z.string(), z.string({ error: 'must be text, so put it in quotes.' }), {
  error: "must be a map, as in { order: '${{ inputs.order }}' }.",
});

/** Labels are worked out before the run has an id or a step, so that a start can be refused. */
function whyNotReadable([name = '', ...keys]: readonly string[]): string | undefined {
  if (name === 'steps' || name === 'execution') return 'a label sees only `inputs` and `vars`.';
  return name === 'secrets' || keys.some(isCredentialName) ? `it reads a credential. ${NOT_ENCRYPTED}` : undefined;
}

function problemsOfValues(labels: Readonly<Record<string, string | null>>, at: Problem['at']): Problem[] {
  try {
    checkedLabels(labels);
    return [];
  } catch (error) {
    return [{ at, message: messageOf(error) }];
  }
}

export function labelProblems(labels: Readonly<Record<string, string>> = {}, visible: VisibleNames): Problem[] {
  // A computed value is checked when a run starts.
  const written = Object.entries(labels).map(([name, text]) => [name, text.includes('${{') ? null : text] as const);
  const ofEach = written.flatMap(([name, text]) => problemsOfValues({ [name]: text }, ['labels', name]));
  const ofExpressions = templateFields(labels, ['labels']).flatMap((field) => {
    const problems = checkExpressions(field, whyNotReadable);
    return problems.length > 0 ? problems : checkField(field, visible);
  });
  return [
    ...(ofEach.length > 0 ? ofEach : problemsOfValues(Object.fromEntries(written), ['labels'])),
    ...ofExpressions,
  ];
}
