import { workflowInfo } from '@temporalio/workflow';
import { shortenId } from '../../core/ids.js';
import { ownValue } from '../../core/json.js';
import { followsCurrentRules } from '../current-rules.js';
import type { InterpreterState } from '../run-state.js';

/**
 * The id of the child that the step at `path` starts. Earlier releases did not shorten it. A child's steps may have
 * sent its id, so a child that had a long one keeps it, and so do those of a run that such a release began.
 */
export function childIdOf({ resume, keysCoverInput }: InterpreterState, path: string): string {
  const id = `${workflowInfo().workflowId}/${path}`;
  // A retry of such a run does shorten, since a child that could not start may be why it is retried.
  const wasBegunEarlier = !followsCurrentRules() || (!keysCoverInput && !resume);
  return wasBegunEarlier || ownValue(resume?.children, path)?.hasLongId ? id : shortenId(id);
}
