/**
 * Every id that is given to Temporal's `patched()`, under the release that brought it. A run that an earlier release
 * began lacks the marker, and replays on the old branch.
 *
 * A run may stay open for years, so age alone retires no patch. Its old branch may go once no earlier release is left in
 * test/compatibility/upgrade/releases.txt. `deprecatePatch()` then takes the place of `patched()`, until every release
 * that called `patched()` has left that list too. An id is never used again.
 */

/** The old branches are for runs of release 4ea85c4. */
const SINCE_E939C64 = {
  /** A call made by `step()` has its step's path in its activity id. */
  namedCalls: 'steptrail.named-calls',
  /** A decision that was accepted is the approval's outcome, even if a cancellation or a timeout follows at once. */
  decisionStands: 'steptrail.decision-stands',
  /** A `forEach` in a retried container matches its items by value. */
  itemsByValue: 'steptrail.items-by-value',
  /** The digests of a long list count towards the size of their workflow task. */
  weighedDigests: 'steptrail.weighed-digests',
  /** `step()` refuses an option that it does not have, which it used to pass over. */
  checkedOptions: 'steptrail.checked-options',
  /** The run sets RETRIED_MEMO_KEY. Describe lists a run's patches, so a reader knows whether to rely on that key. */
  marksRetries: 'steptrail.marks-retries',
  /** A long error body keeps its shape when it is cut. */
  errorBodyShape: 'steptrail.error-body-shape',
  /** When Temporal times an action out, the error gives the timeout's length and the end of the log. */
  timeoutDetails: 'steptrail.timeout-details',
  /** A long whole number in an agent's JSON answer is text, with all its digits. */
  exactAnswers: 'steptrail.exact-answers',
  /** A long whole number in an input, a signal or a result from outside is text, with all its digits. */
  exactPayloads: 'steptrail.exact-payloads',
  /** A call waits while the run has too many activities, or too many children, pending. */
  pendingLimit: 'steptrail.pending-limit',
  /** The lists of a run share one budget of steps under way. */
  laneBudget: 'steptrail.lane-budget',
  /** A call that would overfill history is left to the next run. */
  heldCalls: 'steptrail.held-calls',
  /** Undos are carried across continue-as-new with only the values that they read, and each large value only once. */
  packedUndos: 'steptrail.packed-undos',
  /** A child is given only the flows that it can reach, and the vars that they read. */
  childPlans: 'steptrail.child-plans',
  /** A workflow task leaves room for the results that come in while it runs. */
  roomForResults: 'steptrail.room-for-results',
  /** A step whose output cannot be stored fails with the store's own error. */
  storeErrors: 'steptrail.store-errors',
  /** A run whose state is too large to carry lets the items that have begun end, and tries again. */
  drainsItems: 'steptrail.drains-items',
  /** In an expression, `+` merges two maps. */
  mapMerge: 'steptrail.map-merge',
  /** Bytes can be compared for order. */
  bytesOrder: 'steptrail.bytes-order',
  /** A bytes literal holds its characters as UTF-8. */
  bytesLiteralUtf8: 'steptrail.bytes-literal-utf8',
  /** `string()` fails on bytes that are not UTF-8. */
  bytesToText: 'steptrail.bytes-to-text',
  /** Arithmetic fails where a whole number would lose digits. */
  exactIntegers: 'steptrail.exact-integers',
  /** `fromJSON` keeps the digits of a long whole number that has a point or an exponent. */
  exactFromJson: 'steptrail.exact-from-json',
} as const;

/** The old branches are for runs of the releases up to e939c64. */
const UNRELEASED = {
  /** A schema's `multipleOf` is judged in decimal, and a value that cannot be checked is a mismatch. */
  exactSchemas: 'steptrail.exact-schemas',
  /** A call whose id or name holds half of a surrogate pair fails. It used to be made under another name. */
  wellFormedNames: 'steptrail.well-formed-names',
  /** The rules of `followsCurrentRules()`: the laws of keys, undo and retry, and exact values. */
  effects: 'steptrail.effects',
} as const;

export const PATCHES = { ...SINCE_E939C64, ...UNRELEASED };

/** These mark no version, and so never go. They record a choice that replay could not make again. */
export const RECORDED_CHOICES = {
  /** The run takes a concurrency slot. */
  slots: 'steptrail.slots',
  /** With a hyphen and a count: the run has noticed that it was reset, and asks for its slot again. */
  slotAfterReset: 'steptrail.slot-after-reset',
  /** A TypeScript run that a schedule or Temporal's own tools started is debounced. */
  debounce: 'steptrail.debounces',
  /** The run's first `step()` looked its rate limit up. For a later one, a hyphen and the number of steps before it follow. */
  rateLimits: 'steptrail.rate-limits',
  /** The run sets labels that it was not started with. */
  labels: 'steptrail.labels',
} as const;
