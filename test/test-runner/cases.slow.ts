import { failuresIn, runTests } from './support.js';

const call = (path: string) => `uses: http, with: { url: 'http://shop.invalid/${path}' }`;

const TIME = {
  'steptrail.yaml': { history: { maxEvents: 60 } },
  'flows/race.yaml': `
    name: race
    inputs: { nap: { type: string }, limit: { type: string } }
    steps:
      - id: bounded
        timeout: \${{ inputs.limit }}
        parallel:
          - { id: child, workflow: napper, with: { nap: '\${{ inputs.nap }}' } }
          - { id: own, steps: [{ id: short, sleep: 1h }, { id: ping, ${call('ping')} }] }
  `,
  'flows/napper.yaml': `
    name: napper
    inputs: { nap: { type: string } }
    timeout: 10d
    steps:
      - { id: book, ${call('book')}, undo: { ${call('unbook')} } }
      - { id: naps, loop: { until: 'false', max: 3 }, continueOnError: true, steps: [{ id: nap, sleep: '\${{ inputs.nap }}' }] }
  `,
  'tests/race.yaml': `
    flow: race
    cases:
      - name: three naps end just before the timeout
        input: { nap: 1d, limit: 3d1s }
        stubs: &stubs { ping: { output: 1 }, child/book: { output: 2 }, child/book/undo: { output: 3 } }
        expect: { steps: { child/nap: [&done { status: COMPLETED }, *done, *done], child/book/undo: { status: NOT_RUN } } }
      - name: the timeout comes just before the last nap ends
        input: { nap: 1d, limit: 2d23h59m59s }
        stubs: *stubs
        expect:
          error: did not finish within its timeout
          steps: { child/nap: [*done, *done, { status: CANCELED }], child/book/undo: *done, ping: *done }
      - name: the timeout comes before the sibling wakes
        input: { nap: 25m, limit: 59m }
        stubs: *stubs
        expect: { status: FAILED, steps: { ping: { status: NOT_RUN }, "child/naps[1]/nap": *done } }
      - name: a child reaches its own timeout, and undoes its work
        input: { nap: 4d, limit: 100d }
        stubs: *stubs
        expect: { status: FAILED, steps: { child: { status: TIMED_OUT }, child/book/undo: *done } }
  `,
  'tests/napper.yaml': `
    flow: napper
    cases:
      - name: the flow reaches its timeout
        input: { nap: 6d }
        stubs: { book: { output: 1 }, book/undo: { output: 2 } }
        expect: { status: TIMED_OUT, steps: { "naps[0]/nap": { status: COMPLETED } } }
  `,
  'flows/queue.yaml': `
    name: queue
    inputs: { limit: { type: string } }
    steps:
      - { id: all, forEach: [1, 2, 3], timeout: '\${{ inputs.limit }}', steps: [{ id: one, workflow: alone }] }
  `,
  'flows/alone.yaml': 'name: alone\nconcurrency: { limit: 1 }\nsteps: [{ id: work, sleep: 1h }]',
  'flows/impatient.yaml':
    'name: impatient\ntimeout: 1m\nconcurrency: { key: alone, limit: 1 }\nsteps: [{ id: work, set: 1 }]',
  'flows/line.yaml': `
    name: line
    steps:
      - id: both
        parallel:
          - { id: holder, workflow: alone }
          - { id: later, steps: [{ id: pause, sleep: 1s }, { id: waiter, workflow: impatient }] }
  `,
  'tests/line.yaml': `
    flow: line
    cases:
      - name: a child times out while it waits for a slot
        expect:
          status: FAILED
          steps: { holder: { status: COMPLETED }, waiter: { status: TIMED_OUT }, waiter/work: { status: NOT_RUN } }
  `,
  'tests/queue.yaml': `
    flow: queue
    cases:
      - { name: children that share a slot do not fit in less than their sum, input: { limit: 2h59m }, expect: { error: its timeout } }
      - { name: children that share a slot fit in their sum, input: { limit: 3h1s } }
  `,
};

