import type { Question } from './approval.js';
import { digestOf } from './digest.js';

/** Stands for what a person is asked. The workflow and the tools each work it out, so it must never change. */
export function questionIdOf({ message, approvers, fields }: Question): string {
  // The letter keeps a client from reading an id of digits as a number.
  return `q${digestOf([message, approvers ?? null, fields ?? null], 10)}`;
}
