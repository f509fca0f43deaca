import { formatInvalid, loadFlows } from '../../dist/project/flows/index.js';
import { Project } from '../../dist/project/project.js';
import { cli } from '../support/processes.js';
import { makeProject } from '../support/project.js';

async function problemsWith(...entries: string[]) {
  const lines = ['name: report', 'inputs: { n: { type: number, default: 1 } }', 'on:', '  schedule:'];
  const text = [...lines, ...entries.map((entry) => `    - { ${entry} }`), 'steps: [{ id: a, set: 1 }]'].join('\n');
  return formatInvalid((await loadFlows(new Project(makeProject({ 'flows/report.yaml': text })))).invalid);
}

test.each([
  'id: a, every: 15m',
  "id: a-1, cron: '@daily', timezone: Asia/Kolkata, overlap: buffer_one, input: { n: 2 }",
  "id: a, cron: '0 0 29 feb *', timezone: America/Argentina/Buenos_Aires",
])('%s is valid', async (entry) => {
  expect(await problemsWith(entry)).toBe('');
});

test.each([
  ['id: a', /exactly one of cron and every/],
  ['id: a.b, every: 1h', /"id" must be/],
  ['id: a, every: 500ms', /whole number of seconds/],
  ['id: a, every: 1d, timezone: Europe/Paris', /"timezone": An interval has no time zone/],
  ["id: a, cron: '0 0 9 * * *'", /five fields/],
  ["id: a, cron: '61 * * * *'", /"61" as its minute/],
  ["id: a, cron: '0 9 L * *'", /"L" as its day/],
  ["id: a, cron: '0 9 * * SAT-SUN'", /"SAT-SUN" as its weekday/],
  ["id: a, cron: '*/0 * * * *'", /as its minute/],
  ["id: a, cron: '0 9 * * MON#2'", /second Monday/],
  ["id: a, cron: '0 0 30 2 *'", /matches no date/],
  ["id: a, cron: '@daily', timezone: europe/paris", /must be written Europe\/Paris/],
  ["id: a, cron: '@daily', timezone: PST", /IANA name/],
  ["id: a, cron: '@daily', timezone: Europe/Atlantis", /IANA name/],
  ["id: a, cron: '@daily', timeZone: UTC", /Unknown key "timeZone".*timezone/],
  ['id: a, every: 1h, input: { n: two }', /schedule "a" does not fit.*\bn\b/],
  ["id: a, every: 1h, input: { n: '${{ vars.N }}' }", /holds an expression/],
])('%s is refused at its line', async (entry, why) => {
  const problems = await problemsWith(entry);
  expect(problems).toMatch(/^flows\/report.yaml:5:\d+: [^\n]+$/);
  expect(problems).toMatch(why);
});

test('an id may not repeat', async () => {
  expect(await problemsWith('id: a, every: 1h', 'id: a, every: 2h')).toMatch(/:6:\d+: "id" is taken/);
});

test("a TypeScript flow's schedules are checked against its own schema, as JSON", async () => {
  const flow = (entry: string, input: string) => `
    import { defineWorkflow } from 'steptrail/workflow';
    import { z } from 'zod';
    export default defineWorkflow({ input: ${input}, on: { schedule: [{ id: 'a', ${entry} }] }, run: async () => 1 });
  `;
  const dir = makeProject({
    'flows/cron.ts': flow("cron: '0 25 * * *'", 'z.object({})'),
    'flows/date.ts': flow("every: '1h', input: { at: new Date(0) }", 'z.object({ at: z.date() })'),
  });
  const { code, stdout } = await cli(['validate', '--dir', dir]);
  expect(code).toBe(2);
  expect(stdout).toMatch(/flows\/cron.ts.*"25" as its hour/);
  expect(stdout).toMatch(/flows\/date.ts.*does not fit the flow: input.at/);
});
