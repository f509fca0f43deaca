/** `#csv-libraries` under Node, where a trigger's expressions run. Most processes read no CSV, so it loads on first use. */
import { createRequire } from 'node:module';
import type { CsvLibraries } from '../workflows/language/expressions/csv-libraries.js';

export function csvLibraries(): CsvLibraries {
  const require = createRequire(import.meta.url);
  const { parse } = require('csv-parse/sync') as Pick<CsvLibraries, 'parse'>;
  const { stringify } = require('csv-stringify/sync') as Pick<CsvLibraries, 'stringify'>;
  return { parse, stringify };
}