const FORMS = {
  'steptrail.yaml': {
    rateLimits: { shop: { limit: 1, per: '1h' } },
    mcpServers: { docs: { command: 'never-started' } },
  },
  'flows/saga.yaml': `
    name: saga
    steps:
      - id: reserve
        forEach: [a, b, c]
        steps:
          - id: hold
            uses: http
            rateLimit: shop
            with: { url: 'http://shop.invalid/\${{ item }}', headers: { Authorization: '\${{ secrets.UNSET }}' } }
            recover: { if: error.status == 409, set: taken }
            undo: { steps: [{ id: release, uses: http, with: { url: 'http://shop.invalid/undo/\${{ item }}' } }] }
      - id: review
        approval: { approvers: [ada], fields: { percent: { type: integer, maximum: 100, default: 10 } } }
        timeout: 2d
        recover: { if: "error.type == 'TIMEOUT'", approval: { message: Escalated } }
      - { id: paid, wait: { signal: paid }, timeout: 1h }
      - { id: tell, workflow: tell, with: { text: '\${{ steps.paid.output.cents }} paid' } }
    onFailure: [{ id: alert, ${call('alert')} }]
    output: { holds: '\${{ steps.reserve.output }}', review: '\${{ steps.review.output }}', told: '\${{ steps.tell.output }}' }
  `,
  'flows/tell.yaml': `name: tell\ninputs: { text: { type: string } }\nsteps: [{ id: send, ${call('send')} }]\noutput: sent`,
  'tests/saga.yaml': `
    flow: saga
    cases:
      - name: a list is dealt out in the order of the items
        stubs: { hold: [{ output: 1 }, { output: 2 }, { output: 3 }], tell/send: { output: null } }
        approvals: { review: { approved: true, values: { percent: 50 } } }
        signals: &paid { paid: { cents: 5 } }
        expect:
          output: { holds: [1, 2, 3], review: { by: ada, values: { percent: 50 } }, told: sent }
          steps: { tell: { with: { text: 5 paid } }, hold: { with: { headers: { Authorization: '[secret UNSET]' } } } }
      - name: a path wins over an id, an approval escalates, and a child is stubbed whole
        stubs: { hold: { output: 1 }, "reserve[1]/hold": { error: { status: 409 } }, tell: { output: stubbed } }
        approvals: { review/recover: { approved: true, by: bob } }
        signals: *paid
        expect:
          output: { holds: [1, taken, 1], review: { by: bob }, told: stubbed }
          steps: { hold/recover: { output: taken }, tell/send: { status: NOT_RUN } }
      - name: a rejection runs the undos and onFailure
        stubs: &cleanup { hold: { output: 1 }, release: { output: null }, alert: { output: null } }
        approvals: { review: { approved: false, comment: Not today } }
        expect:
          error: Not today
          steps: { "reserve[2]/release": { with: { url: 'http://shop.invalid/undo/c' } }, alert: { attempts: 1 } }
      - name: a wait with no answer times out
        stubs: *cleanup
        approvals: { review: { approved: true } }
        expect: { status: FAILED, steps: { paid: { status: TIMED_OUT } } }
      - name: an approval with no answer and no timeout goes on waiting
        stubs: *cleanup
        expect: { status: RUNNING, steps: { review/recover: { status: WAITING } } }
  `,
  'flows/sort.yaml': `
    name: sort
    steps:
      - id: classify
        agent:
          prompt: Sort this.
          maxTokens: 10
          tools:
            - { name: find, input: { id: { type: string } }, uses: http, with: { url: 'http://shop.invalid/\${{ args.id }}' } }
            - { mcp: docs }
          schema: { type: object, required: [urgent] }
    output: \${{ steps.classify.output }}
  `,
  'tests/sort.yaml': `
    flow: sort
    cases:
      - name: an agent answers at once
        stubs: { classify: { output: { urgent: true } } }
        expect: { output: { urgent: true }, steps: { classify: { with: { prompt: Sort this. } } } }
      - name: an agent calls tools, and repairs its answer
        stubs:
          classify:
            - toolCalls: [{ name: find, arguments: { id: '7' } }, { name: search, arguments: { q: x } }]
            - output: It is not.
            - output: { urgent: false }
          classify/find: { output: found }
          classify/search: { output: { content: [] } }
        expect:
          output: { urgent: false }
          steps: { classify/find: { with: { url: 'http://shop.invalid/7' } }, classify/search: { with: { server: docs } } }
  `,
  'actions/price.ts': `
    import { defineAction } from 'steptrail/action';
    import { z } from 'zod';
    export default defineAction({ input: z.object({ product: z.string() }), run: ({ product }) => product.length });
  `,
  'flows/basket.ts': `
    import { condition, defineSignal, executeChild, proxyActivities, setHandler, sleep } from '@temporalio/workflow';
    import { approval, step } from 'steptrail/workflow';
    export default async function basket({ products, isBuggy }) {
      if (isBuggy) throw new TypeError('A bug.');
      const began = Date.now();
      const prices = [];
      for (const product of products) prices.push(await step('price', { uses: 'price', with: { product } }));
      await sleep('2 days');
      const { by } = await approval('sign_off', { message: 'Fine?' });
      let code;
      setHandler(defineSignal('code'), (given) => void (code = given));
      await condition(() => code !== undefined, '1 day');
      const plain = await proxyActivities({ startToCloseTimeout: '1s', retry: { initialInterval: '1h' } }).legacy(1);
      const told = await executeChild('tell', { args: [{ text: 'hi' }] });
      return { prices, by, code, plain, told, days: Math.floor((new Date().getTime() - began) / 86_400_000) };
    }
  `,
  'tests/basket.yaml': `
    flow: basket
    cases:
      - name: code gets stubs, a decision and a signal
        input: { products: [tea, coffee] }
        stubs: { price: real, "price[1]": { output: 9 }, legacy: [{ error: {} }, { output: old }], tell/send: { output: 1 } }
        approvals: &yes { sign_off: { approved: true } }
        signals: { code: 42 }
        expect:
          output: { prices: [3, 9], by: test, code: 42, plain: old, told: sent, days: 2 }
          steps: { price: [{ with: { product: tea } }, { output: 9 }], legacy: { attempts: 2 }, tell: { output: sent } }
      - name: a condition in code times out
        input: { products: [] }
        stubs: { legacy: { output: 1 }, tell: { output: 2 } }
        approvals: *yes
        expect: { output: { days: 3, told: 2 }, steps: { price: { status: NOT_RUN } } }
  `,
};

