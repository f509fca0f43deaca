import { fromLocalTime } from '../../dist/platform/time-zones.js';

test.each([
  ['an ordinary time', 'Europe/Paris', '2024-07-01T09:00', 'from', '2024-07-01T07:00:00.000Z'],
  ['a time just after a change', 'Europe/Paris', '2024-03-31T09:00', 'to', '2024-03-31T07:00:00.000Z'],
  ['a time just before a change', 'Europe/Paris', '2024-03-30T23:00', 'to', '2024-03-30T22:00:00.000Z'],
  ['a skipped midnight', 'America/Santiago', '2024-09-08T00:00', 'from', '2024-09-08T04:00:00.000Z'],
  ['a repeated last hour', 'America/Santiago', '2024-04-06T23:59:59.999', 'to', '2024-04-07T03:59:59.999Z'],
  ['a repeated start', 'Europe/Paris', '2024-10-27T02:30', 'from', '2024-10-27T00:30:00.000Z'],
  ['a skipped start', 'Europe/Paris', '2024-03-31T02:30', 'from', '2024-03-31T01:00:00.000Z'],
  ['a skipped end', 'Europe/Paris', '2024-03-31T02:30', 'to', '2024-03-31T00:59:59.999Z'],
] as const)("a backfill's range holds all of its local times and no other: %s", (_, zone, local, bound, moment) => {
  expect(new Date(fromLocalTime(Date.parse(`${local}Z`), zone, bound)).toISOString()).toBe(moment);
});
