import { sha256 } from '@noble/hashes/sha2.js';
import { bytesToHex, utf8ToBytes } from '@noble/hashes/utils.js';
import type { Question } from './approval.js';
import { canonicalJson } from './json.js';

/** A hash of a value that ignores the order of its keys. Histories store these. */
export function digestOf(value: unknown, bytes = 16): string {
  return bytesToHex(sha256(utf8ToBytes(canonicalJson(value))).subarray(0, bytes));
}

/** Short digests, so that those of the longest allowed list take 340 KB. */
export function itemDigestsOf(list: readonly unknown[]): string[] {
  return list.map((item) => digestOf(item, 8));
}

/** Releases up to e939c64 put the run's id in `execution.url`. Values that differ only in that must compare equal. */
export function withoutRunId(json: string, runId: string): string {
  return json.replaceAll(`/${runId}/timeline`, '');
}

/** A hash of an approval's question, by which a retry checks that the question is unchanged. */
export function questionDigest({ message, approvers, fields }: Question, runId: string): string {
  // Runs store the digest, so it stays as it was for an approval with no fields.
  const form = fields ? [canonicalJson(fields).replaceAll(runId, '')] : [];
  return digestOf([message.replaceAll(runId, ''), approvers?.toSorted(), ...form]);
}

/** What a call's idempotency key ends with, so that no key is ever sent with two inputs. */
export function inputSuffix(action: string, input: unknown): string {
  return `~${digestOf([action, input])}`;
}
