import type { Question } from './approval.js';
import { digestOf } from './digest.js';

/** The id of an approval's question. The workflow and the tools each compute it, so the formula must never change. */
export function questionIdOf({ message, approvers, fields }: Question): string {
  // The letter keeps a client from reading an id of digits as a number.
  return `q${digestOf([message, approvers ?? null, fields ?? null], 10)}`;
}
