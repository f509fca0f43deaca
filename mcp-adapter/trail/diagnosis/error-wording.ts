/** Patterns for the faults that older servers and some SDKs report only in the message, with no cause code. */

export const UNKNOWN_TYPE =
  /no such function is exported|unable to find workflow type|unknown workflow type|workflow (class|type) .*(is )?not registered|workflow with the specified name .* was not found/i;
export const UNKNOWN_ACTIVITY = /unable to find activityType|activity (function|type) .*is not registered/i;
/** The SDK's deadlock detector: workflow code did not yield within a few seconds of wall-clock time. */
export const DEADLOCK = /TMPRL1101|potential deadlock detected|script execution timed out/i;
export const NONDETERMINISM = /non-?determinis|TMPRL1100/i;
export const TOO_LARGE = /exceeds? (the )?(size|error) limit|size exceeds limit|too large|larger than max|TMPRL1103/i;
export const PAYLOAD_UNAVAILABLE =
  /TMPRL1105|external storage|offloaded payload|payload is (offloaded|encrypted with)|payload does not open|codec server cannot|unknown payload encoding|unknown encoding: (?:$|[\w-]+\/)|payload encoding is not supported|no PayloadConverter is registered for this encoding/i;
