import { csvLibraries } from '#csv-libraries';
import { truncate, isList, ownValue } from '../../../core/json.js';
import type { Budget } from './budget.js';
import { csvOptions, type CsvOptions } from './csv-options.js';
import { ExpressionError } from './errors.js';
import { assertKeysNotMasked } from './masked.js';
import { asList, isMap, keysOf, mistyped, toJson, toText } from './values.js';

/** Costs, in evaluator operations that take as long. */
const COST = { perCall: 100, perCell: 4, perCharacter: 1 / 4 };

/** Some spreadsheets also treat the full-width signs as a formula, and some drop spaces or control characters first. */
const FORMULA = /^[\s\p{Cc}]*[=+\-@＝＋－＠]/u;
const NEGATIVE_NUMBER = /^-\d[\d.,]*(e[+-]?\d+)?$/i;

/** The library's own escaping would also put an apostrophe before the text `-5`, as `fromCSV` gives it. */
function escapeFormula(text: string): string {
  return FORMULA.test(text) && !NEGATIVE_NUMBER.test(text) ? `'${text}` : text;
}

/** Readers guess the delimiter and trim cells, so a cell that either could change is put in quotes. */
const NEEDS_QUOTES = /[,;\t|]|^\s|\s$/;

type Row = Readonly<Record<string, unknown>>;

function asMaps(rows: readonly unknown[]): Row[] {
  return rows.map((row, index) => {
    if (!isMap(row)) throw mistyped(`a map or a list as each row of toCSV(), all of one kind (row ${index + 1})`, row);
    return row;
  });
}

function columnsOf(rows: readonly Row[], options: CsvOptions, budget: Budget): readonly string[] {
  if (!options.columns) {
    if (options.header === false)
      throw new ExpressionError("toCSV() with no header needs 'columns', so that every page of rows has the same ones");
    return [...new Set(rows.flatMap((row) => keysOf(row, budget)))];
  }
  const known = new Set(options.columns);
  for (const [index, row] of rows.entries()) {
    const other = keysOf(row, budget).find((key) => !known.has(key));
    if (other === undefined) continue;
    assertKeysNotMasked(row);
    if (!options.ignoreOtherKeys)
      throw new ExpressionError(
        `row ${index + 1} has the key "${truncate(other, 80)}", which is not in 'columns'. Add it there, or set 'ignoreOtherKeys': true to leave it out`,
      );
  }
  return options.columns;
}

interface Table {
  readonly columns: readonly string[];
  readonly rows: readonly (readonly unknown[])[];
}

function tableOfMaps(maps: readonly Row[], options: CsvOptions, budget: Budget): Table {
  const columns = columnsOf(maps, options, budget);
  budget.spend(COST.perCell * columns.length * maps.length);
  return { columns, rows: maps.map((row) => columns.map((column) => ownValue(row, column))) };
}

function tableOfLists(rows: Table['rows'], { columns }: CsvOptions, budget: Budget): Table {
  const width = (columns ?? rows[0] ?? []).length;
  const uneven = rows.findIndex((row) => row.length !== width);
  if (uneven !== -1)
    throw new ExpressionError(`row ${uneven + 1} has ${rows[uneven]?.length ?? 0} values, for ${width} columns`);
  budget.spend(COST.perCell * width * rows.length);
  return { columns: columns ?? [], rows };
}

export function toCsv([givenRows, givenOptions]: readonly unknown[], budget: Budget): string {
  const given = asList(givenRows);
  const options = csvOptions('toCSV', givenOptions, budget);
  const { header = true, delimiter = ',', escapeFormulas = true } = options;
  budget.spend(COST.perCall + given.length);
  const { columns, rows } = given.every(isList)
    ? tableOfLists(given, options, budget)
    : tableOfMaps(asMaps(given), options, budget);

  function cellOf(value: unknown): string {
    const text = toText(toJson(value, budget));
    budget.spend(COST.perCharacter * text.length);
    return escapeFormulas ? escapeFormula(text) : text;
  }

  const records = (header && columns.length > 0 ? [columns, ...rows] : rows).map((row) => row.map(cellOf));
  // In a single column, an empty cell without quotes would be a blank line, which readers skip.
  const quotesEmpty = records[0]?.length === 1;
  return csvLibraries().stringify(records, { delimiter, quoted_match: NEEDS_QUOTES, quoted_empty: quotesEmpty });
}
