/** A `groupId` holds all that a batch or a list needs to find a group's executions again. */
import { z } from 'zod';
import { SteptrailError } from '../../../core/errors.js';
import { truncate } from '../../../core/json.js';
import { MAX_VARIANTS } from '../../trail/group-limits.js';
import { fitsPattern, MAX_WORDS } from './patterns.js';
import { fromToken } from './token.js';

const time = z.int().min(0).max(8e15);
const patternSchema = z.object({ skip: z.array(z.int().min(0).max(MAX_WORDS)).max(MAX_WORDS), hash: z.string() });

const groupKey = z.object({
  namespace: z.string(),
  cause: z.string(),
  state: z.enum(['open', 'closed']),
  /** It has members in the other state too, as when undos failed in open runs and in closed ones. */
  isMixed: z.boolean().optional(),
  isWarning: z.boolean().optional(),
  /** Its members may be asleep, and show the fault only when a worker replays them. */
  needsReplay: z.boolean().optional(),
  /** Of the listed runs, where they have only one. */
  type: z.string().optional(),
  /** Set when the group was found under one workflow, whose children it then takes in. */
  viaParents: z.boolean().optional(),
  since: time.optional(),
  /** The group's last failure. Whatever fails later has been tried again, or is new. */
  asOf: time,
  /** Only the members that have one of these errors. */
  variants: z.array(patternSchema).max(MAX_VARIANTS).optional(),
});

export type GroupKey = z.infer<typeof groupKey>;

export function readGroupId(groupId: string, namespace: string): GroupKey {
  const key = fromToken(groupKey, groupId);
  if (key?.namespace === namespace) return key;
  throw new SteptrailError(
    'INVALID_INPUT',
    key
      ? `That group is of the namespace "${truncate(key.namespace, 200)}", and this is "${namespace}", so nothing was changed. Give a groupId from this one's workflow_health.`
      : 'That is no groupId, so nothing was changed. Give one from workflow_health, whole.',
  );
}

export function isInGroup({ cause, variants }: GroupKey, itsCause: string, error = ''): boolean {
  return cause === itsCause && (variants?.some((pattern) => fitsPattern(error, pattern)) ?? true);
}
