/**
 * The header in which the console sends the user name that it shows, URL-encoded. A call by another user is refused.
 */
export const SHOWN_NAME_HEADER = 'steptrail-shown-name';

/** What `POST /api/session` tells the console about its user. */
export interface Session {
  readonly name: string;
  readonly namespace: string;
  /** The tools that they may call. */
  readonly tools: readonly string[];
  /** False where no token is needed, or a proxy supplies it. */
  readonly canSignOut: boolean;
  /** The time by Temporal's clock, which may differ from the browser's. */
  readonly now: string;
}
