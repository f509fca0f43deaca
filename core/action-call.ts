/** What a workflow sends to an action, beside the action's input. Runs in flight store it. */
import type { DetachedStart } from './detach.js';
import type { RunEnvironment } from './environment.js';
import { isRecord } from './json.js';
import type { Label } from './label.js';

export type ValuePath = readonly (string | number)[];

/** The value of a var that rendered as no text. */
export type Blank = 'null' | 'empty';

/** A part of a string, with its origin. A secret's part holds a placeholder. */
export type Span =
  /** `isLiteral` is set on literal text, and not on the value of a var. */
  | { readonly from: 'definition'; readonly length: number; readonly isLiteral?: true; readonly blank?: Blank }
  | { readonly from: 'data'; readonly length: number }
  | { readonly from: 'secret'; readonly length: number; readonly name: string };

/** A place in the input whose value is not a literal of the definition. Without `spans`, all of it is data. */
export interface InputPlace {
  readonly at: ValuePath;
  readonly spans?: readonly Span[];
}

export interface CallInput {
  readonly value: unknown;
  readonly slots: readonly InputPlace[];
}

export interface CallContext {
  readonly label: Label;
  /** What the idempotency key is derived from. */
  readonly key: string;
  readonly slots: readonly InputPlace[];
  /** On a local call: its start time, which Temporal does not store. */
  readonly startedAt?: number;
  /** The attempt's timeout, where Temporal's is longer so that a command has time to clean up. */
  readonly timeoutMs?: number;
  /** When the earliest timeout of the steps around the call runs out. */
  readonly cancelsAt?: number;
  /** Once it has started, the action is not cancelled. */
  readonly runsToItsEnd?: true;
  /** On the call of a step with `detach`. */
  readonly start?: DetachedStart;
  readonly environment?: RunEnvironment;
}

export function asData(value: unknown): CallInput {
  return { value, slots: [{ at: [] }] };
}

/** The input of a call from TypeScript. Any value in it may be data, but code may name a connection. */
export function fromCode(action: string, value: unknown): CallInput {
  const namesConnection = action === 'http' && isRecord(value) && 'connection' in value;
  return namesConnection ? { value, slots: [{ at: ['connection'] }, { at: [] }] } : asData(value);
}

/** The local activity by which a run asks whether an action declares `readOnly`. */
export const READ_ONLY_ACTIVITY = 'steptrail.read_only';