test('timers fire in their order, across children, continue-as-new and slots', async () => {
  const { code, cases, problems } = await runTests(TIME);
  expect(failuresIn(problems)).toEqual([]);
  expect([code, cases.length]).toEqual([0, 8]);
}, 300_000);

test('each form takes its answers, and no case passes for the wrong reason', async () => {
  const saga = (name: string, rest: object) => ({
    name,
    stubs: { hold: { output: 1 }, tell: { output: 1 }, release: { output: 1 }, alert: { output: 1 } },
    approvals: { review: { approved: true } },
    signals: { paid: { cents: 1 } },
    ...rest,
  });
  const withStubs = (name: string, stubs: object, expected = {}) =>
    saga(name, { stubs: { ...saga('', {}).stubs, ...stubs }, expect: expected });
  const basket = (name: string, rest: object) => ({
    name,
    input: { products: [] },
    stubs: { legacy: { output: 1 }, tell: { output: 2 } },
    approvals: { sign_off: { approved: true } },
    ...rest,
  });
  const { code, cases, problems } = await runTests({
    ...FORMS,
    'tests/wrong-saga.yaml': {
      flow: 'saga',
      cases: [
        withStubs('undo', { tell: { error: {} }, release: undefined }, { status: 'FAILED' }),
        withStubs('short list', { hold: [{ output: 1 }] }),
        withStubs('no such item', { 'reserve[3]/hold': { output: 1 } }),
        withStubs('unmet failure', { alert: { error: {} } }),
        withStubs('impossible output', { hold: { output: { status: 500 } } }),
        withStubs('no expectation', { tell: { error: { message: 'Down.' } } }),
        saga('bad value', { approvals: { review: { approved: true, values: { percent: 101 } } } }),
        saga('stranger', { approvals: { review: { approved: true, by: 'eve' } } }),
        saga('no answer', { approvals: {} }),
        saga('empty map', { expect: { output: {} } }),
        saga('did not run', { expect: { steps: { alert: { attempts: 1 } } } }),
        saga('ran', { expect: { steps: { paid: { status: 'NOT_RUN' } } } }),
        saga('fewer items', { expect: { steps: { hold: [{ output: 1 }] } } }),
      ],
    },
    'flows/build.yaml': 'name: build\nsteps: [{ id: make, uses: command, with: { argv: [make] } }]',
    'tests/wrong-build.yaml': {
      flow: 'build',
      cases: [{ name: 'impossible exit code', stubs: { make: { output: { exitCode: 2 } } } }],
    },
    'tests/wrong-basket.yaml': {
      flow: 'basket',
      cases: [
        basket('bug', { input: { isBuggy: true } }),
        basket('bad input', { input: { products: [1] }, stubs: { price: { output: 1 } } }),
        basket('bad input hides the error', {
          input: { products: [1] },
          stubs: { price: { error: { message: 'Down.' } } },
          expect: { status: 'FAILED' },
        }),
        basket('endless retries', { stubs: { legacy: { error: {} } } }),
        basket('misspelled pass', { expect: { steps: { 'prcie[1]': { status: 'NOT_RUN' } } } }),
        basket('misspelled signal', { signals: { cdoe: 1 } }),
        basket('misspelled step', { expect: { steps: { prcie: { status: 'NOT_RUN' } } } }),
      ],
    },
  });
  const why = (text: string) => expect.arrayContaining([expect.stringContaining(text)]);
  expect(Object.fromEntries(failuresIn(problems))).toEqual({
    undo: why('reserve[2]/hold/undo/release has no stub'),
    'short list': why('is called more often than the list of "hold" has entries (1)'),
    'no such item': why('The run had no "reserve[3]/hold"'),
    'unmet failure': why('never reached the failure that is given for "alert"'),
    'impossible output': why('Write `error: { status: 500 }`'),
    'no expectation': why('status: expected COMPLETED, got FAILED. Down.'),
    'bad value': why('The decision on review was refused.'),
    stranger: why('eve may not decide'),
    'no answer': why('got RUNNING. It waits for the approval review/recover, with no timeout.'),
    'empty map': why('output: expected {}, got {"holds"'),
    'did not run': why('alert did not run.'),
    ran: why('paid: expected NOT_RUN, got COMPLETED.'),
    'fewer items': why('hold: expected 1 item(s) or pass(es), got 3.'),
    bug: why('The code of basket threw, which would block the run: A bug.'),
    'bad input': why('The input of price is invalid'),
    'bad input hides the error': why('price fails before it reaches the error of its stub. The input of price'),
    'endless retries': why('legacy always fails, and its retries have no `maximumAttempts`.'),
    'impossible exit code': why('Write `error: { status: 2 }`'),
    'misspelled pass': why('prcie[1] did not run, and nothing shows that the flow has such a step.'),
    'misspelled signal': why('The run had no "cdoe"'),
    'misspelled step': why('prcie did not run, and nothing shows that the flow has such a step.'),
  });
  expect([code, cases.length]).toEqual([1, 30]);
}, 300_000);

