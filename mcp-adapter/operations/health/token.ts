/** State that travels with the caller, so that any replica can take the next call. It is not secret, and grants nothing. */
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import type { z } from 'zod';

const MAX_BYTES = 100_000;

export function toToken(value: unknown): string {
  return deflateRawSync(JSON.stringify(value)).toString('base64url');
}

/** Undefined for a text that is no such token. */
export function fromToken<Schema extends z.ZodType>(schema: Schema, token: string): z.output<Schema> | undefined {
  try {
    return schema.parse(
      JSON.parse(inflateRawSync(Buffer.from(token, 'base64url'), { maxOutputLength: MAX_BYTES }).toString()),
    );
  } catch {
    return undefined;
  }
}
