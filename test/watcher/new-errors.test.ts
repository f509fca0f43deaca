import { groupOf } from '../../dist/mcp-adapter/operations/health/groups.js';
import { Alerts } from '../../dist/watcher/alerts.js';

const range = (length: number) => Array.from({ length }, (_, n) => n);
const nameOf = (n: number) => `${'bdfgklmn'[n % 8]}a${'prstv'[Math.floor(n / 8)]}o`;
const notFound = range(40).map((n) => `Customer ${nameOf(n)} not found`);

/** The texts of the alerts, as runs of one cause fail one after another. */
async function alertsFor(errors: string[]) {
  const place = () => ({ namespace: 'default', uiUrl: null, consoleUrl: null });
  const alerts = new Alerts({ detailed: async (group) => ({ group, isCounted: true }) }, place, 0);
  const members = errors.map((error, n) => ({
    ...{ error, rootId: `run-${n}`, workflowName: 'order', row: { executionId: `run-${n}` } },
    finding: { code: 'STEP_FAILED', summary: error, since: n },
  }));
  const texts: string[] = [];
  for (const now of range(errors.length + 2)) {
    const group = groupOf('c', members.slice(0, now + 1) as never, { namespace: 'default', since: 0, isCounted: true });
    const faults = [{ cause: 'c', seenAt: now, group }];
    texts.push(
      ...(await alerts.update({ faults, outage: undefined, fullScanSince: now }, now)).map(({ text }) => text),
    );
  }
  return texts;
}

test.each([
  ['forty names', notFound, 1],
  ['forty tenants', range(40).map((n) => `GET https://${nameOf(n)}.shop.example/orders answered 503`), 1],
  ['another key, once', ["KeyError: 'currency'", "KeyError: 'amount'"], 1],
  ['another key, again and again', ["KeyError: 'currency'", ...range(9).map(() => "KeyError: 'amount'")], 2],
  ['another sentence, once', ['Der Kunde ist gesperrt', 'Keine Steuertabelle geladen'], 2],
  ['free text', range(40).map((n) => `${nameOf(n)} `.repeat(n + 1)), 10],
])('a cause whose errors have %s', async (_, errors, count) => {
  expect(await alertsFor(errors)).toHaveLength(count);
});

test('the second alert names the new error, and all that a batch would act on', async () => {
  const [, second] = await alertsFor([...notFound, 'The price list has a gap']);
  expect(second).toContain(
    'another error too: The price list has a gap\n40 × Customer … not found\n1 × The price list has a gap\n',
  );
});
