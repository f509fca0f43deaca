import { inPageWords } from '../../console/ui/page-words.js';
import { sumOfTrends, trendOf } from '../../dist/mcp-adapter/replies/trend.js';

test.each([
  ['It has closed as FAILED. workflow_status gives its outcome.', 'It has closed as FAILED.'],
  [
    'It was not changed: why. Give fromStep 2 to go back to before it.',
    'It was not changed: why. Choose step 2 to go back to before it.',
  ],
  [
    'It was not changed. superseded: A newer run began. To go ahead even so, give accept ["superseded"].',
    'It was not changed. A newer run began.',
  ],
  ['Step 1 failed with "workflow_id: no runId".', 'Step 1 failed with "workflow_id: no runId".'],
  ['It has already closed. workflow_status tells how.', 'It has already closed.'],
  ['See workflow_status for "a".', 'See the run’s page for "a".'],
  ['Restore that, name the step in repeat, or start anew.', 'Restore that, retry from that step, or start anew.'],
  ['1 other step(s) failed', '1 other step failed'],
  ['startDateFrom: must be an ISO 8601 time', '“Started from”: must be an ISO 8601 time'],
  ['Retry "a" with fromStep 3, which asks again.', 'Retry "a" from step 3, which asks again.'],
  ['1 run(s) were not replayed. Call again once one does.', '1 run was not replayed. The page tries again by itself.'],
  ['3 run(s) were judged. Give workflowIdentifier to read every history.', '3 runs were judged.'],
])('%s is put in a person’s words', (message, words) => {
  expect(inPageWords(message)).toBe(words);
});

test.each([
  'Step 2 failed: "projectId is missing in 2 row(s). Call again."',
  'Step 1 failed: "superseded: retry with fromStep 2"',
  'Step 1 failed: "400: {"error":"2 row(s) expired at 2027-01-04T11:27:22.000Z. Call again."}".',
  'Step 1 failed: "400: {"error": "give fromStep", "rows": "2 row(s)"}".',
  'Step 1 failed: "a long error in 2 row(s) that was cut…',
  'Step 1 failed: “"a.csv" lacks 2 row(s). Call again.”.',
  'The run nightly-2027-01-04T11:27:22.000Z failed',
  'input.projectId must be text',
  'The file flows/workflow_list.yaml does not load',
  'projectId is required',
])('a user’s own text stays as it is: %s', (message) => {
  expect(inPageWords(message)).toBe(message);
});

test('a time is given by the reader’s clock, also after an error that has quotes of its own', () => {
  const at = '2027-01-04T11:27:22.443Z';
  const local = new Date(at).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'medium' });
  expect(inPageWords(`It failed with "{"a":1}" at ${at}.`)).toBe(`It failed with "{"a":1}" at ${local}.`);
});

test('the trends of the parts of a scan add up to the trend of the whole', () => {
  const now = Date.parse('2027-01-03T04:37:23Z');
  const ago = (...minutes: number[]) => minutes.map((each) => now - each * 60_000);
  const parts = [ago(0, 1, 1, 9), ago(70, 200), ago(3 * 1440, 900 * 1440)];
  for (const count of [1, 2, 3]) {
    const some = parts.slice(0, count);
    expect(sumOfTrends(some.map((part) => trendOf(part, now)))).toEqual(trendOf(some.flat(), now));
  }
  expect(trendOf(parts[0], now)).toMatchObject({ bucketMs: 60_000, from: '2027-01-03T04:14:00.000Z' });
  expect(trendOf(parts[0], now).counts.slice(-10)).toEqual([1, 0, 0, 0, 0, 0, 0, 0, 2, 1]);
});
