/**
 * Checks values in which expressions are not evaluated, such as `vars` and an input's default. An expression there
 * would stay text.
 */
import type { ValuePath } from '../../../core/action-call.js';
import { truncate, isList, isRecord, mapValues } from '../../../core/json.js';
import { parseExpression, splitTemplate, type Piece } from '../expressions/parse.js';
import { escapeAdvice, foreignTemplateIn } from './check-foreign-template.js';
import type { Problem } from './problems.js';

export interface PlainTextRules {
  /** What to do instead, for the value at a place. */
  readonly advice: (at: ValuePath) => string;
  /** Whether the string at a place is checked elsewhere. */
  readonly isExempt?: (at: ValuePath) => boolean;
  /** Whether `${{ secrets.NAME }}` is filled in at a place. */
  readonly takesSecrets?: (at: ValuePath) => boolean;
}

const NO_NAMES = { locals: [], has: () => false };

/** The text of an escape, which is an expression that is only a string. */
function escapedText(expression: string): string | undefined {
  try {
    const { op, args } = parseExpression(expression);
    return op === 'value' && typeof args === 'string' ? args : undefined;
  } catch {
    return undefined;
  }
}

function piecesOf(text: string): Piece[] | undefined {
  try {
    return splitTemplate(text);
  } catch {
    return undefined;
  }
}

/** The string with its escapes resolved, or the first template in it. */
function readText(text: string, takesSecrets: boolean): string | { readonly written: string } {
  const pieces = piecesOf(text);
  if (!pieces) return { written: '${{' };
  let plain = '';
  for (const piece of pieces) {
    if ('text' in piece) {
      const foreign = foreignTemplateIn(piece.text, NO_NAMES);
      if (foreign) return foreign;
      plain += piece.text;
    } else {
      const written = `\${{ ${piece.expression} }}`;
      const kept = takesSecrets && /^secrets\.\w+$/.test(piece.expression) ? written : escapedText(piece.expression);
      if (kept === undefined) return { written };
      plain += kept;
    }
  }
  return plain;
}

/** Returns a copy of the value with each escape replaced by its text, and a problem for each other template. */
export function readPlainText<Value>(root: Value, rules: PlainTextRules): { value: Value; problems: Problem[] } {
  const problems: Problem[] = [];
  const lead = (written: string): string => `\`${truncate(written, 120)}\` is not evaluated`;

  function read(value: unknown, at: ValuePath): unknown {
    if (isList(value)) return value.map((item, index) => read(item, [...at, index]));
    if (isRecord(value))
      return mapValues(value, (item, key) => {
        const template = key.includes('${{') ? key : foreignTemplateIn(key, NO_NAMES)?.written;
        if (template !== undefined) {
          const message = `${lead(template)} in a key. Where expressions are allowed, compute the whole map, as in \${{ {inputs.name: 1} }}.`;
          problems.push({ at: [...at, key], isKey: true, message });
        }
        return read(item, [...at, key]);
      });
    if (typeof value !== 'string' || !/[{<$]/.test(value) || rules.isExempt?.(at)) return value;
    const text = readText(value, rules.takesSecrets?.(at) ?? false);
    if (typeof text === 'string') return text;
    const { written } = text;
    problems.push({
      at,
      text: written,
      message: `${lead(written)} here. ${rules.advice(at)} ${escapeAdvice(written)}`,
    });
    return value;
  }

  return { value: read(root, []) as Value, problems };
}
