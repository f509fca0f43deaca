import { isIgnored } from '../../../dist/mcp-adapter/operations/health/ignore.js';
import { Samples } from '../../../dist/mcp-adapter/operations/health/samples.js';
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
    ...{ name: 'order', taskQueue: 'q', historyLength: 100, historyBytes: 12_000 },
    pending: { activities: new Map(activity ? [['1', { name: activity }]] : []), childCount: 0 },
    ...more,
  });

  test.each([
    [false, { historyBytes: 13_000 }],
    [false, { historyLength: 101, historyBytes: 14_200 }],
    [true, { historyBytes: 15_000 }],
    [true, { historyBytes: 11_600 }],
    [true, { historyLength: 150, historyBytes: 19_000 }],
    [true, { activity: 'charge' }],
    [true, { name: 'refund' }],
    [true, { marksRetries: true }],
    [true, { buildId: 'older' }],
    [true, { taskQueue: 'staging' }],
  ])('after one of 12 KB and one of 14 KB: %s for %j', (isRead, change) => {
    const samples = new Samples();
    expect([samples.take(run()), samples.take(run({ historyBytes: 14_000 }))]).toEqual([true, true]);
    expect(samples.take(run(change))).toBe(isRead);
  });

  test('does not let one large input stand for the sizes below it', () => {
    const samples = new Samples();
    const taken = [12_000, 90_000, 14_000].map((historyBytes) => samples.take(run({ historyBytes })));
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
    samples.noteHistory(run(change), history);
    expect([samples.mustRead(run(change)), samples.mustRead(run({ name: 'refund' }))]).toEqual([isRead, false]);
  });

  test('takes all of a type that has shown trouble, and no more of another', () => {
    const samples = new Samples();
    const both = () => [samples.take(run()), samples.take(run({ name: 'refund' }))];
    both();
    samples.noteTrouble(run());
    expect(both()).toEqual([true, false]);
  });
});
