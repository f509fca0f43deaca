/** What a scan did not see, and could hide a fault. */
import { z } from 'zod';
import { truncate } from '../../../core/json.js';

const MAX_NAMES = 5;
const MAX_NAME_LENGTH = 100;

/** With one that `preventsHealthy`, the scan was not whole, and the namespace is not called healthy. */
const REASONS = {
  UNREADABLE: {
    preventsHealthy: true,
    text: 'run(s) or schedule(s), or their task queues, could not be read in time. Call again without cursor.',
  },
  NOT_LISTED: {
    preventsHealthy: true,
    text: "open run(s) are in Temporal's count, and its list did not give them. Call again without cursor.",
  },
  BAD_SETTINGS: {
    preventsHealthy: true,
    text: 'settings file does not load, so `expect` and `ignore` were not applied. The notices say why.',
  },
  JUST_STARTED: {
    preventsHealthy: false,
    text: 'run(s) started, or continued as new, too late for this scan. The next takes them in.',
  },
  HISTORY_NOT_READ: {
    preventsHealthy: false,
    text: 'run(s) were judged by Describe and by the histories of similar runs, which can miss a failing loop, an abandoned wait or a break by a deploy. Give workflowIdentifier to read every history.',
  },
  NOT_REPLAYED: {
    preventsHealthy: false,
    text: 'run(s) were not replayed, since only a few of each type and build are. workflow_diagnose replays any one.',
  },
  NO_WORKER_ANSWERED: {
    preventsHealthy: false,
    text: 'run(s) were not replayed, since no worker answered a query. Call again once one does.',
  },
  ENCRYPTED: {
    preventsHealthy: false,
    text: 'run(s) have payloads that this process cannot decode, which can hide a retry or a wait. Set STEPTRAIL_ENCRYPTION_KEYS or TEMPORAL_CODEC_ENDPOINT.',
  },
  OTHER_NAMESPACE: {
    preventsHealthy: false,
    text: "run(s) wait for a Nexus operation, whose handler may be in another namespace. Check that namespace's health too.",
  },
} as const;

export type UncheckedReason = keyof typeof REASONS;

export const uncheckedSchema = z.object({
  reason: z.enum(Object.keys(REASONS) as UncheckedReason[]),
  count: z.int(),
  workflowNames: z.array(z.string()).max(MAX_NAMES).describe(`Up to ${MAX_NAMES}.`),
});

export type Unchecked = z.infer<typeof uncheckedSchema>;

export const preventsHealthy = ({ reason }: Unchecked): boolean => REASONS[reason].preventsHealthy;

export const uncheckedText = ({ reason, count }: Unchecked): string => `${count} ${REASONS[reason].text}`;

/** One entry for each reason that has a count, the gravest first. */
export function sumUnchecked(parts: readonly Unchecked[]): Unchecked[] {
  return uncheckedSchema.shape.reason.options.flatMap((reason) => {
    const ofReason = parts.filter((part) => part.reason === reason && part.count > 0);
    if (ofReason.length === 0) return [];
    const names = new Set(ofReason.flatMap(({ workflowNames }) => workflowNames));
    return {
      reason,
      count: ofReason.reduce((sum, { count }) => sum + count, 0),
      workflowNames: [...names].slice(0, MAX_NAMES).map((name) => truncate(name, MAX_NAME_LENGTH)),
    };
  });
}
