/** Crons near a change of the clocks, judged by the times that Temporal itself lists. */
import { Client, Connection } from '@temporalio/client';
import { parseCron } from '../../dist/workflows/language/definition/triggers/cron.js';
import { onCleanup } from '../support/cleanup.js';
import { timesOf } from '../support/schedule-times.js';
import { startStack, type Stack } from '../support/stack.js';

let stack: Stack;
let client: Client;

beforeAll(async () => {
  stack = await startStack({ worker: false });
  stack.flow('plain', { steps: [{ id: 'a', set: 1 }] });
  client = new Client({
    connection: Connection.lazy({ address: process.env.TEST_ADDRESS }),
    namespace: stack.namespace,
  });
  onCleanup(() => client.connection.close());
});

/** Temporal's own times for a cron, on the zone's clock. */
async function localTimes(cron: string, timeZone: string, from: string, days: number) {
  const scheduleId = `clock ${cron} ${timeZone} ${from}`;
  const manage = (args: object) => stack.mcp.call('workflow_schedule_manage', { scheduleId, ...args });
  await manage({ action: 'set', workflowIdentifier: 'plain', cron, timezone: timeZone });
  const times = await timesOf(client, scheduleId, from, days);
  await manage({ action: 'delete' });
  return times.map((time) => new Date(time).toLocaleString('sv', { timeZone }).slice(0, 16));
}

test.concurrent.each([
  ['02:30', 'America/New_York', 2027, ['03-14 03:30']],
  ['02:30', 'America/New_York', 2099, ['03-08 03:30']],
  ['01:30', 'America/New_York', 2027, []],
  ['02:30', 'Europe/Paris', 2027, ['03-28 03:30']],
  ['01:30', 'Europe/Paris', 2027, []],
  ['01:30', 'Europe/London', 2027, ['03-28 02:30']],
  ['00:00', 'America/Santiago', 2027, ['09-05 01:00']],
  ['23:30', 'America/Santiago', 2027, []],
  ['00:30', 'America/Havana', 2027, ['03-14 01:30']],
  ['02:15', 'Australia/Lord_Howe', 2027, ['10-03 02:45']],
  ['01:45', 'Australia/Lord_Howe', 2027, []],
  ['03:00', 'Pacific/Chatham', 2027, ['09-26 04:00']],
  ['01:30', 'Antarctica/Troll', 2027, ['03-28 03:30']],
])('%s in %s fires once on each day of %i, at that time but for %j', async (time, zone, year, moved) => {
  const [hour, minute] = time.split(':');
  const all = await localTimes(`${minute} ${hour} * * *`, zone, `${year - 1}-12-30`, 370);
  const times = all.filter((each) => each.startsWith(`${year}`)).map((each) => each.slice(5));
  expect([times.length, new Set(times.map((each) => each.slice(0, 5))).size]).toEqual([365, 365]);
  expect(times.filter((each) => !each.endsWith(time))).toEqual(moved);
});

test.concurrent.each([
  ['15,45 2 * * *', 'Europe/Paris', '2027-10-30T12:00Z', '02:15 02:45'],
  ['30 1,3 * * *', 'Europe/Paris', '2027-10-30T12:00Z', '01:30 03:30'],
  ['30 2-4 * * *', 'America/New_York', '2027-03-14T00:00Z', '03:30 04:30'],
  ['0 9 * * SUN', 'America/Santiago', '2027-09-05T00:00Z', '09:00'],
  ['0 9 * * SAT', 'America/Santiago', '2027-09-05T00:00Z', ''],
])('%s in %s fires at these times in the day after %s: %s', async (cron, zone, from, expected) => {
  expect((await localTimes(cron, zone, from, 1)).map((time) => time.slice(11)).join(' ')).toBe(expected);
});

