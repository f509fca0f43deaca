// Records the scenarios that have no history yet, and writes every history's tree anew.
// A stored history stands for runs in flight, so it is never recorded again.
// An argument names another built checkout to record with, such as a release.
import assert from 'node:assert/strict';
import { cpSync } from 'node:fs';
import { hostname, userInfo } from 'node:os';
import { resolve } from 'node:path';

import { Client, Connection } from '@temporalio/client';
import { exportHistory, rewrite } from '../../../bench/support/export.js';
import * as lab from '../../../bench/support/lab.js';
import { connectProgram } from '../../../bench/support/mcp.js';
import { packageFile } from '../../../dist/project/package.js';
import { PATCH_SCENARIOS } from './patch-scenarios.js';
import { answer, SCENARIOS } from './scenarios.js';
import { historyFile, PROJECT, storedNames, treeFile, treeOf, writeStored } from './stored.js';

const BUILD = `${resolve(process.argv[2] ?? packageFile(''))}/`;
const BIN = `${BUILD}dist/cli/main.js`;
const ALL_SCENARIOS = { ...SCENARIOS, ...PATCH_SCENARIOS };

/** Takes out what tells of the machine and its user. Replay reads none of it. */
function anonymous(text, key) {
  if (key === 'stackTrace') return '';
  if (key === 'identity') return 'recorder';
  const result = text
    .replaceAll(lab.scratch, '/scratch')
    .replaceAll(`@${hostname()}`, '@host')
    .replaceAll(`"by":"${userInfo().username}"`, '"by":"recorder"')
    .replaceAll(`(${userInfo().username})`, '(recorder)');
  assert(!result.includes(BUILD), `${key} holds a path: ${result}`);
  return result;
}

/** One item a line keeps a file small, and its changes readable. */
const listed = (items) => `[\n${items.map((item) => JSON.stringify(item)).join(',\n')}\n]`;

async function startWorker(dir, env) {
  const launch = (more) =>
    lab.launch(process.execPath, [BIN, 'worker', '--dir', dir], /Worker ready/, { ...env, ...more });
  let running = await launch();
  return {
    signal: (name) => running.signal(name),
    kill: () => running.kill(),
    async restart(moreEnv) {
      await running.kill();
      running = await launch(moreEnv);
    },
  };
}

async function record(names) {
  const routes = new Map();
  const route = (body, request) => (routes.get(request.url) ?? answer)(body, request);
  const [temporal, url] = await Promise.all([lab.startTemporal(), lab.serveJson(route)]);
  const dir = lab.makeProject();
  cpSync(`${PROJECT}/flows`, `${dir}/flows`, { recursive: true });
  const models = { default: { provider: 'openai-compatible', baseUrl: `${url}/v1`, model: 'scripted' } };
  const rateLimits = { api: { limit: 50, per: '1s' } };
  const configure = ({ vars, ...more } = {}) =>
    lab.writeFiles(dir, {
      'steptrail.yaml': { vars: { URL: url, ...vars }, http: { allow: ['127.0.0.1'] }, models, rateLimits, ...more },
    });
  configure();
  const [mcp, worker] = await Promise.all([
    connectProgram([BIN, 'mcp', '--dir', dir], temporal.env),
    startWorker(dir, temporal.env),
  ]);
  const client = new Client({ connection: Connection.lazy({ address: temporal.address }) });

  /** What a scenario is given. */
  const contextOf = (executionId) => ({
    executionId,
    mcp,
    client,
    worker,
    url,
    /** Adds to steptrail.yaml, until the scenario ends. */
    configure,
    /** Answers the flow's calls to a path, until the scenario ends. */
    on: (path, respond) => routes.set(path, respond),
    /** Starts a YAML flow from its keys other than `name`. It travels with the run, so replay needs no file. */
    async start(definition, input) {
      lab.writeFiles(dir, lab.flowFiles({ [executionId]: definition }));
      await mcp.start(executionId, input, { executionId });
    },
    async ends(status, result = null) {
      let reply;
      do reply = await mcp.finish(executionId);
      while (!reply.done);
      assert.deepEqual([reply.status, reply.result], [status, result], JSON.stringify(reply));
    },
    /** The latest run's events of a kind, such as `timerFired`. */
    async events(kind) {
      const { events } = await client.workflow.getHandle(executionId).fetchHistory();
      return events.filter((event) => event[`${kind}EventAttributes`]);
    },
  });

  /** Every run of a scenario, its children and its keepers, oldest first, once the list has caught up. */
  async function closedRuns(name, since) {
    const runs = [];
    for await (const run of client.workflow.list({ query: `WorkflowId STARTS_WITH '${name}'` })) runs.push(run);
    const keepers = "WorkflowType = 'steptrail.slots'";
    for await (const run of client.workflow.list({ query: keepers })) if (run.startTime >= since) runs.push(run);
    const { runId } = await client.workflow.getHandle(name).describe();
    const isWhole = runs.some((run) => run.runId === runId) && runs.every(({ closeTime }) => closeTime);
    return isWhole && runs.sort((a, b) => a.startTime - b.startTime);
  }

  for (const name of names) {
    configure();
    routes.clear();
    const since = new Date();
    await ALL_SCENARIOS[name](contextOf(name));
    const runs = await lab.until(`the runs of ${name}`, () => closedRuns(name, since));
    const histories = [];
    for (const { workflowId, runId } of runs) {
      const { events } = JSON.parse(await exportHistory(temporal.address, workflowId, runId));
      histories.push(`{"events":${listed(rewrite(events, anonymous))}}\n`);
    }
    for (const [index, history] of histories.entries()) writeStored(historyFile(`${name}.${index + 1}`), history);
    console.log(`Recorded ${name}: ${runs.length} run(s).`);
  }
}

const wanted = Object.keys(ALL_SCENARIOS).filter((name) => !storedNames().includes(`${name}.1`));
if (wanted.length > 0) await record(wanted);
for (const name of storedNames()) {
  const { status, steps } = treeOf(name);
  writeStored(treeFile(name), `{"status":"${status}","steps":${listed(steps)}}\n`);
}
process.exit(0);
