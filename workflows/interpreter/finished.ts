/** Looks up what the closed run did at a path, and removes the entry once this run has passed it. */
import { ownValue } from '../../core/json.js';
import { enclosingPaths } from '../../core/label.js';
import { asRecord } from '../../core/loose.js';
import { memoized } from '../../core/memoized.js';
import type { OpenApproval } from '../recorder/decisions.js';
import { splitLastIndex, STANDING, type FinishedStep, type Resume, type Sent } from '../resume-format.js';
import { remove } from '../run-state.js';

const COMPLETED: FinishedStep = { result: { status: 'COMPLETED' } };

export function sentAt(resume: Resume | undefined, path: string): Sent | undefined {
  if (!resume?.sent) return undefined;
  const [template, index] = splitLastIndex(path);
  const sent = ownValue(resume.sent, template)?.[index];
  return typeof sent === 'string' ? sent : undefined;
}

export const mayHaveWritten = (sent: Sent): boolean => sent[0] === STANDING.written || sent[0] === STANDING.inDoubt;
export const hadCompleted = (sent: Sent): boolean => sent[0] !== STANDING.tried && sent[0] !== STANDING.inDoubt;

export function finishedAt(resume: Resume | undefined, path: string): FinishedStep | undefined {
  if (!resume) return undefined;
  const [template, index] = splitLastIndex(path);
  const sent = sentAt(resume, path);
  const isCompleted = sent ? hadCompleted(sent) : ownValue(resume.bare, template)?.includes(index);
  return ownValue(resume.finished, path) ?? (isCompleted ? COMPLETED : undefined);
}

/** Once the run has passed a step, a retried container runs it like any other. */
export function forgetFinished(resume: Resume | undefined, path: string): void {
  if (!resume) return;
  remove(resume.finished, path);
  const [template, index] = splitLastIndex(path);
  const entries = ownValue(resume.sent, template);
  if (entries?.[index]) entries[index] = 0;
  const indexes = ownValue(resume.bare, template) ?? [];
  if (indexes.includes(index)) indexes.splice(indexes.indexOf(index), 1);
}

const pathsByHolder = memoized(({ sent = {} }: Resume) => {
  const index = new Map<string, string[]>();
  for (const [template, entries] of Object.entries(sent)) {
    for (const path of entries.flatMap((entry, at) => (entry ? template.replace('[]', `[${at}]`) : []))) {
      for (const holder of enclosingPaths(path)) {
        const paths = index.get(holder) ?? [];
        if (paths.push(path) === 1) index.set(holder, paths);
      }
    }
  }
  return index;
});

/** The steps at or inside a path that the closed run had begun, and that this run has not passed. */
export function notPassedIn(resume: Resume | undefined, holder: string): [path: string, sent: Sent][] {
  if (!resume?.sent) return [];
  return (pathsByHolder(resume).get(holder) ?? []).flatMap((path) => {
    const sent = sentAt(resume, path);
    return sent ? [[path, sent] as const] : [];
  });
}

/** Whether a retry's `keep` names the write at a path. It then has no digest to compare its input with. */
export function isKeptWrite(resume: Resume | undefined, path: string): boolean {
  const sent = sentAt(resume, path);
  return sent === STANDING.kept || (sent === STANDING.inDoubt && finishedAt(resume, path)?.called !== undefined);
}

/** The same, for any write at or inside a path, in children too. */
export function holdsKeptWrite(resume: Resume | undefined, holder: string): boolean {
  return notPassedIn(resume, holder).some(([path]) => {
    const child = ownValue(resume?.children, path)?.resume;
    return (
      isKeptWrite(resume, path) ||
      (child && [...pathsByHolder(child).keys()].some((inner) => holdsKeptWrite(child, inner)))
    );
  });
}

/**
 * A run that e939c64 resumed has no digests, and would keep a step that used different values from those of a new
 * decision. So while it has a kept step still to pass, the values may not change.
 * @param output The approval's output when it was last given.
 */
export function usedValuesOf(resume: Resume | undefined, output: unknown): OpenApproval['usedValues'] {
  if (!resume || resume.sent) return undefined;
  const kept = [...Object.keys({ ...resume.finished, ...resume.children }), ...Object.values(resume.bare ?? {}).flat()];
  const values = kept.length > 0 ? asRecord(asRecord(output).values) : {};
  return Object.entries(values).map(([field, value]) => ({ field, value }));
}
