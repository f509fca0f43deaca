import { failuresIn, runTests } from './support.js';

test('cases can judge labels, retry.if, sleep.until and detach', async () => {
  const { problems, cases } = await runTests({
    'flows/mail.yaml': `{ name: mail, inputs: { to: { type: string } }, steps: [{ id: send, fail: It ran. }] }`,
    'flows/remind.yaml': `
      name: remind
      inputs: { to: { type: string }, at: { type: string } }
      labels: { to: '\${{ inputs.to }}' }
      timeout: 3650d
      steps:
        - { id: due, sleep: { until: '\${{ inputs.at }}' } }
        - { id: find, uses: http, with: { url: 'http://shop.invalid/' }, retry: { if: error.status == 404 } }
        - { id: tell, workflow: mail, with: { to: '\${{ inputs.to }}' }, detach: true }
    `,
    'flows/coded.ts': `
      import { step } from 'steptrail/workflow';
      export default async function ({ workflow }: any) {
        const until = new Date(Date.now() + 30 * 86_400_000);
        await step('due', { sleep: { until } });
        await step('tell', { workflow, with: { to: 'ada' }, detach: true });
        return Date.now() >= until.getTime();
      }`,
    'tests/remind.yaml': `
      flow: remind
      cases:
        - name: all goes well
          input: &input { to: ada, at: '2020-01-01T10:00+01:00' }
          stubs: { find: [{ error: { status: 404 } }, { output: 1 }] }
          expect:
            labels: { to: ada }
            steps: { due: { with: { until: '2020-01-01T09:00:00.000Z' } }, find: { attempts: 2 }, tell: { with: { to: ada } } }
        - name: the time is after the timeout
          input: { to: ada, at: '2099-01-01T00:00Z' }
          expect: { status: TIMED_OUT }
        - name: the start fails
          input: *input
          stubs: { find: { output: 1 }, tell: { error: { message: Temporal is down. } } }
          expect: { error: Temporal is down, steps: { tell: { attempts: 3 } } }
        - name: wrong label
          input: *input
          stubs: { find: { output: 1 } }
          expect: { labels: { to: bob } }
    `,
    'tests/coded.yaml': `
      flow: coded
      cases:
        - { name: a month passes, input: { workflow: mail }, expect: { output: true, steps: { tell: { with: { to: ada } } } } }
        - { name: no such flow, input: { workflow: male }, expect: { error: male was not started } }
    `,
  });
  expect(cases).toHaveLength(6);
  expect(failuresIn(problems)).toEqual([['wrong label', [expect.stringContaining('expected "bob", got "ada"')]]]);
});
