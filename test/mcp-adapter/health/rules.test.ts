import { isIgnored } from '../../../dist/mcp-adapter/operations/health/ignore.js';
import { mayHideBackoff, Samples } from '../../../dist/mcp-adapter/operations/health/samples.js';
import { parseSettings } from '../../../dist/project/settings/index.js';

describe('ignore', () => {
  const rulesOf = (entry: string) => parseSettings('steptrail.yaml', `ignore:\n  - { ${entry} }`).ignore;
  const found = {
    workflows: ['Transfer', 'Payroll'],
    code: 'STEP_FAILED',
    cause: 'c0ffee',
    errorTypes: ['NoFunds'],
    error: 'NoFunds: Account 17 is empty',
  };

  test.each([
    [true, 'workflow: Transfer'],
    [true, 'workflow: Payroll, errorType: NoFunds, code: STEP_FAILED, cause: c0ffee'],
    [false, 'workflow: Transfer, errorType: Timeout'],
    [false, 'workflow: transfer'],
    [false, 'code: MAY_BE_ABANDONED'],
    [false, 'cause: decade'],
    [true, 'cause: c0ffee, errorText: is empty'],
    [false, 'cause: c0ffee, errorText: is frozen'],
    [true, 'cause: c0ffee, until: 2027-03-02'],
    [false, 'cause: c0ffee, until: 2027-03-01'],
    [false, 'cause: c0ffee, until: "2027-03-01T13:00:00+02:00"'],
  ])('is %s for { %s }', (isMatch, entry) => {
    expect(isIgnored(rulesOf(entry), found, Date.parse('2027-03-01T12:00:00Z'))).toBe(isMatch);
  });

  test.each([
    ['until: 2027-03-01', /would hide every fault/],
    ['code: STEP_FALED', /STEP_FAILED/],
    ['code: COMPLETED', /code/],
    ['workflow: A, until: 2d', /must be a date/],
    ['workflow: A, until: 2027-02-30', /must be a date/],
    ['workflow: A, until: "2027-03-01T09:00:00"', /with its zone/],
    ['cause: 123456789012', /in quotes/],
    ['workflow: A, error: B', /errorType/],
  ])('refuses { %s }', (entry, message) => {
    expect(() => rulesOf(entry)).toThrow(message);
  });
});

describe('the sample of histories', () => {
  const run = ({ activity = '', ...more } = {}): any => ({
    ...{ name: 'order', taskQueue: 'q', historyLength: 100, historyBytes: 11_000 },
    pending: { activities: new Map(activity ? [['1', { name: activity }]] : []), childCount: 0 },
    ...more,
  });

  test.each([
    [false, { historyBytes: 11_500 }],
    [false, { historyLength: 99, historyBytes: 12_100 }],
    [true, { historyBytes: 12_500 }],
    [true, { historyBytes: 10_600 }],
    [true, { historyLength: 150, historyBytes: 19_000 }],
    [true, { activity: 'charge' }],
    [true, { name: 'refund' }],
    [true, { marksRetries: true }],
    [true, { buildId: 'older' }],
    [true, { taskQueue: 'staging' }],
  ])('after one of 11 KB and one of 12 KB: %s for %j', (isRead, change) => {
    const samples = new Samples();
    expect([samples.take(run()), samples.take(run({ historyBytes: 12_000 }))]).toEqual([true, true]);
    expect(samples.take(run(change))).toBe(isRead);
  });

  test('reads a history whose size lies well between those of two that were read', () => {
    const samples = new Samples();
    const taken = [12_000, 22_000, 17_000].map((historyBytes) => samples.take(run({ historyBytes })));
    expect(taken).toEqual([true, true, true]);
  });

  const local = { type: 'local_activity' };
  const step = { type: 'activity', label: {} };
  test.each([
    [true, 'a local activity', { operations: [local] }, { historyLength: 6 }],
    [false, 'a local activity, if too short for a backoff', { operations: [local] }, { historyLength: 5 }],
    [false, "the interpreter's own local activity", { operations: [local], isInterpreted: true }, {}],
    [false, 'a note', { operations: [{ ...local, note: {} }] }, {}],
    [false, 'an activity', { operations: [{ type: 'activity' }] }, {}],
    [true, 'a step whose retries leave no mark', { operations: [step] }, {}],
    [false, 'a step whose retries are marked', { operations: [step] }, { marksRetries: true }],
  ])('must read is %s for a type that has %s', (isRead, _what, history: any, change) => {
    const samples = new Samples();
    if (mayHideBackoff(run(change), history)) samples.stopSampling(run(change), 'backoff');
    expect([samples.mustRead(run(change)), samples.mustRead(run({ name: 'refund' }))]).toEqual([isRead, false]);
  });

  test('takes all of a type that has shown trouble, and no more of another', () => {
    const samples = new Samples();
    const both = () => [samples.take(run()), samples.take(run({ name: 'refund' }))];
    both();
    samples.stopSampling(run(), 'any');
    samples.stopSampling(run(), 'backoff');
    expect(samples.mustRead(run({ historyLength: 5 }))).toBe(true);
    expect(both()).toEqual([true, false]);
  });
});
