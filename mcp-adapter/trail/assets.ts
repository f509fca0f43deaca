/** The state of each segment's assets, as one run's trail shows it. */
import { truncate } from '../../core/json.js';
import { enclosingPaths } from '../../core/label.js';
import type { Execution } from './execution.js';
import { errorOf } from './failure.js';
import type { KnownCredentials } from './known-credentials.js';
import { reportsStale } from './stale.js';
import { latestByPath, type Step } from './step.js';
import type { PayloadValue } from './value.js';

export const JOB_STATUSES = ['pending', 'running', 'complete', 'error'] as const;
export type JobStatus = (typeof JOB_STATUSES)[number];

export interface Asset {
  readonly segment: number;
  readonly asset: string;
  readonly status: JobStatus;
  readonly message: string | null;
  readonly output?: readonly PayloadValue[];
  /** The credentials to hide in its output. */
  readonly credentials?: KnownCredentials;
  readonly jobId: string;
  /** The step that made it or failed to. Absent while none has begun. */
  readonly step?: {
    readonly executionId: string;
    readonly ordinal: number;
    readonly path: string;
    /** The flow went on after its failure, by `continueOnError` or a container's `recover`. */
    readonly wasHandled: boolean;
  };
  /** The time of this state. The latest state of an asset wins. */
  readonly at: number;
}

/** An error as a sentence for a user: what failed, and the root cause. */
export function failureSentence(what: string, message: string): string {
  return `${what} failed: ${truncate(message.replace(/\s+/g, ' ').trim(), 300).replace(/(?<![.!?…])$/, '.')}`;
}

function stateOf(step: Step): Pick<Asset, 'status' | 'message' | 'output'> {
  const retrying = step.attempt > 1 ? `Attempt ${step.attempt}, after an error.` : null;
  switch (step.status) {
    case 'COMPLETED':
    case 'SKIPPED':
      return step.undone === 'done'
        ? { status: 'pending', message: 'It was made, and then undone.' }
        : { status: 'complete', message: null, output: step.output };
    case 'PENDING':
      return { status: 'pending', message: retrying };
    case 'RUNNING':
    case 'WAITING':
      return { status: 'running', message: retrying };
    case 'FAILED':
    case 'TIMED_OUT':
      return {
        status: 'error',
        message: failureSentence(
          step.stepName,
          step.failure ? errorOf(step.failure).message : 'no reason was recorded',
        ),
      };
    case 'CANCELED':
    case 'UNFINISHED':
      return { status: 'error', message: `${step.stepName} was stopped before it finished.` };
  }
}

/** @param wasRetried A retry lists a `forEach`'s items again, and passes over those that an earlier run made. */
export function assetsOf(execution: Execution, jobId: string, wasRetried = false): Asset[] {
  const { trail, close, hasUnreadRuns } = execution;
  const latest = latestByPath(trail.steps.filter((step) => !reportsStale(step)));
  const skipped = new Set(trail.steps.flatMap(({ path }) => (latest.get(path)?.status === 'SKIPPED' ? path : [])));
  const handled = new Map(trail.notes.flatMap((note) => (note.note === 'settled' ? [[note.path, note.after]] : [])));
  const assets: Asset[] = [];

  for (const note of trail.notes) {
    if (note.note !== 'items' || (wasRetried && hasUnreadRuns)) continue;
    // What a closed job never reached must not hide what an earlier job made.
    const at = close ? 0 : note.at;
    for (const { name, path } of note.assets) {
      for (let index = 0; index < note.total; index++) {
        const whole = `${note.path}[${index}]/${path}`;
        if (
          latest.has(whole) ||
          (skipped.size > 0 && enclosingPaths(whole).some((enclosing) => skipped.has(enclosing)))
        )
          continue;
        assets.push({
          segment: note.segments?.[index] ?? index + 1,
          asset: name,
          status: 'pending',
          message: close ? 'Its job ended before it began.' : null,
          jobId,
          at,
        });
      }
    }
  }
  for (const step of latest.values()) {
    if (!step.asset || step.status === 'SKIPPED') continue;
    assets.push({
      segment: step.asset.segment,
      asset: step.asset.name,
      ...stateOf(step),
      credentials: execution.credentials.loaded(),
      jobId,
      step: {
        executionId: execution.id,
        ordinal: step.ordinal,
        path: step.path,
        wasHandled: enclosingPaths(step.path).some((path) => (handled.get(path) ?? 0) >= step.ordinal),
      },
      at: step.startedAt,
    });
  }
  return assets;
}

/** The latest state of each asset, by segment and then by name. */
export function latestAssets(assets: Iterable<Asset>): Asset[] {
  const latest = new Map<string, Asset>();
  for (const asset of assets) {
    const key = `${asset.segment} ${asset.asset}`;
    if (asset.at >= (latest.get(key)?.at ?? 0)) latest.set(key, asset);
  }
  return [...latest.values()].sort((a, b) => a.segment - b.segment || (a.asset < b.asset ? -1 : 1));
}
