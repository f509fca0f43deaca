/** The report of `steptrail test --junit`. */
import { createRequire } from 'node:module';
import { stripVTControlCharacters } from 'node:util';
import type { Builder } from 'junit-report-builder';
import { escapeLoneSurrogates } from '../../core/text.js';
import { formatProblems } from '../../project/yaml/index.js';
import { escapeControls } from '../output.js';
import type { CaseResult } from '../../test-runner/runner.js';
import type { TestCase, TestFile } from '../../test-runner/test-file.js';
import { caseLines } from './test-results.js';

// The package's types describe an ES module, and Node loads its CommonJS build.
const junit = createRequire(import.meta.url)('junit-report-builder') as Builder;

/** How far the command has come. */
export interface TestProgress {
  invalidFiles: readonly TestFile[];
  cases: readonly TestCase[];
  readonly results: CaseResult[];
  /** Why the command ended before its last case, if no invalid file says so. */
  error?: string;
}

/** Escapes what XML cannot hold. The library would drop such characters, and it splits only the first `]]>` of a CDATA section. */
function xmlText(text: string): string {
  return escapeLoneSurrogates(escapeControls(text))
    .replace(/[\ufffe\uffff]/g, (character) => `\\u${character.charCodeAt(0).toString(16)}`)
    .replaceAll(']]>', ']]\\u003e');
}

/** A suite for each file. A case that did not run is skipped, and what kept it from running is an error. */
export function junitXml({ invalidFiles, cases, results, error }: TestProgress): string {
  const report = junit.newBuilder().name('steptrail test');
  const addError = (name: string, text: string): void => {
    const [message = ''] = xmlText(text).split('\n');
    const suite = report.testSuite().name(xmlText(name));
    suite.testCase().className(xmlText(name)).name(xmlText(name)).error(message, 'NOT_RUN', xmlText(text));
  };
  if (error !== undefined) addError('steptrail test', error);
  for (const { file, problems } of invalidFiles) addError(file, formatProblems(file, problems));

  for (const file of new Set(cases.map((testCase) => testCase.file))) {
    const suite = report.testSuite().name(xmlText(file));
    let suiteMs = 0;
    for (const testCase of cases.filter((each) => each.file === file)) {
      const entry = suite.testCase().className(xmlText(testCase.flow)).name(xmlText(testCase.name)).file(xmlText(file));
      const result = results.find((each) => each.testCase === testCase);
      if (!result) {
        entry.skipped();
        continue;
      }
      entry.time(result.durationMs / 1000);
      suiteMs += result.durationMs;
      const [problem] = result.problems;
      const details = (): string => stripVTControlCharacters(caseLines(result).join('\n'));
      if (problem) entry.failure(xmlText(problem.message)).stacktrace(xmlText(details()));
    }
    suite.time(suiteMs / 1000);
  }
  return report.build();
}
