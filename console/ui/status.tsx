/** A status is always a shape and a word as well as a colour. */
import type { VNode } from 'preact';
import { ownValue } from '../../core/json.js';
import { Icon, type IconName } from './icon.js';
import { sentenceCase } from './words.js';

export type Tone = 'good' | 'bad' | 'warn' | 'busy' | 'plain';
type Look = readonly [Tone, IconName];

/** The look of each status of executions, steps, jobs, assets and schedules. */
const LOOKS: Readonly<Record<string, Look>> = {
  COMPLETED: ['good', 'done'],
  COMPLETE: ['good', 'done'],
  ACTIVE: ['good', 'done'],
  RUNNING: ['busy', 'running'],
  RETRYING_AFTER_ERROR: ['warn', 'retrying'],
  WAITING: ['warn', 'waiting'],
  PENDING: ['warn', 'pending'],
  FAILED: ['bad', 'failed'],
  ERROR: ['bad', 'failed'],
  FAILING: ['bad', 'failed'],
  BLOCKED: ['bad', 'waiting'],
  EXHAUSTED: ['bad', 'stopped'],
  PAUSED_BY_FAILURE: ['bad', 'stopped'],
  UNDONE: ['warn', 'undo'],
  UNDO_FAILED: ['bad', 'warning'],
  TIMED_OUT: ['bad', 'waiting'],
  TERMINATED: ['bad', 'stopped'],
  CONTINUED_AS_NEW: ['plain', 'continued'],
  SKIPPED: ['plain', 'skipped'],
  NOT_STARTED: ['plain', 'pending'],
};

export function lookOf(status: string): Look {
  return ownValue(LOOKS, status.toUpperCase()) ?? ['plain', 'stopped'];
}

export function StatusBadge({ status }: { readonly status: string }): VNode {
  const [tone, icon] = lookOf(status);
  return (
    <span class={`badge ${tone}`} data-status={status}>
      <Icon name={icon} />
      {sentenceCase(status)}
    </span>
  );
}

export function StatusMark({ status }: { readonly status: string }): VNode {
  const [tone, icon] = lookOf(status);
  return (
    <span class={`mark ${tone}`} role="img" aria-label={sentenceCase(status)} title={sentenceCase(status)}>
      <Icon name={icon} />
    </span>
  );
}
