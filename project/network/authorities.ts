/** Certificate authorities to trust beside Node's own. */
import { X509Certificate } from 'node:crypto';
import { createSecureContext, rootCertificates, type SecureContext } from 'node:tls';
import { LRUCache } from 'lru-cache';
import { SteptrailError } from '../../core/errors.js';
import { messageOf } from '../../core/json.js';
import { decodeText, readLimited } from '../../platform/files.js';
import type { Env } from '../project.js';

const MAX_FILE_BYTES = 5_000_000;
const PEM_CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;
/** How the binary form begins, which Windows exports by default. */
const DER_SEQUENCE = Buffer.from([0x30, 0x82]);

export interface AuthorityFile {
  readonly path: string;
  /** The setting that names it, for messages. */
  readonly setting: string;
}

function blaming<T>({ setting }: AuthorityFile, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw new SteptrailError('INVALID_INPUT', `${setting} cannot be used: ${messageOf(error)}`, { cause: error });
  }
}

/** Node would ignore whatever is not a certificate, and the request would then fail as if no file were given. */
function certificatesIn(path: string, bytes: Buffer): string[] {
  const blocks = bytes.indexOf(DER_SEQUENCE) === 0 ? [bytes] : (decodeText(bytes).match(PEM_CERTIFICATE) ?? []);
  if (blocks.length === 0) throw new Error(`${path} holds no certificate.`);
  return blocks.map((block) => new X509Certificate(block).toString());
}

/** By the files' content, so that an edit needs no restart. Making one parses all of Node's own authorities. */
const contexts = new LRUCache<string, SecureContext>({ max: 100 });

/**
 * A TLS context that trusts Node's authorities, those of NODE_EXTRA_CA_CERTS and those of `own`. Undefined when Node's
 * default is the same.
 */
export function secureContextFor(env: Env, own?: AuthorityFile): SecureContext | undefined {
  const extra = env.NODE_EXTRA_CA_CERTS;
  // Node reads this variable as it starts, which is before .env is read.
  if (!own && (extra === undefined || extra === process.env.NODE_EXTRA_CA_CERTS)) return undefined;
  const files = [extra === undefined ? [] : { path: extra, setting: 'NODE_EXTRA_CA_CERTS' }, own ?? []]
    .flat()
    .map((file) => ({ ...file, bytes: blaming(file, () => readLimited(file.path, MAX_FILE_BYTES)) }));
  const key = files.map(({ bytes }) => bytes.toString('base64')).join();
  const known = contexts.get(key);
  if (known) return known;
  const added = files.flatMap((file) => blaming(file, () => certificatesIn(file.path, file.bytes)));
  const context = createSecureContext({ ca: [...rootCertificates, ...added] });
  contexts.set(key, context);
  return context;
}
