import { systemCode } from '../../core/errors.js';

const UNKNOWN_AUTHORITY =
  "The server's certificate is from an authority that the worker does not know, or the server sends an incomplete chain. " +
  "For a company's own authority, give its file as the `ca` of a connection, or as NODE_EXTRA_CA_CERTS in .env.";
const OUT_OF_DATE =
  "The server's certificate is not valid at this time. Have it renewed, or correct the worker's clock.";

/** By OpenSSL's and Node's codes. */
const ADVICE = new Map([
  ['UNABLE_TO_VERIFY_LEAF_SIGNATURE', UNKNOWN_AUTHORITY],
  ['UNABLE_TO_GET_ISSUER_CERT', UNKNOWN_AUTHORITY],
  ['UNABLE_TO_GET_ISSUER_CERT_LOCALLY', UNKNOWN_AUTHORITY],
  ['SELF_SIGNED_CERT_IN_CHAIN', UNKNOWN_AUTHORITY],
  ['DEPTH_ZERO_SELF_SIGNED_CERT', UNKNOWN_AUTHORITY],
  ['CERT_SIGNATURE_FAILURE', UNKNOWN_AUTHORITY],
  ['CERT_UNTRUSTED', UNKNOWN_AUTHORITY],
  ['CERT_HAS_EXPIRED', OUT_OF_DATE],
  ['CERT_NOT_YET_VALID', OUT_OF_DATE],
  ['ERR_TLS_CERT_ALTNAME_INVALID', "The server's certificate is for another name. Use a host that it lists."],
]);

/** Libraries wrap the socket's error in their own. The limit guards against a cycle of causes. */
const MAX_CAUSES = 5;

/** Advice for an error that is a rejected certificate, which a retry would not fix. */
export function certificateAdvice(error: unknown): string | undefined {
  for (let level = 0, cause = error; level < MAX_CAUSES && cause instanceof Error; level++, cause = cause.cause) {
    const advice = ADVICE.get(systemCode(cause) ?? '');
    if (advice !== undefined) return advice;
  }
  return undefined;
}
