/**
 * The words that say how something went wrong. In "customer alice not found", nothing marks "alice" as a name, so a cause
 * is made of the words that are known to matter, and the rest is left to its variants. Words of one line count as the same.
 *
 * A change here changes causes, which `ignore` and open alerts name.
 */
const SYNONYMS = [
  // Networks
  'refused econnrefused',
  'reset econnreset epipe pipe hang disconnected eof',
  'timeout timeouts timed deadline etimedout',
  'unreachable ehostunreach enetunreach',
  'enotfound getaddrinfo dns resolve',
  'certificate tls ssl handshake',
  'unavailable maintenance offline',
  'overloaded busy',
  'closed shutdown',
  'cancelled canceled aborted interrupted',
  // Access
  'denied forbidden permission permissions authorized allowed permitted eacces eperm',
  'unauthorized unauthenticated authentication',
  'expired',
  'revoked suspended disabled deactivated inactive',
  'blocked banned',
  'signature',
  // Limits
  'throttled throttling rate',
  'quota',
  'exhausted',
  'insufficient',
  'large larger overflow',
  'memory heap enomem',
  'space enospc',
  'emfile',
  // Data
  'found exist such',
  'enoent',
  'exists duplicate unique eexist',
  'missing required',
  'invalid illegal malformed validation',
  'unknown unrecognized unsupported',
  'unimplemented implemented',
  'unexpected',
  'mismatch',
  'empty',
  'null nil undefined',
  'parse syntax decode unmarshal deserialize',
  'range bounds',
  'division divide',
  'corrupt corrupted checksum',
  // Databases
  'deadlock',
  'lock locked',
  'conflict serialize concurrent',
  'precondition conditional',
  'foreign',
  'column',
  'relation',
  'bucket',
  'readonly',
  'transaction',
  // Decisions
  'declined',
  'rejected',
  'fraud fraudulent',
  'stock',
  // Programs
  'panic',
  'killed',
  'recursion',
  'assertion',
  'function callable',
  'iterable subscriptable',
  'attribute',
  'module import',
];

/** For each word, the first of its line. */
export const FAILURE_WORDS: ReadonlyMap<string, string> = new Map(
  SYNONYMS.flatMap((line) => line.split(' ').map((word, _, [first = word]) => [word, first] as const)),
);

/** These are never names either. They tell sentences apart that have none of the words above. */
export const GRAMMAR_WORDS: ReadonlySet<string> = new Set(
  'no not cannot must too already still only never without due over under'.split(' '),
);

/** What applications' own errors are about. "Customer alice not found" and "Product lamp not found" are two causes. */
export const SUBJECT_WORDS: ReadonlySet<string> = new Set(
  [
    'customer user account tenant employee merchant supplier recipient',
    'order cart product sku item price coupon discount inventory warehouse shipment address booking reservation',
    'payment card invoice refund transfer balance ledger tax currency amount subscription plan contract policy claim',
    'file document image report template email phone ticket job project repository',
    'token session password license config configuration schema database table queue topic model',
  ].flatMap((line) => line.split(' ')),
);

/** With the subjects, these are the nouns in which the names of fields and settings usually end. */
export const FIELD_WORDS: ReadonlySet<string> = new Set(
  [
    'id uuid key code number name title label description type kind category status state version tag ref',
    'region country city zip postcode street locale language timezone zone url uri host port path endpoint',
    'date time timestamp at total count quantity rate size weight unit value limit',
    'data result body payload content message error header metadata option setting secret role owner method source',
  ].flatMap((line) => line.split(' ')),
);
