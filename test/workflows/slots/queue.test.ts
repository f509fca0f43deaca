import fc from 'fast-check';
import { SLOT_LIMITS } from '../../../core/slots.js';
import { SlotQueue } from '../../../workflows/slots/queue.js';

const claim = (id: string, arrivedAt: number, more = {}) => ({
  workflowId: id,
  firstRunId: `first ${id}`,
  runId: `run ${id}`,
  limit: 1,
  onFull: 'queue' as const,
  arrivedAt,
  ...more,
});

const ids = (list: readonly { workflowId: string }[]) => list.map(({ workflowId }) => workflowId);

function lineOf(...claims: ReturnType<typeof claim>[]) {
  const queue = new SlotQueue();
  for (const each of claims) {
    queue.join(each);
    queue.admit();
  }
  return queue;
}

test('waiters stand in the order of their starts, whichever asked first', () => {
  expect(ids(lineOf(claim('a', 1), claim('d', 4), claim('b', 2), claim('c', 3)).waiters)).toEqual(['b', 'c', 'd']);
});

test('an execution that asks again keeps its one slot or place', () => {
  const queue = lineOf(claim('a', 1, { limit: 2 }), claim('b', 2), claim('c', 3));
  expect(queue.join(claim('a', 9))).toBe('holds');
  expect(queue.join(claim('b', 9, { runId: 'after a reset' }))).toBe('waits');
  expect(queue.state).toMatchObject({ holders: [{ workflowId: 'a' }], waiters: [{ runId: 'after a reset' }, {}] });
});

test('the newest replaces, even when its request came in first', () => {
  const replacing = { onFull: 'replace' };
  expect(ids(lineOf(claim('new', 2, replacing), claim('old', 1, replacing)).toReplace())).toEqual(['old']);
  const queue = lineOf(claim('a', 1), claim('patient', 2), claim('b', 3, replacing), claim('c', 4, replacing));
  expect(ids(queue.toReplace())).toEqual(['a', 'b']);
  queue.noteDismissed(queue.toReplace());
  expect([ids(queue.holders), ids(queue.waiters), queue.toReplace()]).toEqual([['a'], ['c', 'patient'], []]);
});

test('a child waits while some holder can still end, and fails once none can', () => {
  const two = { limit: 2 };
  const queue = lineOf(claim('a', 1, two), claim('b', 2, two), claim('a/child', 3, { ...two, ancestors: ['a'] }));
  expect(queue.deadlocked()).toBeUndefined();
  queue.join(claim('b/x/child', 4, { ...two, ancestors: ['b/x', 'b'] }));
  expect(queue.deadlocked()?.claim.workflowId).toBe('b/x/child');
});

test('a child never replaces its own ancestor', () => {
  const two = { limit: 2, onFull: 'replace' };
  const queue = lineOf(claim('a', 1, two), claim('b', 2, two), claim('a/child', 3, { ...two, ancestors: ['a'] }));
  expect(ids(queue.toReplace())).toEqual(['b']);
});

test('nobody is skipped, failed or replaced for the sake of an execution that has closed', () => {
  const stopping = (id: string) => ({ ...claim(id, 0), isStopping: true });
  const skipping = { onFull: 'skip' };
  const skips = lineOf(claim('closed', 1), claim('next', 2, skipping), claim('late', 3, skipping));
  skips.noteClosed(skips.holders, [stopping('closed')]);
  expect(skips.admit()).toEqual([]);
  expect(skips.toSkip()).toMatchObject([{ workflowId: 'late', reason: expect.stringContaining('since next held') }]);

  const family = lineOf(claim('closed', 1), claim('closed/child', 2, { ancestors: ['closed'] }));
  family.noteClosed(family.holders, [stopping('closed')]);
  expect(family.deadlocked()).toBeUndefined();

  const two = { limit: 2, onFull: 'replace' };
  const replaces = lineOf(claim('open', 1, two), claim('closed', 2, two), claim('gone', 3, two), claim('new', 4, two));
  replaces.noteClosed([...replaces.holders, ...replaces.waiters], [stopping('closed'), stopping('gone')]);
  expect([ids(replaces.waiters), replaces.toReplace()]).toEqual([['new'], []]);
});