/** The moments of each local time of a cron, worked out minute by minute. A skipped time is read on the old clock. */
function rightTimes(cron: string, timeZone: string, from: string, days: number) {
  const { minutes, hours, weekdays } = parseCron(cron) as any;
  const clock = new Intl.DateTimeFormat('sv', { timeZone, dateStyle: 'short', timeStyle: 'short' });
  const localAt = (time: number) => Date.parse(`${clock.format(time).replace(' ', 'T')}Z`);
  const [start, times] = [Date.parse(from), new Set<number>()];
  let latest = localAt(start);
  for (let time = start + 60_000; time <= start + days * 86_400_000; time += 60_000) {
    for (let local = latest + 60_000, at = time; local <= localAt(time); local += 60_000, at += 60_000) {
      const date = new Date((latest = local));
      const fires = minutes.includes(date.getUTCMinutes()) && hours.includes(date.getUTCHours());
      if (fires && weekdays.includes(date.getUTCDay())) times.add(local === localAt(time) ? time : at);
    }
  }
  return [...times].sort((a, b) => a - b).map((time) => new Date(time).toISOString().replace(':00.000', ''));
}

test.concurrent.each([
  ['0 0-6 * * *', 'America/New_York', '2027-03-13', '2027-11-06'],
  ['30 1,2 * * *', 'America/New_York', '2099-03-07', '2099-10-31'],
  ['*/10 0-21 * * *', 'Europe/Paris', '2027-03-27', '2027-10-30'],
  ['15 * * * SUN', 'Europe/London', '2028-03-25', '2028-10-28'],
  ['0 0,1,22,23 * * SAT,SUN', 'America/Santiago', '2027-04-03', '2027-09-04'],
  ['0 1,23 * * SAT,SUN', 'America/Santiago', '2027-04-03', '2027-09-04'],
  ['30 23 * * SAT', 'America/Nuuk', '2027-03-27', '2027-10-30'],
  ['15,40 0-4 * * *', 'Australia/Lord_Howe', '2027-04-03', '2027-10-02'],
  ['0,50 1-5 * * *', 'Pacific/Chatham', '2027-04-03', '2027-09-25'],
  ['0 2-4 * * *', 'Antarctica/Troll', '2027-03-27', '2027-10-30'],
])('no run of %s in %s is late, lost or doubled after %s or %s', async (cron, timezone, ...dates) => {
  const scheduleId = `exact ${cron} ${timezone}`;
  const set = { action: 'set', scheduleId, workflowIdentifier: 'plain', cron, timezone };
  await stack.mcp.call('workflow_schedule_manage', set);
  for (const from of dates.map((date) => `${date}T00:01Z`))
    expect(await timesOf(client, scheduleId, from, 3)).toEqual(rightTimes(cron, timezone, from, 3));
});

test('a cron with no room for the repeated hour is refused, and the halves that are advised are taken', async () => {
  const timezone = 'America/New_York';
  const entry = { cron: '0 0-2,4-23 * * *', timezone };
  const advice = /Split it into two schedules, one that ends with hour 1 /;
  const set = (cron: string) =>
    stack.mcp.call('workflow_schedule_manage', {
      action: 'set',
      scheduleId: cron,
      workflowIdentifier: 'plain',
      cron,
      timezone,
    });
  await expect(set(entry.cron)).rejects.toThrow(advice);
  const definition = { name: 'busy', on: { schedule: [{ id: 'a', ...entry }] }, steps: [{ id: 'a', set: 1 }] };
  expect(JSON.stringify(await stack.mcp.raw('workflow_validate', { definition: JSON.stringify(definition) }))).toMatch(
    advice,
  );
  await Promise.all(['0 0-1 * * *', '0 2,4-23 * * *'].map(set));
});

test('a cron is refused if the half hour that Lord Howe repeats would make a run late', async () => {
  const set = { action: 'set', scheduleId: 'late', workflowIdentifier: 'plain', timezone: 'Australia/Lord_Howe' };
  // Its only free hour is the one before the change, and 01:15 lies between the two.
  expect(await stack.mcp.refusal('workflow_schedule_manage', { ...set, cron: '15 1-23 * * *' })).toContain(
    'late or doubled when the clocks in Australia/Lord_Howe go back',
  );
});

test.concurrent('one that fires in every hour keeps its pace', async () => {
  expect(await localTimes('*/15 * * * *', 'Europe/Paris', '2027-10-30T12:00Z', 1)).toHaveLength(96);
});
