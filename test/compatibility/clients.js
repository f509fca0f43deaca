// Other people's MCP clients against `steptrail dev` and `steptrail mcp`. .ci/setup/clients.sh installs them.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { benchProject, startDev } from '../../bench/fixtures.js';
import { BIN, scratch, writeFiles } from '../../bench/support/lab.js';
import { CATALOG } from '../../dist/mcp-adapter/catalog/index.js';

/** The others need a capability that Steptrail does not declare, or the suite's own tools, prompts and resources. */
const SCENARIOS = [
  'server-initialize',
  'ping',
  'tools-list',
  'resources-list',
  'server-sse-multiple-streams',
  'dns-rebinding-protection',
];

const [tools] = process.argv.slice(2);

/** Gives the exit code and the output. A client is kept from the user's own files and keychain. */
function client(name, args) {
  const env = { ...process.env, HOME: scratch, MCP_INSPECTOR_SECRET_STORE: 'memory' };
  const options = { cwd: scratch, env, timeout: 120_000 };
  return promisify(execFile)(`${tools}/node/bin/node`, [`${tools}/node_modules/.bin/${name}`, ...args], options).then(
    (output) => ({ code: 0, ...output }),
    ({ code, stdout, stderr }) => ({ code, stdout, stderr }),
  );
}

async function check(name, work) {
  try {
    await work();
    console.log(`ok     ${name}`);
  } catch (error) {
    console.log(`FAILED ${name}\n${error.message}`);
    process.exitCode = 1;
  }
}

function succeeded({ code, stdout, stderr }) {
  assert.equal(code, 0, stdout.slice(-3000) + stderr);
  return stdout;
}

const dir = benchProject();
const { mcpUrl, stop } = await startDev(dir);
const mcpServers = {
  stdio: { command: process.execPath, args: [BIN, 'mcp', '--dir', dir] },
  http: { type: 'http', url: mcpUrl },
};
writeFiles(scratch, { 'servers.json': { mcpServers } });

for (const server of Object.keys(mcpServers)) {
  const inspect = (...args) =>
    client('mcp-inspector', ['--cli', '--config', 'servers.json', '--server', server, '--method', ...args]);
  const call = (tool, ...args) => inspect('tools/call', '--tool-name', tool, '--tool-arg', ...args);

  await check(`Inspector, ${server}: lists every tool, and finds their schemas portable`, async () => {
    const listed = await inspect('tools/list', '--strict');
    assert.equal(JSON.parse(succeeded(listed)).tools.length, CATALOG.length);
    // A workflow's input and result can be any JSON value, and their schemas say so.
    const issues = listed.stderr.match(/Issue: .*/g).filter((issue) => !issue.includes('accepts any value'));
    assert.deepEqual([...new Set(issues)], []);
  });
  await check(`Inspector, ${server}: runs a flow, with arguments typed by their schema`, async () => {
    const args = ['workflowIdentifier=fanOut', 'input={"items":3}', 'waitForResult=true', 'timeoutSeconds=50'];
    assert.equal(JSON.parse(succeeded(await call('workflow_execute', ...args))).structuredContent.result, 3);
  });
  await check(`Inspector, ${server}: shows a tool's error`, async () => {
    const { stdout, stderr } = await call('workflow_status', 'executionId=missing');
    assert.match(stdout + stderr, /NOT_FOUND: /);
  });
  await check(`Inspector, ${server}: reads a resource in revision 2026-07-28`, async () => {
    const read = await inspect('resources/read', '--uri', 'steptrail://flow.schema.json', '--protocol-era', 'modern');
    assert.equal(JSON.parse(JSON.parse(succeeded(read)).contents[0].text).type, 'object');
  });
}

for (const scenario of SCENARIOS) {
  await check(`Conformance: ${scenario}`, async () => {
    const output = succeeded(await client('conformance', ['server', '--url', mcpUrl, '--scenario', scenario]));
    assert.match(output, /Passed: [1-9]\d*\/\d+, 0 failed, 0 warnings/);
  });
}

await stop();
process.exit();
