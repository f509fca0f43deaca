/** What a Content-Type says of a body, or of one of its parts. */
import { MIMEType } from 'node:util';
import { getBOMEncoding, normalizeEncoding, TextDecoder } from '@exodus/bytes/encoding.js';
import { SteptrailError } from '../../core/errors.js';
import { decodeText } from '../../platform/files.js';

export interface ContentType {
  /** Such as `application/json`, in lower case. Empty when the header is missing or malformed. */
  readonly essence: string;
  readonly boundary?: string;
  /** By its name in the Encoding Standard. Undefined for a name that the standard does not have. */
  readonly charset?: string;
}

/** The standard reads these as windows-1252, which would garble the UTF-8 that such a sender may let through. */
const ASCII = /^\s*((us-)?ascii|ansi_x3\.4-1968)\s*$/i;

export function parseContentType(header = ''): ContentType {
  try {
    const { essence, params } = new MIMEType(header);
    const label = params.get('charset') ?? '';
    const charset = ASCII.test(label) ? 'utf-8' : (normalizeEncoding(label) ?? undefined);
    return { essence, charset, boundary: params.get('boundary') ?? undefined };
  } catch {
    return { essence: '' };
  }
}

/** Whether a charset is other than UTF-8 and UTF-16. */
export function isLegacyCharset(charset: string | undefined): charset is string {
  return charset !== undefined && !charset.startsWith('utf-');
}

/** A byte order mark overrides `charset`. Invalid bytes are refused, and never replaced. */
export function textOf(bytes: Uint8Array, charset: string | undefined, what: string): string {
  const encoding = getBOMEncoding(bytes) ?? charset;
  try {
    // Node 20's own TextDecoder misreads some legacy charsets.
    return isLegacyCharset(encoding) ? new TextDecoder(encoding, { fatal: true }).decode(bytes) : decodeText(bytes);
  } catch {
    throw new SteptrailError(
      'INVALID_INPUT',
      `${what} is not ${(encoding ?? 'utf-8').toUpperCase()} text. Send it uncompressed, and name its charset in its Content-Type.`,
    );
  }
}
