/** Times every tool through MCP, the HTTP API and the CLI, on a small input and on one ten times larger. */
import assert from 'node:assert/strict';
import { CATALOG } from '../../dist/mcp-adapter/catalog/index.js';
import { figure, median, printHeadings, printRow, time } from '../measure.js';
import { COMMAND_CASES, TOOL_CASES } from './cases.js';
import { startSite } from './site.js';

const SCALES = [1, 10];
const DOORS = ['mcp', 'api', 'cli'];
const SAMPLES = 3;

const UNITS = { stuckRuns: 'stuck runs', testCases: 'cases' };

async function sample(site, door, name, { prepare }) {
  const call = await prepare(site);
  if (!(door === 'cli' ? call.words : call.args)) return undefined;
  const began = performance.now();
  const reply = await site.doors[door](name, call);
  const ms = performance.now() - began;
  try {
    call.check(reply);
  } catch (cause) {
    throw new Error(`${name} gave a wrong reply through ${door}: ${JSON.stringify(reply).slice(0, 2000)}`, { cause });
  }
  return ms;
}

/** The median time on each site, or undefined where the case has no such door. The sites take turns. */
async function measure(sites, door, name, testCase, samples) {
  const values = sites.map(() => []);
  // A server's first call loads modules and fills its cache. A command does that every time.
  const unmeasured = door === 'cli' ? 0 : 1;
  for (let round = 0; round < unmeasured + samples; round++) {
    for (const [index, site] of sites.entries()) {
      const ms = await sample(site, door, name, testCase);
      if (ms === undefined) return undefined;
      if (round >= unmeasured) values[index].push(ms);
    }
  }
  return values.map(median);
}

const ratio = (above, below) => (above && below ? `${figure(above / below)}×` : '');

export const SWEEP_CASES = { ...TOOL_CASES, ...COMMAND_CASES };

/** @param only The cases to run. Without it, all of them run. */
export async function sweep(rounds, only = Object.keys(SWEEP_CASES)) {
  const tools = CATALOG.map(({ name }) => name);
  assert.deepEqual(Object.keys(TOOL_CASES).sort(), tools.sort(), 'Each tool needs a case in bench/sweep/cases.js.');
  const sites = await Promise.all(SCALES.map(startSite));

  const ofDoors = ['MCP', 'API', 'CLI'].flatMap((door) => [`${door}, small`, 'Large', 'Large ÷ small']);
  printHeadings('Tool or command', 'Input', ...ofDoors, 'API ÷ MCP, large', 'CLI ÷ MCP, large');
  for (const [name, testCase] of Object.entries(SWEEP_CASES).filter(([name]) => only.includes(name))) {
    const times = [];
    for (const door of DOORS) times.push(await measure(sites, door, name, testCase, rounds(SAMPLES)));
    const [mcp, api, cli] = times.map((pair) => pair?.[1]);
    assert(cli || !CATALOG.find((tool) => tool.name === name)?.command, `The case of ${name} lacks its command.`);
    const { grows } = testCase;
    printRow(
      `\`${name}\``,
      `${sites.map(({ sizes }) => sizes[grows]).join(' and ')} ${UNITS[grows] ?? grows}`,
      ...times.flatMap((pair) => (pair ? [...pair.map(time), ratio(pair[1], pair[0])] : ['', '', ''])),
      ratio(api, mcp),
      ratio(cli, mcp),
    );
  }
  await Promise.all(sites.map((site) => site.stop()));
}
