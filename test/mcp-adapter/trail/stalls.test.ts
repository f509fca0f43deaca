/** Stalls that raise no error, each beside the healthy runs that look like it. stalls.slow.ts has them on a server. */
import { parsePending } from '../../../mcp-adapter/temporal/parse/pending.js';
import { haveSameInput } from '../../../mcp-adapter/trail/diagnosis/calls.js';
import { examine } from '../../../mcp-adapter/trail/diagnosis/index.js';
import { waitingForSlot } from '../../../mcp-adapter/trail/diagnosis/limit-rules.js';
import { warningsOf } from '../../../mcp-adapter/trail/diagnosis/warnings.js';
import { Execution } from '../../../mcp-adapter/trail/execution.js';
import { sketchOf } from '../../../mcp-adapter/trail/sketch.js';
import { PayloadValue } from '../../../mcp-adapter/trail/value.js';
import { parseSettings } from '../../../project/settings/index.js';
import { History, read, START } from './history-builder.js';

const HOUR = 3_600_000;
const NOW = START + 24 * HOUR;
const ago = (ms: number) => new Date(NOW - ms).toISOString();

/**
 * A history from words. `a` is a call of that activity which completes, `a!` one that fails, and `a:x` one with an input.
 * `5s` is a timer that fires. `?` after either leaves it open, and `@name` is a signal.
 */
function historyOf(script: string) {
  const history = new History().task();
  const open: object[] = [];
  for (const word of script.split(' ')) {
    const [, name, input = '', mark] = /^([^:!?]+)(?::(\w+))?([!?]?)$/.exec(word)!;
    if (name === 'CANCEL') history.add('workflowExecutionCancelRequested');
    else if (name.startsWith('@')) history.add('workflowExecutionSignaled', { signalName: name });
    else if (/^\d+s$/.test(name)) {
      const timerId = String(history.events.length);
      history.add('timerStarted', { timerId, startToFireTimeout: name });
      if (mark !== '?') history.add(mark === '!' ? 'timerCanceled' : 'timerFired', { timerId });
    } else {
      const scheduledEventId = history.schedule(name, input);
      const failure = { message: `${name} ${input} failed` };
      if (mark === '?') open.push({ activityId: name, state: 2, lastStartedTime: ago(HOUR) });
      else
        history.add(mark ? 'activityTaskFailed' : 'activityTaskCompleted', {
          scheduledEventId,
          ...(mark && { failure }),
        });
    }
    if (mark !== '?') history.task();
  }
  return { history, open };
}

function factsOf(script: string, more = {}, activity = {}) {
  const { history, open } = historyOf(script);
  const described = { pendingActivities: open.map((each) => ({ ...each, ...activity })) };
  const pending = parsePending(described as never, PayloadValue.of);
  return {
    execution: new Execution({ ...read(history.events).source, pending }),
    now: NOW,
    queues: new Map(),
    ...more,
  };
}

const warningCodes = (facts) => warningsOf(facts).map(({ code }) => code);
const rows = (count: number) => Array.from({ length: count }, (_, row) => `load:${row}!`).join(' ');

test.each([
  ['STEP_FAILING', 'is in its backoff', 'get! 5s get! 5s get! 5s?'],
  ['STEP_FAILING', 'is on its next call', 'get get! get! get! get?'],
  ['STEP_FAILING', 'logs each failure', 'get! log 5s get! log 5s get! log?'],
  ['STEP_FAILING', 'also gets signals', 'get! 5s get! @note 5s get! 5s?'],
  ['STEP_FAILING', 'fails on ten items in a row', `load:ok ${rows(10)} load:next?`],
  ['PROGRESSING', 'fails on nine items in a row', `load:ok ${rows(9)} load:next?`],
  ['WAITING_FOR_TIMER', 'has failed twice', 'get! 5s get! 5s?'],
  ['WAITING_FOR_TIMER', 'has recovered', 'get! 5s get! 5s get! 5s get 5s?'],
  ['WAITING_FOR_TIMER', 'has given up, and sleeps until tomorrow', 'get! 5s get! 5s get! 86400s?'],
  ['PROGRESSING', 'has gone on to a fallback', 'get! 5s get! 5s get! other?'],
  ['PROGRESSING', 'calls only when it is asked to', '@try get! @try get! @try get! @try get?'],
])('%s is a loop that %s', (code, _what, script) => {
  expect(examine(factsOf(script)).code).toBe(code);
});

