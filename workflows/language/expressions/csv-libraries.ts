/**
 * `#csv-libraries` as the workflow sandbox gets it: the browser builds, which need no Node. The bundle evaluates this
 * module once for all runs. Under Node, package.json maps the name to platform/csv-libraries.ts instead.
 */
import { parse } from 'csv-parse/browser/esm/sync';
import { stringify } from 'csv-stringify/browser/esm/sync';

export interface CsvLibraries {
  readonly parse: typeof parse;
  readonly stringify: typeof stringify;
}

export function csvLibraries(): CsvLibraries {
  return { parse, stringify };
}
