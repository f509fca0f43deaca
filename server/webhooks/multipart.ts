/** A multipart/form-data body. */
import { MaxPartsExceededError, parseMultipart, type MultipartPart } from '@remix-run/multipart-parser';
import { SteptrailError } from '../../core/errors.js';
import { truncate, messageOf } from '../../core/json.js';
import { parseContentType, textOf, type ContentType } from './content-type.js';

const MAX_PARTS = 1000;

function invalid(reason: string): SteptrailError {
  return new SteptrailError('INVALID_INPUT', `The multipart body cannot be read: ${reason}.`);
}

function fieldOf(part: MultipartPart, bodyCharset: string | undefined): [name: string, value: unknown] {
  const { name, headers, bytes } = part;
  if (name === undefined) throw invalid('a part has no name in its Content-Disposition');
  const what = `The part "${truncate(name, 100)}"`;
  if (!/^(7bit|8bit|binary)$/i.test(headers['content-transfer-encoding'] ?? 'binary'))
    throw new SteptrailError('INVALID_INPUT', `${what} has a Content-Transfer-Encoding. Send its bytes as they are.`);
  if (!part.isFile)
    return [name, textOf(bytes, parseContentType(headers['content-type']).charset ?? bodyCharset, what)];
  const file = {
    filename: part.filename ?? null,
    contentType: headers['content-type'] ?? null,
    size: bytes.length,
    base64: Buffer.from(bytes).toString('base64'),
  };
  return [name, file];
}

/** A field becomes its text, and a file becomes a map. A repeated name becomes a list. */
export function readMultipart(body: Buffer, { boundary, charset }: ContentType): Record<string, unknown> {
  if (!boundary) throw invalid('its Content-Type has no boundary');
  // No signature covers the boundary. If text could come before it, a replay could name one that lies inside a field.
  const [firstLine = ''] = body.toString('latin1', 0, 200).trimStart().split('\n');
  if (![`--${boundary}`, `--${boundary}--`].includes(firstLine.trimEnd()))
    throw invalid('it does not begin with the boundary that its Content-Type names');

  const fields = new Map<string, unknown[]>();
  try {
    for (const part of parseMultipart(body, { boundary, maxParts: MAX_PARTS, maxFileSize: body.length })) {
      const [name, value] = fieldOf(part, charset);
      fields.set(name, [...(fields.get(name) ?? []), value]);
    }
  } catch (error) {
    if (error instanceof MaxPartsExceededError)
      throw new SteptrailError('TOO_LARGE', `The multipart body has more than the limit of ${MAX_PARTS} parts.`);
    throw error instanceof SteptrailError ? error : invalid(messageOf(error));
  }
  return Object.fromEntries([...fields].map(([name, values]) => [name, values.length === 1 ? values[0] : values]));
}
