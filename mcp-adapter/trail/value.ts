import { truncate, jsonBytes, parseJson } from '../../core/json.js';

export interface RawPayload {
  readonly metadata?: Readonly<Record<string, Uint8Array>> | null;
  readonly data?: Uint8Array | null;
}

type Content =
  /** With `wholeBytes`, the payload is only the start of one that large. */
  | { readonly kind: 'payload'; readonly payload: RawPayload; readonly wholeBytes?: number }
  | { readonly kind: 'decoded'; readonly value: unknown }
  | { readonly kind: 'offloaded'; readonly reference: RawPayload; readonly bytes: number };

const PLAIN_ENCODINGS = ['json/plain', 'json/protobuf', 'binary/null', 'binary/plain', 'binary/protobuf'];

const ENCODER = new TextEncoder();
const UTF8 = new TextDecoder('utf-8', { ignoreBOM: true });

function text(bytes: Uint8Array | null | undefined, end?: number): string {
  // protobufjs gives an absent field of bytes as a plain empty array, which TextDecoder refuses.
  return bytes?.length ? UTF8.decode(end === undefined ? bytes : bytes.subarray(0, end)) : '';
}

function encodingOf(payload: RawPayload): string {
  return text(payload.metadata?.encoding) || 'unknown';
}

/** Whether a payload is readable, or unreadable, with no codec's help. */
export function isPlain(payload: RawPayload): boolean {
  return PLAIN_ENCODINGS.includes(encodingOf(payload));
}

export function truncatedStub(bytes: number, preview: string): unknown {
  return { $truncated: true, bytes, preview };
}

/** One payload of a history. It is parsed only when read, and reading never fails. */
export class PayloadValue {
  #jsonBytes: number | undefined;

  constructor(readonly content: Content) {}

  static of(value: unknown): PayloadValue {
    return new PayloadValue({ kind: 'decoded', value });
  }

  get bytes(): number {
    const { content } = this;
    if (content.kind === 'decoded') return (this.#jsonBytes ??= jsonBytes(content.value));
    return content.kind === 'offloaded' ? content.bytes : (content.wholeBytes ?? content.payload.data?.length ?? 0);
  }

  get isOffloaded(): boolean {
    return this.content.kind === 'offloaded';
  }

  /** Whether it is not JSON, and so has no preview. */
  get isOpaque(): boolean {
    return this.content.kind === 'payload' && !encodingOf(this.content.payload).startsWith('json/');
  }

  /** Whether it is behind a codec that this process lacks. */
  get isEncrypted(): boolean {
    return this.content.kind === 'payload' && !isPlain(this.content.payload);
  }

  read(): unknown {
    const { content } = this;
    if (content.kind === 'decoded') return content.value ?? null;
    if (content.kind === 'offloaded') return truncatedStub(content.bytes, '');
    const encoding = encodingOf(content.payload);
    if (encoding === 'binary/null') return null;
    if (content.wholeBytes !== undefined && !this.isOpaque)
      return truncatedStub(this.bytes, text(content.payload.data));
    if (encoding === 'json/plain' || encoding === 'json/protobuf') {
      try {
        return parseJson(text(content.payload.data));
      } catch {
        // It is reported as encoded, like any other that cannot be read.
      }
    }
    return { $encoded: truncate(encoding, 100), bytes: this.bytes };
  }

  /** Empty for one that is offloaded, or is not JSON. */
  get json(): string {
    const { content } = this;
    if (content.kind === 'decoded') return JSON.stringify(content.value ?? null);
    return content.kind === 'offloaded' || this.isOpaque ? '' : text(content.payload.data);
  }

  /** The start of its JSON, without parsing the rest. */
  preview(bytes: number): string {
    const { content } = this;
    if (content.kind === 'offloaded') return '';
    // One character more than fits, so that the cut is marked and splits none.
    const isJson = content.kind === 'payload' && !this.isOpaque;
    return truncate(
      isJson ? text(content.payload.data, bytes + 4) : JSON.stringify(this.read()).slice(0, bytes + 4),
      bytes,
    );
  }

  /** A copy to keep for long: of at most `bytes`, and without the page of history that a payload points into. */
  head(bytes: number): PayloadValue {
    const { content } = this;
    const wholeBytes = this.bytes > bytes ? this.bytes : undefined;
    if (content.kind === 'offloaded' || (content.kind === 'decoded' && wholeBytes === undefined)) return this;
    const [encoding, data] =
      content.kind === 'payload'
        ? [encodingOf(content.payload), content.payload.data]
        : ['json/plain', ENCODER.encode(JSON.stringify(content.value))];
    const payload = {
      metadata: { encoding: ENCODER.encode(encoding) },
      data: Uint8Array.from(data?.slice(0, bytes) ?? []),
    };
    return new PayloadValue({ kind: 'payload', payload, wholeBytes });
  }

  /** False when its JSON holds none of these texts. Cheaper than parsing it. */
  mayContain(...texts: string[]): boolean {
    const { content } = this;
    if (content.kind !== 'payload') return content.kind === 'decoded';
    const json = text(content.payload.data);
    return texts.some((wanted) => json.includes(wanted));
  }
}

/** A call's arguments or results: null for none, the value for one, a list for several. */
export function readValues(values: readonly PayloadValue[] | undefined): unknown {
  return values && values.length > 1 ? values.map((value) => value.read()) : (values?.[0]?.read() ?? null);
}

export function bytesOf(values: readonly PayloadValue[] | undefined): number {
  return values?.reduce((sum, value) => sum + value.bytes, 0) ?? 0;
}
