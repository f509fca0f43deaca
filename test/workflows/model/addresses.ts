/**
 * A step's address is its path from the root, through children, as in `s1[0]/s2/s3`. An item of a list that can change
 * goes by its value, a letter, since only Steptrail knows which index it has given that.
 */
import { allSteps, type Flow, type Step } from './flow.js';

const idOf = (segment: string) => segment.replace(/\[.*/, '');

export const isExact = (at: string) => !/\[[a-z]\]/.test(at);
export const isWithin = (at: string, holder: string) =>
  `${at}/`.startsWith(`${holder}/`) || at.startsWith(`${holder}[`);

/** Whether a path of Steptrail's may be that of this address or, with `orHolder`, that of something around it. */
export function mayName(path: string, at: string, orHolder = false): boolean {
  const tokens = (text: string) => text.match(/\w+/g)!;
  const [named, own] = [tokens(path.replace(/\/recover$/, '')), tokens(at)];
  const agrees = named.every((token, i) => token === own[i] || (/^\d+$/.test(token) && /^[a-z]$/.test(own[i] ?? '')));
  return agrees && (orHolder || named.length === own.length);
}

/** The steps that lead to an address, each with its own. The last is the one at it. */
export function stepsAlong(flow: Flow, at: string): (Step & { at: string })[] {
  const segments = at.split('/');
  return segments.map((segment, depth) => ({
    ...allSteps(flow.steps).find(({ id }) => id === idOf(segment))!,
    at: [...segments.slice(0, depth), idOf(segment)].join('/'),
  }));
}

export const stepAt = (flow: Flow, at: string) => stepsAlong(flow, at).at(-1)!;
export const holdersOf = (flow: Flow, at: string) => stepsAlong(flow, at).slice(0, -1);
/** The innermost child that holds an address. */
export const childAround = (flow: Flow, at: string) => holdersOf(flow, at).findLast(({ kind }) => kind === 'child');

/** Whether one step ends before another begins, because a sequence has them in that order. */
export function precedes(flow: Flow, first: string, second: string): boolean {
  const [a, b] = [first.split('/'), second.split('/')];
  const depth = a.findIndex((segment, i) => segment !== b[i]);
  if (depth === -1 || depth >= b.length || stepsAlong(flow, first)[depth - 1]?.kind === 'parallel') return false;
  return Number(idOf(a[depth]).slice(1)) < Number(idOf(b[depth]).slice(1));
}
