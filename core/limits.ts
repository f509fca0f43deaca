/** The table in docs/reference/limits.md is generated from these. */
export const LIMITS = {
  definitionBytes: 512 * 1024,
  steps: 1000,
  stepLevels: 20,
  /** The nesting depth of a value. Deeper values overflow the stack of code that walks them. */
  valueLevels: 100,
  items: 20_000,
  concurrency: 500,
  /** How many steps the `forEach` lists of one run may have in progress, beyond one item of each list. */
  stepsAtOnce: 1000,
  /**
   * Pending activities, and separately children. Temporal allows 2,000, and a TypeScript flow may have some of its own.
   */
  pending: 1500,
  turns: 1000,
  /** The size of an approval's fields with their defaults, and separately of its values. */
  approvalBytes: 100_000,
  valueBytes: 1_500_000,
  offloadedValueBytes: 64_000_000,
  /** The files of one HTTP request. It is held in memory, so that a redirect can send it again. */
  attachedBytes: 256_000_000,
  /** One message on MCP's stdio. JSON's escapes can make the largest value three times as long. */
  mcpMessageBytes: 200_000_000,
  /** Temporal fails a workflow task for ever when the arguments of one command pass 2 MiB in sum. */
  argumentBytes: 2_000_000,
  /** Temporal terminates a run whose commands in one workflow task pass 4 MiB. */
  taskBytes: 3_000_000,
  /** The same 4 MiB must also hold the results and signals that came during the task, which may be 2 MiB. */
  taskBytesBesideResults: 2_000_000,
  /** Results may fill a history this far. The rest of Temporal's 50 MiB is for failures, undos and other workers. */
  historyBytesForResults: 38_000_000,
  /** Results this small always fit in the rest, even if every pending call returns one. */
  smallResultBytes: 4000,
  expressionOperations: 5_000_000,
  /** For one check of a value against a JSON Schema. A larger value gets more, so a plain schema never runs out. */
  schemaOperations: 20_000_000,
  schemaOperationsPerByte: 10,
} as const;

/** The local activity by which a child asks whether its parent's history has room for its result. */
export const HISTORY_ROOM_ACTIVITY = 'steptrail.history_room';

export function valueLimit(offloading: boolean): number {
  return offloading ? LIMITS.offloadedValueBytes : LIMITS.valueBytes;
}

export function formatBytes(bytes: number): string {
  if (bytes < 1000) return `${bytes} B`;
  return bytes < 1e6 ? `${Number((bytes / 1e3).toFixed(1))} KB` : `${Number((bytes / 1e6).toFixed(2))} MB`;
}

export function tooLargeMessage(what: string, bytes: number, limit: number): string {
  const advice = limit < LIMITS.offloadedValueBytes ? ', or turn on offloading (STEPTRAIL_PAYLOAD_STORE)' : '';
  return `${what} is ${formatBytes(bytes)}, over the limit of ${formatBytes(limit)}. Pass a file path or a URL instead${advice}.`;
}
