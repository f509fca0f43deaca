/** The order that `onFull: latest` keeps. */
import { beganLater, type Claim } from '../../core/slots.js';

export type Rival = Pick<Claim, 'workflowId' | 'began' | 'arrivedAt'>;

/** The newest of `rivals` that supersedes a waiter with `onFull: latest`. */
export function supersederOf({ began, acceptedAt = 0 }: Claim, rivals: readonly Rival[]): Rival | undefined {
  if (!began) return undefined;
  let newest: Rival | undefined;
  for (const rival of rivals)
    if (rival.began && rival.arrivedAt > acceptedAt && beganLater(rival.began, newest?.began ?? began)) newest = rival;
  return newest;
}
