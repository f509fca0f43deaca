import type { SearchAttributePair } from '@temporalio/common';
import type { RunMemo } from './names.js';

/** One start request, with everything needed to run it. */
export interface Start {
  /** The same for each repeat of one request. */
  readonly id: string;
  readonly at: number;
  readonly args: readonly unknown[];
  readonly memo: RunMemo;
  readonly attributes: readonly SearchAttributePair[];
  /** Forwarded by a run that a schedule or Temporal's own tools started, which may have waited long for a worker. */
  readonly isHandedOver?: true;
}

/**
 * Whether a forwarded start is older than the last one received. Other starts count in order of arrival, since
 * replicas' clocks differ.
 */
export function isOutOfOrder({ isHandedOver, at = 0 }: Partial<Start>, lastAt: number): boolean {
  return isHandedOver === true && at < lastAt;
}
