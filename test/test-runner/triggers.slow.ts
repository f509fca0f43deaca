import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { cli } from '../support/processes.js';
import { makeProject } from '../support/project.js';

const FLOWS = {
  'steptrail.yaml': { vars: { BRANCH: 'main', TARGET: 'staging' } },
  'flows/release/ship.yaml': `
    name: ship
    inputs: { sha: { type: string } }
    on:
      schedule: [{ id: nightly, cron: '0 2 * * *', input: { sha: nightly } }]
      webhook:
        - verify: github
          secret: \${{ secrets.HOOK }}
          if: request.headers['x-github-event'] == 'push' && request.body.ref == vars.BRANCH
          input: { sha: '\${{ request.body.after }}' }
        - path: form
          verify: token
          secret: \${{ secrets.HOOK }}
          if: request.body.n != '0'
          input: { sha: '\${{ request.body.n + request.query.m }}' }
    steps: [{ id: child, workflow: target }]
    output:
      sha: \${{ inputs.sha }}
      target: \${{ steps.child.output }}
      trigger: \${{ execution.trigger }}
      at: \${{ execution.scheduledAt }}
      startedAt: \${{ execution.startedAt }}
  `,
  'flows/release/target.yaml': { name: 'target', steps: [{ id: 'a', set: 0 }], output: '${{ vars.TARGET }}' },
};

const push = (ref: string, event = 'push') => ({
  path: 'ship',
  headers: { 'X-GitHub-Event': event },
  body: { ref, after: 'abc' },
});

async function runWithReport(files: object) {
  const dir = makeProject({ ...FLOWS, 'out/report.xml': 'of an earlier run', ...files });
  const result = await cli(['test', '--junit', 'out/report.xml', '--timeout', '100s'], { cwd: dir });
  return { ...result, xml: readFileSync(join(dir, 'out/report.xml'), 'utf8') };
}

test.concurrent(
  'a case starts by a request or at a scheduled time, with its own vars, and the report holds any text',
  async () => {
    const at = '2020-03-02T01:00:00.000Z';
    const hostile = 'a <b> & "c" ]]> ]]> \u0000\u001b\uffff';
    const form = { 'Content-Type': 'application/x-www-form-urlencoded' };
    const cases = [
      {
        name: 'vars reach the hook and a child',
        vars: { BRANCH: 'next', TARGET: 'production' },
        request: push('next'),
        expect: { output: { sha: 'abc', target: 'production', trigger: 'webhook', at: null } },
      },
      { name: 'and no later case', input: { sha: 'a' }, expect: { output: { target: 'staging', trigger: 'manual' } } },
      { name: 'another branch', request: push('next'), expect: { status: 'NOT_STARTED' } },
      { name: 'a ping', request: push('main', 'ping'), expect: { status: 'NOT_STARTED' } },
      {
        name: 'fields are text',
        request: { path: 'form', headers: form, query: { m: 2 }, body: { n: 1 } },
        expect: { output: { sha: '12' } },
      },
      {
        name: 'so are those of a multipart body',
        request: { path: 'form', headers: { 'Content-Type': 'multipart/form-data' }, query: { m: 2 }, body: { n: 0 } },
        expect: { status: 'NOT_STARTED' },
      },
      {
        name: 'scheduled',
        scheduledAt: '2020-03-02T02:00:00+01:00',
        expect: { output: { sha: 'nightly', trigger: 'schedule', at, startedAt: at } },
      },
      { name: hostile, request: push('other') },
    ];
    const { code, stdout, xml } = await runWithReport({ 'tests/ship.yaml': { flow: 'ship', cases } });
    expect(stdout).toContain('7 passed, 1 failed.');
    expect(code).toBe(1);
    expect(xml).toMatch(/<testsuite name="tests\/ship.yaml" [^>]*tests="8" failures="1" errors="0" skipped="0">/);
    expect(xml).toContain('name="a &lt;b> &amp; &quot;c&quot; ]]\\u003e ]]\\u003e \\u0000\\u001b\\uffff"');
    expect(xml).toContain('<failure message="The `if` of on.webhook is false, so no run starts.');
    expect([xml.split('<![CDATA[').length, xml.split(']]>').length]).toEqual([2, 2]);
    expect(xml).not.toMatch(/(?!\n)[\p{Cc}\uffff]/u);
  },
);

test.concurrent(
  'each file that does not load is an error in the report, and the cases that did not run are skipped',
  async () => {
    const refused: [given: object, problem: string][] = [
      [{ vars: { BRANH: 'a' }, input: { sha: 'a' } }, 'steptrail.yaml has no var "BRANH". Did you mean "BRANCH"?'],
      [{ input: {}, request: {} }, 'A case has `input` or `request`. Keep one.'],
      [{ scheduledAt: '2020-03-02T02:00:00Z', request: {} }, 'A case has `scheduledAt` or `request`. Keep one.'],
      [{ scheduledAt: '2020-03-02 02:00' }, '"scheduledAt" must be a time with its offset'],
      [{ request: {} }, 'ship has several hooks. Give `path`, as one of: ship, form.'],
      [{ request: { path: 'from' } }, 'Did you mean "form"?'],
      [{ request: { ...push('main'), body: { ref: 'main' } } }, "The hook's input, `request.body.after`, failed"],
      [{ request: { ...push('main'), body: { ref: 'main', after: 1 } } }, 'input.sha must be string'],
    ];
    const files = refused.map(([given], n) => [`tests/${n}.yaml`, { flow: 'ship', cases: [{ name: 'a', ...given }] }]);
    const { code, xml } = await runWithReport({
      ...Object.fromEntries(files),
      'flows/broken.yaml': 'name: broken',
      'tests/broken.yaml': { flow: 'broken', cases: [{ name: 'a' }] },
      'tests/good.yaml': { flow: 'target', cases: [{ name: 'a' }] },
    });
    expect(code).toBe(2);
    for (const [, problem] of refused) expect(xml).toContain(problem);
    expect(xml).toContain('flows/broken.yaml:1:1: "steps" is missing.');
    expect(xml).toMatch(/<testsuites [^>]*tests="10" failures="0" errors="9" skipped="1">/);
  },
);

test.concurrent('a project with no tests is an error in the report', async () => {
  expect((await runWithReport({})).xml).toMatch(/errors="1".*has no YAML file/s);
});
