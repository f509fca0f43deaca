import { sha256 } from '@noble/hashes/sha2.js';
import { bytesToHex, utf8ToBytes } from '@noble/hashes/utils.js';
import type { Question } from './approval.js';
import { canonicalJson } from './json.js';

/** Stands for what a person is asked. The workflow and the tools each work it out, so it must never change. */
export function questionIdOf({ message, approvers, fields }: Question): string {
  const text = canonicalJson([message, approvers ?? null, fields ?? null]);
  // The letter keeps a client from reading an id of digits as a number.
  return `q${bytesToHex(sha256(utf8ToBytes(text)).subarray(0, 10))}`;
}
