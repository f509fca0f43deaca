/** Reads CSV into rows of text. Whatever could be read in two ways is an error that gives the line and the fix. */
import { csvLibraries } from '#csv-libraries';
import type { CsvError } from 'csv-parse/browser/esm/sync';
import { truncate, ownValue, textBytes } from '../../../core/json.js';
import type { Budget } from './budget.js';
import { csvOptions, type CsvOptions } from './csv-options.js';
import { BudgetExceeded, ExpressionError } from './errors.js';
import { assertNotMasked } from './masked.js';
import { asString } from './values.js';

/** Costs, in evaluator operations that take as long. The parser builds an error for each row of another width. */
const COST = { perParse: 2000, perByte: 1, perRow: 8, perCell: 2, perUnevenRow: 200 };

const USUAL_DELIMITERS = [',', ';', '\t', '|'];
/** A first line by which a file tells Excel its delimiter. */
const DELIMITER_LINE = /^sep=([^\w"\n:[\]])\n/i;
const TITLE_ADVICE = "If there is a title above the header, set 'skipLines'";

/** The text from its first line of CSV on, with `\n` for each line break. */
interface Source {
  readonly text: string;
  readonly skippedLines: number;
  readonly trim: boolean;
  readonly budget: Budget;
}

interface Row {
  readonly cells: readonly string[];
  /** Where it begins. */
  readonly line: number;
}

const QUOTE_ERRORS: Readonly<Record<string, string>> = {
  CSV_QUOTE_NOT_CLOSED: 'opens a quote that is never closed',
  INVALID_OPENING_QUOTE: 'has a quote inside a field. Put the field in quotes, and write its own quotes twice',
  CSV_INVALID_CLOSING_QUOTE: 'has text after a closing quote. Inside quotes, write a quote twice',
  CSV_NON_TRIMABLE_CHAR_AFTER_CLOSING_QUOTE: 'has text after a closing quote. Inside quotes, write a quote twice',
};

const fault = (line: number, what: string): ExpressionError => new ExpressionError(`line ${line} of the CSV ${what}`);
const fields = (count: number): string => (count === 1 ? '1 field' : `${count} fields`);

function unevenRow({ line, cells }: Row, first: Row, isSecond: boolean): ExpressionError {
  const advice =
    first.cells.length === 1
      ? `${TITLE_ADVICE}. If the file has one column, set 'delimiter' to a character that it does not hold`
      : `A field that holds the delimiter needs quotes${isSecond ? `. ${TITLE_ADVICE}` : ''}`;
  return fault(line, `has ${fields(cells.length)}, but line ${first.line} has ${first.cells.length}. ${advice}`);
}

/** The rows that are not empty, which must all be as wide as the first. */
function readRows({ text, skippedLines, trim, budget }: Source, delimiter: string[]): Row[] {
  budget.spend(COST.perParse + COST.perByte * textBytes(text));
  const rows: Row[] = [];
  let parsersWidth: number | undefined;
  // The parser tells where a row ends, and an error should say where it begins.
  let last = { lines: 0, empty_lines: 0 };
  const nextLine = (emptyLines: number): number => skippedLines + last.lines + emptyLines - last.empty_lines + 1;
  try {
    csvLibraries().parse(text, {
      delimiter,
      trim,
      record_delimiter: '\n',
      skip_empty_lines: true,
      relax_column_count: true,
      on_record: (cells, info) => {
        parsersWidth ??= cells.length;
        budget.spend(COST.perCell * cells.length + (cells.length === parsersWidth ? COST.perRow : COST.perUnevenRow));
        const row = { cells, line: nextLine(info.empty_lines) };
        last = info;
        if (cells.every((cell) => cell.trim() === '')) return null;
        const [first = row] = rows;
        if (cells.length !== first.cells.length) throw unevenRow(row, first, rows.length === 1);
        rows.push(row);
        return null;
      },
    });
  } catch (error) {
    const quoteFault = ownValue(QUOTE_ERRORS, (error as CsvError).code);
    throw quoteFault ? fault(nextLine(Number((error as CsvError).empty_lines)), quoteFault) : error;
  }
  return rows;
}

function splitsEvenly(source: Source, delimiter: string): boolean {
  try {
    readRows(source, [delimiter]);
    return true;
  } catch (error) {
    if (!(error instanceof ExpressionError) || error instanceof BudgetExceeded) throw error;
    return false;
  }
}

/**
 * Uses the delimiter that the first row has most often, unless another fits as well. It never falls back to one that
 * merely fits: a ragged file with semicolons would be split at its decimal commas.
 */
function readWithUsualDelimiter(source: Source): Row[] {
  const start = source.text.lastIndexOf('\n', source.text.search(/[^\s,;|]/)) + 1;
  const unquoted = source.text.slice(start).replace(/"[^"]*"/g, '');
  const [firstRow = ''] = unquoted.split('\n', 1);
  const count = (delimiter: string): number => firstRow.split(delimiter).length - 1;
  const inFirstRow = USUAL_DELIMITERS.filter(count).sort((a, b) => count(b) - count(a));
  const alsoBelow = inFirstRow.filter((delimiter) => unquoted.includes(delimiter, firstRow.length));
  const [likeliest, ...others] = alsoBelow.length > 0 ? alsoBelow : inFirstRow;
  // The first row is a single column or a title. A delimiter further down then gives an error, instead of a column of
  // whole lines.
  if (likeliest === undefined) return readRows(source, USUAL_DELIMITERS);

  const rival = others.find((other) => count(other) === count(likeliest) || splitsEvenly(source, other));
  if (rival === undefined) return readRows(source, [likeliest]);
  const line = source.skippedLines + source.text.slice(0, start).split('\n').length;
  throw fault(line, `could be split at ${JSON.stringify(likeliest)} or ${JSON.stringify(rival)}. Set 'delimiter'`);
}

/** Each name with its position. Spreadsheets add columns with no name and no values, which are left out. */
function columnsIn(header: Row, rows: readonly Row[]): Map<string, number> {
  const columns = new Map<string, number>();
  const advice = "To name the columns yourself, set 'columns'";
  for (const [index, cell] of header.cells.entries()) {
    const name = cell.trim();
    if (columns.has(name)) throw fault(header.line, `names the column "${truncate(name, 80)}" twice. ${advice}`);
    if (name !== '') columns.set(name, index);
    else if (rows.some(({ cells }) => cells[index]?.trim()))
      throw fault(header.line, `has no name for column ${index + 1}, which holds values. ${TITLE_ADVICE}. ${advice}`);
  }
  return columns;
}

function toValues(all: readonly Row[], { header = true, columns: names }: CsvOptions, budget: Budget): unknown[] {
  const [first] = all;
  if (!first || (!header && !names)) return all.map(({ cells }) => cells);
  if (names && names.length !== first.cells.length)
    throw fault(first.line, `has ${fields(first.cells.length)}, but 'columns' has ${names.length}`);
  const rows = header ? all.slice(1) : all;
  const columns = names ? names.map((name, index) => [name, index] as const) : [...columnsIn(first, rows)];
  // As JSON, every row repeats the names.
  budget.spendText(rows.length * columns.reduce((length, [name]) => length + name.length, 0));
  return rows.map(({ cells }) => Object.fromEntries(columns.map(([name, index]) => [name, cells[index]])));
}

function withoutLines(text: string, count: number): string {
  let start = 0;
  for (let line = 0; line < count && start < text.length; line++) start = text.indexOf('\n', start) + 1 || text.length;
  return text.slice(start);
}

export function fromCsv([givenText, givenOptions]: readonly unknown[], budget: Budget): unknown[] {
  const options = csvOptions('fromCSV', givenOptions, budget);
  // Text that is far too long is refused before anything reads it.
  budget.spend(asString(givenText).length / 8);
  const whole = asString(givenText)
    .replace(/^\ufeff/, '')
    .replace(/\r\n?/g, '\n');
  const declared = DELIMITER_LINE.exec(whole)?.[1];
  const { delimiter = declared, skipLines = 0, trim = true } = options;
  const skippedLines = Math.max(skipLines, declared === undefined ? 0 : 1);
  const source = { text: withoutLines(whole, skippedLines), skippedLines, trim, budget };
  try {
    const rows = delimiter === undefined ? readWithUsualDelimiter(source) : readRows(source, [delimiter]);
    return toValues(rows, options, budget);
  } catch (error) {
    // A mask may have taken the place of a quote or a delimiter, and is then the cause.
    if (!(error instanceof BudgetExceeded)) assertNotMasked(givenText);
    throw error;
  }
}
