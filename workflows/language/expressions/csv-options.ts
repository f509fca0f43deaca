/** The map of options that `toCSV` and `fromCSV` take. */
import { truncate, isList, ownValue } from '../../../core/json.js';
import { suggest } from '../../../core/suggest.js';
import type { Budget } from './budget.js';
import { ExpressionError } from './errors.js';
import { assertNotMasked } from './masked.js';
import type { Ast } from './parse.js';
import { isMap, mistyped } from './values.js';

export interface CsvOptions {
  readonly columns?: readonly string[];
  readonly header?: boolean;
  readonly delimiter?: string;
  readonly ignoreOtherKeys?: boolean;
  readonly escapeFormulas?: boolean;
  readonly skipLines?: number;
  readonly trim?: boolean;
}

interface Rule {
  readonly wanted: string;
  readonly accepts: (value: unknown) => boolean;
}

const FLAG: Rule = { wanted: 'true or false', accepts: (value) => typeof value === 'boolean' };

const COMMON = {
  columns: {
    wanted: 'a list of names, each given once',
    accepts: (names) =>
      isList(names) &&
      names.length > 0 &&
      names.every((name) => typeof name === 'string') &&
      new Set(names).size === names.length,
  },
  header: FLAG,
  delimiter: {
    // The characters of a secret's mask are not allowed, so that no mask can be split.
    wanted: "one character such as ';' or '\\t', and no letter, digit, quote, colon, bracket or line break",
    accepts: (value) => typeof value === 'string' && /^[^\w"\r\n:[\]]$/u.test(value),
  },
} satisfies Record<string, Rule>;

const RULES: Record<'toCSV' | 'fromCSV', Record<string, Rule>> = {
  toCSV: { ...COMMON, ignoreOtherKeys: FLAG, escapeFormulas: FLAG },
  fromCSV: {
    ...COMMON,
    skipLines: { wanted: 'a number of lines', accepts: (value) => Number.isInteger(value) && Number(value) >= 0 },
    trim: FLAG,
  },
};

type CsvFunction = keyof typeof RULES;

function ruleOf(name: CsvFunction, key: string): Rule {
  const rule = ownValue(RULES[name], key);
  if (rule) return rule;
  throw new ExpressionError(
    `${name}() has no option "${truncate(key, 40)}". ${suggest(key, Object.keys(RULES[name]))}`,
  );
}

const OPTIONS_EXAMPLE = "a map of options such as {'columns': ['id', 'name']}";

export function csvOptions(name: CsvFunction, given: unknown, budget: Budget): CsvOptions {
  if (given === undefined) return {};
  if (!isMap(given)) throw mistyped(OPTIONS_EXAMPLE, given);
  for (const [key, value] of Object.entries(given)) {
    for (const part of isList(value) ? value : [value]) {
      budget.spend(1);
      budget.spendMaskSearch(part);
      assertNotMasked(part);
    }
    const { accepts, wanted } = ruleOf(name, key);
    if (!accepts(value)) throw new ExpressionError(`the option "${key}" of ${name}() must be ${wanted}`);
  }
  return given;
}

/** For validation: refuses options that are written out and that the function does not have. */
export function checkWrittenOptions(name: CsvFunction, [, options]: readonly Ast[]): void {
  if (options?.op === 'list' || options?.op === 'value')
    throw new ExpressionError(`the second value of ${name}() must be ${OPTIONS_EXAMPLE}.`);
  if (options?.op !== 'map') return;
  for (const [key] of options.args) {
    if (key.op === 'value' && typeof key.args === 'string') ruleOf(name, key.args);
    if (key.op === 'id' && Object.hasOwn(RULES[name], key.args))
      throw new ExpressionError(`the key of a map needs quotes. Write '${key.args}'.`);
  }
}