test('calls are not taken for repeats because their inputs are offloaded', () => {
  const callsWith = (value: PayloadValue) => [1, 2].map(() => ({ type: 'activity', input: [value] }) as never);
  expect(haveSameInput(callsWith(PayloadValue.of('a')))).toBe(true);
  expect(haveSameInput(callsWith(new PayloadValue({ kind: 'offloaded', reference: {}, bytes: 300_000 })))).toBe(false);
});

test.each([
  [['CANCEL_IGNORED'], 'goes on polling', 'get 5s! CANCEL get 5s get 5s?'],
  [['CANCEL_IGNORED'], 'goes on through its items', 'load:a CANCEL load:b load:c load:d?'],
  [['CANCEL_IGNORED'], 'goes back to sleep', '60s! CANCEL 60s?'],
  [['CANCEL_IGNORED'], 'does nothing', 'get CANCEL'],
  [['CANCEL_IGNORED'], 'does nothing, though it gets signals', 'get CANCEL @note'],
  [['CANCEL_IGNORED'], 'goes on, and waits for input', 'pay CANCEL ship'],
  [[], 'cleans up, and sleeps', 'book CANCEL unbook 86400s?'],
  [[], 'cleans up', 'book CANCEL unbook?'],
  [[], 'undoes each call through the same activity', 'post:a post:b post:c CANCEL post:x post:y post:z post:done?'],
  [[], 'polls until its cleanup is done', 'create status 5s status CANCEL delete status 5s status 5s status 5s?'],
  [[], 'reports once more', 'report CANCEL report?'],
  [[], 'waits out a period of grace', '60s! CANCEL 86400s?'],
])('%j is given for a run that is asked to cancel, and %s', (codes, _what, script) => {
  expect(warningCodes(factsOf(script))).toEqual(codes);
});

test.each([
  [['CANCEL_IGNORED'], 'goes on to the next of those', 'reserve CANCEL pay?'],
  [['CANCEL_IGNORED'], 'goes on to one of the last, and sleeps', 'reserve pay CANCEL ship 86400s?'],
  [['CANCEL_IGNORED'], 'goes on to one of the last, and waits for input', 'reserve pay CANCEL ship'],
  [['CANCEL_IGNORED'], 'only sleeps, and then waits for input', 'reserve CANCEL 5s'],
  [[], 'is in the `finally` that they have too', 'reserve CANCEL release report?'],
  [[], 'polls in that `finally`', 'reserve CANCEL release 120s?'],
  [[], 'makes a call that they do not', 'reserve CANCEL pay refund'],
  [[], 'cleans up through a call that it had made', 'reserve CANCEL reserve:none 86400s?'],
])('beside the calls of completed runs, %j is given for a cancelled run that %s', (codes, _what, script) => {
  const usualCalls = [['reserve', 'pay', 'ship', 'release', 'report']];
  expect(warningCodes(factsOf(script, { usualCalls }))).toEqual(codes);
});

test.each([
  [['MAY_BE_ABANDONED'], 'waits after a failure', 'create mail!'],
  [['MAY_BE_ABANDONED'], 'was signalled once, and waits after a failure', '@start mail!'],
  [[], 'handled the failure', 'mail! sms'],
  [[], 'has had input since', 'mail! @answer'],
  [[], 'waits with a timeout', 'mail! 60s?'],
  [[], 'serves requests', '@order mail @order mail!'],
  [[], 'went on after such a failure before', 'load:a! load:b load:c!'],
])('%j is given for a run that %s', (codes, _what, script) => {
  expect(warningCodes(factsOf(script))).toEqual(codes);
});

describe('with completed runs that took at most a minute', () => {
  const time = { count: 20, p50Ms: 30_000, maxMs: 60_000 };
  const usual = { run: time, steps: new Map([['work', time]]) };

  test.each([
    [['UNUSUALLY_SLOW'], 'has an activity that has run for an hour', 'work?', {}, {}],
    [['UNUSUALLY_SLOW'], 'has waited for a day', 'work', {}, {}],
    [[], 'has an activity that heartbeats', 'work?', {}, { lastHeartbeatTime: ago(5000) }],
    [[], 'sleeps', 'work 90000s?', {}, {}],
    [[], 'slept for most of that day', 'work 86300s', {}, {}],
    [[], 'serves requests', '@order work @order work', {}, {}],
    [[], 'is within `expect`', 'work?', { expected: { duration: 48 * HOUR, steps: { work: 48 * HOUR } } }, {}],
  ])('%j is given for a run that %s', (codes, _what, script, more, activity) => {
    expect(warningCodes(factsOf(script, { usual, ...more }, activity))).toEqual(codes);
  });
});

