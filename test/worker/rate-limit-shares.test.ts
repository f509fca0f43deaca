import { claimsIn, formatClaim } from '../../project/temporal/rate-limit-workers.js';
import { PacedSlots } from '../../worker/rate-limits/paced-slots.js';
import { claimsToRepeat, sharesOf } from '../../worker/rate-limits/share.js';

const NOW = 1_000_000;
const LIMIT = 5;

/** A poll of the worker that started at `startedAt`. */
function poll(startedAt: number, calls: number, { revision = 0, hasLeft = false, agoMs = 0, busyUntil = 0 } = {}) {
  return {
    identity: formatClaim({ startedAt, identity: '1@host', revision, calls, busyUntil, hasLeft }),
    lastSeenAt: NOW - agoMs,
  };
}

const shares = (startedAt: number, polls) => sharesOf(LIMIT, { startedAt, identity: '1@host' }, claimsIn(polls), NOW);

test.each([1, 2, 3, 5, 7])('the even parts of %i workers add up to the limit', (count) => {
  const workers = Array.from({ length: count }, (_, index) => index);
  const polls = workers.map((worker) => poll(worker, 0)).reverse();
  const parts = workers.map((worker) => shares(worker, polls).fair);
  expect(parts.reduce((sum, part) => sum + part)).toBe(5);
  expect(parts[0] - parts.at(-1)!).toBe(5 % count === 0 ? 0 : 1);
});

test.each([
  ['still uses the whole limit', [poll(1, 5)], { fair: 2, free: 0 }],
  ['has since claimed less', [poll(1, 3, { revision: 1, agoMs: 9 }), poll(1, 5)], { fair: 2, free: 2 }],
  ['has left just after a call', [poll(1, 4, { hasLeft: true, busyUntil: NOW + 1 })], { fair: 5, free: 1 }],
  ['has left', [poll(1, 4, { hasLeft: true, busyUntil: NOW })], { fair: 5, free: 5 }],
  ['is late', [poll(1, 3, { agoMs: 14_000 })], { fair: 2, free: 2 }],
  ['was killed just after a call', [poll(1, 3, { agoMs: 15_000, busyUntil: NOW + 1 })], { fair: 5, free: 2 }],
  ['was killed', [poll(1, 3, { agoMs: 15_000 })], { fair: 5, free: 5 }],
  ['is no worker of ours', [{ identity: 'someone', lastSeenAt: NOW }], { fair: 5, free: 5 }],
])('a newcomer beside one that %s', (_, others, expected) => {
  expect(shares(2, [...others, poll(2, 5)])).toEqual(expected);
});

test('a call that counts for longer than Temporal lists its worker is listed again', () => {
  const polls = [
    poll(1, 1, { agoMs: 61_000, busyUntil: NOW + 3_600_000 }),
    poll(2, 1, { agoMs: 61_000, busyUntil: NOW }),
    poll(3, 1, { busyUntil: NOW + 3_600_000 }),
  ];
  expect(claimsToRepeat(claimsIn(polls), NOW)).toMatchObject([
    { startedAt: 1, revision: 1, calls: 1, busyUntil: NOW + 3_600_000, hasLeft: true },
  ]);
});

test('a worker learns at once of a call that counts for long, so that it can tell the others before it is killed', async () => {
  const { signal } = new AbortController();
  const slots = new PacedSlots(3_600_000);
  slots.setShare(1);
  const learnt: string[] = [];
  const ofMinute = slots.busyBeyond(Date.now() + 60_000, signal).then(() => learnt.push('minute'));
  void slots.busyBeyond(Date.now() + 86_400_000, signal).then(() => learnt.push('day'));
  await slots.reserveSlot({}, signal);
  await new Promise(setImmediate);
  expect(learnt).toEqual([]);

  slots.markSlotUsed();
  await ofMinute;
  await new Promise(setImmediate);
  expect(learnt).toEqual(['minute']);
});
