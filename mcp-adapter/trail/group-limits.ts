/** How much of a group a reply shows, and in which order. A browser can load this file. */

export const MAX_EXAMPLES = 10;
export const MAX_VARIANTS = 5;
export const MAX_BUILDS = 5;
export const MAX_VALUES = 20;

/** The ending that marks a notice of one call which must be kept when the pages of a scan are joined. */
export const LEFT_OUT = 'are left out. Narrow by workflowIdentifier.';

interface Ranked {
  readonly count: number;
  readonly firstSeen: string;
}

export const largestFirst = (a: Ranked, b: Ranked): number =>
  b.count - a.count || a.firstSeen.localeCompare(b.firstSeen);
