import type { SearchAttributePair } from '@temporalio/common';
import type { RunMemo } from './names.js';

/** One start, with all that a run of it would have been given. */
export interface Start {
  /** The same for each repeat of one request. */
  readonly id: string;
  readonly at: number;
  readonly args: readonly unknown[];
  readonly memo: RunMemo;
  readonly attributes: readonly SearchAttributePair[];
  /** It comes from a run that a schedule or Temporal's own tools started, which may have waited long for a worker. */
  readonly isHandedOver?: true;
}

/** Whether a start arrives after one that was made later. Other starts count as they arrive, since replicas' clocks differ. */
export function isOutOfOrder({ isHandedOver, at = 0 }: Partial<Start>, lastAt: number): boolean {
  return isHandedOver === true && at < lastAt;
}