describe('behind a worker that is full', () => {
  const holder = { executionId: 'other', name: 'render', startedAt: NOW - HOUR };
  const late = { ...holder, usual: { maxMs: 60_000 } };

  test.each([
    ['WORKERS_STALLED', 'its slot is held by an activity that is far past its usual time', [late], 0],
    ['WORKERS_STALLED', 'the holder is past its `expect`', [{ ...holder, expectedMs: HOUR / 2 }], 0],
    ['WORKERS_STALLED', "the holder is past its run's `duration`", [{ ...holder, expectedRunMs: HOUR / 2 }], 0],
    ['WORKERS_STALLED', 'the holder is late, in a run that may last a day', [{ ...late, expectedRunMs: 24 * HOUR }], 0],
    ['WORKERS_STALLED', 'the holder is silent, and nothing says that it takes this long', [holder], 0],
    ['QUEUED', 'one of the holders is within its usual time', [late, { ...holder, usual: { maxMs: HOUR } }], 0],
    ['QUEUED', 'the holder is only somewhat slower than usual', [{ ...holder, usual: { maxMs: HOUR / 2 } }], 0],
    ['QUEUED', 'the holder is within its `expect`', [{ ...late, expectedMs: 2 * HOUR }], 0],
    ['WORKERS_STALLED', 'no open run holds its slot', [], 0],
    ['QUEUED', 'the holder heartbeats', [{ ...late, heartbeatAt: NOW - 5000 }], 0],
    ['QUEUED', 'the holder usually takes this long', [{ ...holder, usual: { maxMs: 2 * HOUR } }], 0],
    ['QUEUED', 'it finishes activities', [late], 3],
    ['QUEUED', 'the holders could not be found', undefined, 0],
    ['QUEUED', 'the holder is silent, and the settings do not load', [holder], 0, 'a typo'],
  ])('a run is %s when %s', (...[code, , slotHolders, endedLately, settingsError]) => {
    const activitySlots = { used: 1, available: 0, endedLately };
    const worker = { identity: 'w1', sdk: '', startedAt: START, at: NOW, hasShutDown: false, activitySlots };
    const queues = new Map([['main', { workflowPollers: [], activityPollers: [], workers: [worker] }]]);
    expect(
      examine(factsOf('work?', { queues, slotHolders, settingsError }, { state: 1, scheduledTime: ago(HOUR) })).code,
    ).toBe(code);
  });
});

test.each([
  [['NEAR_LIMIT'], { historyLength: 41_000 }],
  [['NEAR_LIMIT'], { historySizeBytes: 42_000_000 }],
  [[], { historyLength: 40_000, historySizeBytes: 41_000_000 }],
])('Describe alone gives %j for %j', (codes, workflowExecutionInfo) => {
  const pending = parsePending({ workflowExecutionInfo } as never, PayloadValue.of);
  const execution = sketchOf({ executionId: 'a', runId: 'r', name: 'w', taskQueue: 'q', startedAt: START, pending });
  expect(warningCodes({ execution, now: START, queues: new Map() })).toEqual(codes);
});

test.each([
  ['{ duration: 30 }', /yaml:2:21: "duration": 30 is not a duration/],
  ['{ waiting: 0s }', /"waiting" must be longer than 0s/],
  ['{ steps: { Charge: soon } }', /Charge.*"soon" is not a duration/],
  ['{ duraton: 1m }', /duraton/],
])('`expect` refuses %s', (entry, message) => {
  expect(() => parseSettings('steptrail.yaml', `expect:\n  Ship: ${entry}\n`)).toThrow(message);
});

test('a keeper whose tasks time out is put down to its workers, and not to an encryption key', () => {
  const { summary, remedies } = waitingForSlot({
    execution: { id: 'waiter', awaitedSlot: { key: 'deploy', limit: 1, askedAt: START, eventId: 5 } },
    now: NOW,
    slotBlock: { kind: 'failing', timesOut: true, since: START },
  } as never)!;
  expect(summary).toMatch(/keeps that key's slots: its workflow tasks time out\.$/);
  expect(remedies[0].reason).toMatch(/^Check that the workers are not overloaded or crashing\./);
});
