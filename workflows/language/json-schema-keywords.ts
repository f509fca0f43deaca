/** Changes Ajv's keywords so that a check is exact, cannot throw on any JSON, and does a bounded amount of work. */
import { _, type Ajv, type CodeKeywordDefinition, type KeywordCxt } from 'ajv';
import formats from 'ajv-formats';
import { canonicalJson } from '../../core/json.js';

/** Alternatives collect errors as they are tried, and each takes memory. */
const MAX_ERRORS = 1_000_000;

export class OverBudget extends Error {}

function sizeOf(value: unknown): number {
  if (typeof value === 'string' || Array.isArray(value)) return value.length;
  return typeof value === 'object' && value !== null ? Object.keys(value).length : 0;
}

/** A number as it is written: 19.99 is 1999 and -2. */
function decimalOf(value: number): { digits: bigint; exponent: number } {
  const [mantissa = '', exponent = ''] = value.toExponential().split('e');
  const [whole = '', fraction = ''] = mantissa.split('.');
  return { digits: BigInt(whole + fraction), exponent: Number(exponent) - fraction.length };
}

function isDecimalMultiple(value: number, divisor: number): boolean {
  if (!Number.isFinite(value)) return false;
  const [a, b] = [decimalOf(value), decimalOf(divisor)];
  const least = Math.min(a.exponent, b.exponent);
  return (a.digits * 10n ** BigInt(a.exponent - least)) % (b.digits * 10n ** BigInt(b.exponent - least)) === 0n;
}

/** One check of one value. The code that Ajv generates has it as `this`. */
export class SchemaCheck {
  readonly #texts = new WeakMap<object, string>();

  /**
   * @param isPatched Called only where binary division gives the wrong answer, which a replaying run must get again.
   */
  constructor(
    private budget: number,
    private readonly isPatched: () => boolean,
  ) {}

  spend(operations: number, data: unknown, errors: number): void {
    this.budget -= operations + sizeOf(data);
    if (this.budget < 0 || errors > MAX_ERRORS) throw new OverBudget();
  }

  isMultiple(value: number, divisor: number): boolean {
    if (divisor === 0) return false;
    const inDecimal = isDecimalMultiple(value, divisor);
    const inBinary = value / divisor === parseInt(String(value / divisor));
    return inDecimal === inBinary || this.isPatched() ? inDecimal : inBinary;
  }

  /** Equal values have equal text. Ajv's own comparison throws on a map with the key `toString` or `valueOf`. */
  textOf(value: unknown): string | undefined {
    if (typeof value !== 'object' || value === null) return JSON.stringify(value);
    const text = this.#texts.get(value) ?? canonicalJson(value);
    this.#texts.set(value, text);
    return text;
  }

  /** The indexes of two equal items. Ajv would compare every pair. */
  duplicateIn(items: readonly unknown[]): [number, number] | undefined {
    const seen = new Map<string | undefined, number>();
    for (const [index, item] of items.entries()) {
      const text = this.textOf(item);
      const earlier = seen.get(text);
      if (earlier !== undefined) return [earlier, index];
      seen.set(text, index);
    }
    return undefined;
  }
}

function failUnlessAmong(context: KeywordCxt, allowed: readonly unknown[]): void {
  if (allowed.length === 0) throw new Error('enum must have at least one value');
  const texts = context.gen.scopeValue('obj', { ref: new Set(allowed.map(canonicalJson)) });
  context.pass(_`${texts}.has(this.textOf(${context.data}))`);
}

const REPLACEMENTS: Readonly<Record<string, CodeKeywordDefinition['code']>> = {
  multipleOf(context) {
    context.pass(_`this.isMultiple(${context.data}, ${context.schemaCode})`);
  },
  uniqueItems(context) {
    if (context.schema !== true) return;
    const pair = context.gen.const('pair', _`this.duplicateIn(${context.data})`);
    context.setParams({ j: _`${pair}[0]`, i: _`${pair}[1]` });
    context.fail(pair);
  },
  enum(context) {
    failUnlessAmong(context, context.schema as unknown[]);
  },
  const(context) {
    failUnlessAmong(context, [context.schema]);
  },
};

/** A keyword costs the size of its own value and, if it is for one type of data such as lists, the size of that data. */
function charge({ gen, keyword, schema, data, def }: KeywordCxt): void {
  // `errors` is the generated code's count. A failed reference copies all the errors so far.
  const own = /^\$\w*ref$/i.test(keyword) ? _`1 + errors / 16` : 1 + (keyword === 'enum' ? 0 : sizeOf(schema));
  gen.code(_`this.spend(${own}, ${def.type.length > 0 ? data : null}, errors)`);
}

/** The library's pattern reads the user and the path again for each `:` and `@`. Neither can hold a space. */
const URL_PATTERN = new RegExp((formats.default.get('url') as RegExp).source.replace('(?::\\S*)?@', '@'), 'iu');

/** The validators of such an Ajv, which needs the option `passContext`, must be called on a `SchemaCheck`. */
export function useBoundedKeywords(ajv: Pick<Ajv, 'RULES' | 'getKeyword' | 'addFormat'>): void {
  ajv.addFormat('url', (text) => !/\s/.test(text) && URL_PATTERN.test(text));
  for (const keyword of Object.keys(ajv.RULES.all)) {
    const definition = ajv.getKeyword(keyword);
    if (typeof definition !== 'object' || !('code' in definition)) continue;
    const check = REPLACEMENTS[keyword] ?? definition.code;
    // Each Ajv has its own copy of a definition. Changing it in place keeps its messages and its order.
    definition.code = (context, ruleType) => {
      charge(context);
      check(context, ruleType);
    };
  }
}