test.concurrent("a case's fault goes through on.fault, and its text is data", async () => {
  const { problems } = await runTests({
    'flows/page.yaml': {
      name: 'page',
      inputs: { text: { type: 'string' } },
      on: { fault: { if: "fault.state == 'firing'" } },
      steps: [{ id: 'keep', uses: 'file.write', with: { path: 'alerts/${{ inputs.text }}', content: 'x' } }],
      output: ['${{ execution.trigger }}', '${{ inputs.text }}'],
    },
    'tests/page.yaml': {
      flow: 'page',
      cases: [
        {
          name: 'fires',
          fault: { text: '${{ 1 + 1 }}' },
          stubs: { keep: { output: {} } },
          expect: { output: ['fault', '${{ 1 + 1 }}'] },
        },
        { name: 'climbs', fault: { text: '../other' }, stubs: { keep: 'real' }, expect: { error: '..' } },
        { name: 'resolves', fault: { state: 'resolved' }, expect: { status: 'NOT_STARTED' } },
        {
          name: 'wrongly started',
          fault: { text: 'a' },
          stubs: { keep: { output: {} } },
          expect: { status: 'NOT_STARTED' },
        },
        { name: 'wrongly not started', fault: { state: 'resolved' } },
      ],
    },
  });
  expect(failuresIn(problems)).toEqual([
    ['wrongly started', [expect.stringContaining('expected NOT_STARTED, got COMPLETED')]],
    ['wrongly not started', [expect.stringContaining('The `if` of on.fault is false')]],
  ]);
});