test('the limit is that of the latest definition to ask, for those who wait too, and outlasts the keeper', () => {
  const under = (limit: number, definedAt?: number) => ({ limit, definedAt });
  const queue = lineOf(
    ...['a', 'b', 'c'].map((id, at) => claim(id, at, under(1, at))),
    claim('raises', 3, under(3, 3)),
  );
  expect(ids(queue.holders)).toEqual(['a', 'b', 'c']);

  for (const late of [claim('lowers', 4, under(1, 4)), claim('retry', 5, under(9, 0)), claim('released', 6, under(9))])
    queue.join(late);
  queue.remove([claim('a', 0), claim('b', 0)]);
  expect(queue.admit()).toEqual([]);
  queue.remove([claim('c', 0)]);
  expect(ids(queue.admit())).toEqual(['raises']);

  const next = new SlotQueue(queue.memory);
  for (const id of ['x', 'y']) next.join(claim(id, 7, under(9, 0)));
  expect(ids(next.admit())).toEqual(['x']);
});

test('with latest, whatever the order of asking and leaving, slots go to ever newer starts and the newest gets one', () => {
  const moves = fc.uniqueArray(fc.record({ began: fc.nat(20), freesSlot: fc.boolean() }), {
    selector: ({ began }) => began,
    minLength: 1,
  });
  fc.assert(
    fc.property(moves, (list) => {
      let queue = new SlotQueue();
      const begun: number[] = [];
      function settle() {
        const admitted = queue.admit();
        queue.noteBegun(admitted);
        begun.push(...admitted.map(({ workflowId }) => Number(workflowId)));
        queue.noteDismissed(queue.superseded());
        expect(queue.waiters.length).toBeLessThan(2);
        queue = new SlotQueue(JSON.parse(JSON.stringify(queue.state)));
      }
      for (const [at, { began, freesSlot }] of list.entries()) {
        queue.join(claim(`${began}`, at + 1, { onFull: 'latest', began: [began, at] }));
        if (freesSlot) queue.remove(queue.holders);
        settle();
      }
      queue.remove(queue.holders);
      settle();
      expect(begun).toEqual(begun.toSorted((a, b) => a - b));
      expect(begun.at(-1)).toBe(Math.max(...list.map(({ began }) => began)));
    }),
  );
});

test('a retry that accepted being superseded gives way only to those who came after that', () => {
  const latest = (began: number, more = {}) => ({ onFull: 'latest', began: [began], ...more });
  const queue = lineOf(claim('new', 2, latest(2)), claim('old', 4, latest(1, { acceptedAt: 3 })));
  expect(queue.superseded()).toEqual([]);
  queue.join(claim('newest', 5, latest(5)));
  expect(ids(queue.superseded())).toEqual(['old']);
});

test('a full line refuses a newcomer, and can still be carried to the next run', () => {
  const queue = lineOf(...Array.from({ length: 2000 }, (_, n) => claim(`${n}`.padEnd(400, 'é'), n)));
  expect(queue.join(claim('late'.padEnd(400, 'é'), 9999))).toMatchObject({
    refusal: expect.stringContaining('already wait'),
  });
  expect(Buffer.byteLength(JSON.stringify(queue.state))).toBeLessThan(SLOT_LIMITS.lineBytes + 10_000);
});

test('no holder ever has more company than its own limit allows, and no slot stays unused', () => {
  const moves = fc.array(fc.record({ id: fc.nat(12), limit: fc.integer({ min: 1, max: 4 }), leaves: fc.boolean() }), {
    maxLength: 60,
  });
  fc.assert(
    fc.property(moves, (list) => {
      let queue = new SlotQueue();
      for (const [at, { id, limit, leaves }] of list.entries()) {
        if (leaves) queue.remove([claim(`${id}`, at)]);
        else queue.join(claim(`${id}`, at, { limit }));
        queue.admit();
        queue = new SlotQueue(JSON.parse(JSON.stringify(queue.state)));
        const { holders, waiters } = queue;
        expect(holders.filter((holder) => holder.limit < holders.length)).toEqual([]);
        if (waiters[0]) expect([waiters[0], ...holders].some((each) => each.limit <= holders.length)).toBe(true);
        expect(new Set(ids([...holders, ...waiters])).size).toBe(holders.length + waiters.length);
      }
    }),
  );
});
