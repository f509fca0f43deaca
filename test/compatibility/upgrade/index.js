// Runs a project on the release, stops it with runs in flight, and starts the checkout on the same folder.
// The arguments are the release's commit, and the folder where .ci/setup/releases.sh built it.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { cpSync, readdirSync } from 'node:fs';
import { exportHistory } from '../../../bench/support/export.js';
import { BIN, makeProject, temporalBinary } from '../../../bench/support/lab.js';
import { check, exitWithCounts } from '../report.js';
import { startOutside } from './outside.js';
import { suitesFor } from './suites.js';
import { startSteptrail } from './steptrail.js';

const [commit, releaseDir] = process.argv.slice(2);
const suites = await suitesFor(commit);
const scenarios = suites.flatMap(({ SCENARIOS }) => Object.entries(SCENARIOS));
const lastScenarios = suites.flatMap(({ LAST_SCENARIOS = {} }) => Object.entries(LAST_SCENARIOS));

/** `actual`, without the fields that `expected` lacks, since a reply may gain fields. */
function withFieldsOf(expected, actual) {
  const isObject = (value) => typeof value === 'object' && value !== null;
  if (!isObject(expected) || !isObject(actual)) return actual;
  if (Array.isArray(actual)) return actual.map((item, index) => withFieldsOf(expected[index], item));
  return Object.fromEntries(Object.keys(expected).map((key) => [key, withFieldsOf(expected[key], actual[key])]));
}

async function finishedSteps(steptrail, executionId) {
  return (await steptrail.steps(executionId)).filter(({ completedAt }) => completedAt !== null);
}

process.env.STEPTRAIL_TEMPORAL_CLI = temporalBinary;
process.env.STEPTRAIL_ENCRYPTION_KEYS = `first:${randomBytes(32).toString('base64')}`;
process.env.STEPTRAIL_SECRET_HOOK = randomBytes(16).toString('hex');
const outside = await startOutside();
const dir = makeProject({
  'steptrail.yaml': { vars: { URL: outside.url }, http: { allow: ['127.0.0.1'] }, history: { maxEvents: 40 } },
});
for (const { flows } of suites) cpSync(flows, `${dir}/flows`, { recursive: true });

const release = await startSteptrail(`${releaseDir}/dist/cli/main.js`, dir);
const begun = new Map();
for (const group of [scenarios, lastScenarios]) {
  const begin = async ([name, scenario]) => begun.set(name, await scenario.begin(release, outside));
  await Promise.all(group.map(begin));
}
const readByRelease = new Map();
for (const executionId of suites.flatMap(({ READ_BY_BOTH }) => READ_BY_BOTH))
  readByRelease.set(executionId, await finishedSteps(release, executionId));
await check('the release encrypted and offloaded what it stored', async () => {
  const history = await exportHistory(release.address, 'saga');
  assert(history.includes(btoa('binary/steptrail-aes-256-gcm')), 'Nothing in the history is encrypted.');
  assert.notDeepEqual(readdirSync(`${dir}/.steptrail/payloads`), []);
});
await release.stop();

outside.mend();
const checkout = await startSteptrail(BIN, dir);
for (const [executionId, expected] of readByRelease) {
  await check(`the finished steps of "${executionId}" read as they did`, async () => {
    assert.notDeepEqual(expected, []);
    // A timer may have let the run go on since.
    const actual = (await finishedSteps(checkout, executionId)).slice(0, expected.length);
    assert.deepEqual(withFieldsOf(expected, actual), expected);
  });
}
await Promise.all(
  [...scenarios, ...lastScenarios].map(([name, { finish }]) =>
    check(name, () => finish(checkout, outside, begun.get(name))),
  ),
);
await checkout.stop();
exitWithCounts();
