/** What the first release stored. */
import assert from 'node:assert/strict';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { until } from '../../../../bench/support/lab.js';
import { PAGE } from '../outside.js';

export const READ_BY_BOTH = ['items', 'approval', 'parent', 'coded', 'unpaid', 'saga', 'booking', 'backoff'];

async function callOverHttp(url, token, name, args) {
  const client = new Client({ name: 'upgrade', version: '1' });
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));
  const { isError, content } = await client.callTool({ name, arguments: args });
  assert(!isError, content[0].text);
}

export const SCENARIOS = {
  'a forEach goes on from its item, through continue-as-new, with an offloaded value': {
    async begin(release) {
      await release.start('items');
      await release.reaches('items', 'WAITING_FOR_INPUT');
      const runs = await release.runCount('items');
      assert(runs > 1, 'The release must have continued as new.');
      return runs;
    },
    async finish(checkout, outside, runsBefore) {
      await checkout.signal('items');
      await checkout.ends('items', 'COMPLETED');
      const items = [...Array(12).keys()];
      const whole = { executionId: 'items', pointer: '/result', pageBytes: 1_000_000 };
      const { value } = await checkout.call('workflow_execution_get_step', whole);
      assert.deepEqual(value.sent, items);
      assert(value.page === PAGE, 'The offloaded value has changed.');
      assert.deepEqual(outside.effectsOf('items'), ['large', ...items.map(String)]);
      assert((await checkout.runCount('items')) > runsBefore, 'The checkout must have continued as new.');
    },
  },

  "an approval is decided with one of the release's tokens, and a revoked one stays refused": {
    async begin(release) {
      const create = async (name) => (await release.command('token', 'create', name, '--scopes', 'approve')).trim();
      const tokens = { lead: await create('lead'), leaver: await create('leaver') };
      await release.command('token', 'revoke', 'leaver');
      await release.start('approval');
      await release.reaches('approval', 'WAITING_FOR_INPUT');
      return tokens;
    },
    async finish(checkout, outside, { lead, leaver }) {
      const decision = { executionId: 'approval', path: 'gate', approved: true };
      await assert.rejects(callOverHttp(checkout.mcpUrl, leaver, 'workflow_approve', decision), /revoked/);
      assert.deepEqual(outside.effectsOf('approval'), ['quote']);
      await callOverHttp(checkout.mcpUrl, lead, 'workflow_approve', decision);
      await checkout.ends('approval', 'COMPLETED', ['lead', 10]);
      assert.deepEqual(outside.effectsOf('approval'), ['quote', 'pay']);
    },
  },

  'a child finishes, and its parent after it': {
    async begin(release) {
      await release.start('parent');
      await release.reaches('parent', 'WAITING_FOR_INPUT');
      const steps = await until('the steps beside the child', async () => {
        const all = await release.steps('parent');
        return all.filter(({ status }) => status === 'COMPLETED').length === 3 && all;
      });
      return steps.find(({ nodeId }) => nodeId === 'kid').childExecutionId;
    },
    async finish(checkout, outside, childId) {
      await checkout.signal(childId, 22);
      await checkout.ends('parent', 'COMPLETED', [42, 'left', 'right']);
      assert.deepEqual(outside.effectsOf('child'), ['before', 'after']);
      assert.deepEqual(outside.effectsOf('parent').sort(), ['after', 'left', 'right']);
    },
  },

  'a TypeScript flow replays and finishes': {
    async begin(release, outside) {
      await release.start('coded', { url: outside.url, name: 'coded' });
      await until('its first step', async () => (await release.steps('coded'))[0].status === 'COMPLETED');
    },
    async finish(checkout, outside) {
      await checkout.signal('coded');
      await checkout.ends('coded', 'COMPLETED', 2);
      assert.deepEqual(outside.effectsOf('coded'), ['before', 'charge']);
    },
  },

  'a failed TypeScript flow is retried from its failed step': {
    async begin(release, outside) {
      await release.start('coded', { url: outside.url, name: 'unpaid' }, 'unpaid');
      await release.signal('unpaid');
      await release.ends('unpaid', 'FAILED');
    },
    async finish(checkout, outside) {
      await checkout.call('workflow_execution_retry', { executionId: 'unpaid' });
      await checkout.ends('unpaid', 'COMPLETED', 2);
      assert.deepEqual(outside.effectsOf('unpaid'), ['before', 'charge']);
      assert.equal(outside.keyCount('unpaid', 'charge'), 1);
    },
  },

  "a TypeScript flow's first write, which timed out, is not sent with a new key unasked": {
    async begin(release, outside) {
      await release.start('hasty', outside.url);
      await release.ends('hasty', 'FAILED');
    },
    finish: (checkout) =>
      assert.rejects(checkout.call('workflow_execution_retry', { executionId: 'hasty' }), /outcome_unknown/),
  },

  'a failed YAML run is diagnosed and resumed, and repeats only what was undone': {
    async begin(release) {
      await release.start('saga');
      await release.ends('saga', 'FAILED');
    },
    async finish(checkout, outside) {
      const { code, step, summary } = await checkout.diagnose('saga');
      assert.deepEqual([code, step.path], ['STEP_FAILED', 'charge']);
      assert.match(summary, /402/);
      await checkout.call('workflow_execution_retry', { executionId: 'saga' });
      await checkout.ends('saga', 'COMPLETED', PAGE.length);
      assert.deepEqual(outside.effectsOf('saga'), ['large', 'reserve', 'release', 'reserve', 'charge']);
    },
  },

  'a retry of a list of children repeats no finished write, and keeps the keys of the failed ones': {
    async begin(release) {
      await release.start('invoices');
      await release.ends('invoices', 'FAILED');
    },
    async finish(checkout, outside) {
      await checkout.call('workflow_execution_retry', { executionId: 'invoices' });
      await checkout.ends('invoices', 'COMPLETED');
      const effects = ['invoices', 'ann', 'bob', 'cy'].map(outside.effectsOf);
      assert.deepEqual(effects, [['link'], ['draft'], ['draft', 'charge'], ['draft', 'charge']]);
      assert.deepEqual([outside.keyCount('bob', 'charge'), outside.keyCount('cy', 'charge')], [1, 1]);
    },
  },

  'so does the retry of a run that a schedule started': {
    async begin(release) {
      const settings = { workflowIdentifier: 'invoice', input: { who: 'dee' }, cron: '0 9 29 2 *' };
      await release.call('workflow_schedule_manage', { action: 'set', scheduleId: 'billing', ...settings });
      await release.call('workflow_schedule_manage', { action: 'trigger', scheduleId: 'billing' });
      const { executionId } = await until('its run', async () => (await release.schedule('billing'))?.recentRuns[0]);
      await release.ends(executionId, 'FAILED');
      return executionId;
    },
    async finish(checkout, outside, executionId) {
      await checkout.call('workflow_execution_retry', { executionId });
      await checkout.ends(executionId, 'COMPLETED');
      assert.deepEqual([outside.effectsOf('dee'), outside.keyCount('dee', 'charge')], [['draft', 'charge'], 1]);
    },
  },

  'a run that the release had resumed continues as new, fails, and is retried with a new key for what it undid': {
    async begin(release) {
      await release.start('resumed');
      await release.reaches('resumed', 'WAITING_FOR_INPUT');
      await release.call('workflow_execution_stop', { executionId: 'resumed' });
      await release.ends('resumed', 'CANCELED');
      await release.call('workflow_execution_retry', { executionId: 'resumed' });
      await release.reaches('resumed', 'WAITING_FOR_INPUT');
      return release.runCount('resumed');
    },
    async finish(checkout, outside, runsBefore) {
      await checkout.signal('resumed');
      await checkout.ends('resumed', 'FAILED');
      assert((await checkout.runCount('resumed')) > runsBefore, 'The checkout must have continued as new.');
      await checkout.call('workflow_execution_retry', { executionId: 'resumed' });
      await checkout.ends('resumed', 'COMPLETED');
      const [again, items] = [['release', 'reserve'], [...Array(8).keys()].map(String)];
      assert.deepEqual(outside.effectsOf('resumed'), ['note', 'reserve', ...again, ...items, ...again, 'once']);
      const keyCounts = ['reserve', 'release', 'once'].map((name) => outside.keyCount('resumed', name));
      assert.deepEqual(keyCounts, [3, 2, 1]);
    },
  },

  'a sleeping run is cancelled, and undoes what the release did': {
    async begin(release) {
      await release.start('booking');
      await release.reaches('booking', 'WAITING_FOR_TIMER');
    },
    async finish(checkout, outside) {
      await checkout.call('workflow_execution_stop', { executionId: 'booking' });
      await checkout.ends('booking', 'CANCELED');
      assert.deepEqual(outside.effectsOf('booking'), ['book', 'unbook']);
    },
  },

  'a schedule keeps its settings, and fires': {
    async begin(release) {
      const settings = {
        workflowIdentifier: 'report',
        input: { team: 'billing' },
        cron: '0 9 29 2 *',
        timezone: 'Europe/Paris',
        overlap: 'allow_all',
      };
      await release.call('workflow_schedule_manage', { action: 'set', scheduleId: 'yearly', ...settings });
      await release.trigger('yearly', 1, 'billing');
      return settings;
    },
    async finish(checkout, outside, settings) {
      const schedule = await checkout.trigger('yearly', 2, 'billing');
      for (const [name, value] of Object.entries(settings)) assert.deepEqual(schedule[name], value);
      assert.deepEqual(outside.effectsOf('report'), ['billing', 'billing']);
    },
  },
};

/** Begun after the others, so that the release stops while the timer of its backoff runs. */
export const LAST_SCENARIOS = {
  'a step in backoff makes its next attempt, and keeps its count and its idempotency key': {
    async begin(release) {
      await release.start('backoff');
      await release.reaches('backoff', 'STEP_RETRYING');
    },
    async finish(checkout, outside) {
      await checkout.ends('backoff', 'COMPLETED', 200);
      assert.deepEqual(outside.effectsOf('backoff'), ['busy']);
      const attempts = (await checkout.steps('backoff')).map(({ attempt, status }) => [attempt, status]);
      const calls = outside.callsOf('backoff');
      assert(calls[0].key, 'The release sent no idempotency key.');
      assert.equal(calls.at(-1).key, calls[0].key);
      assert.deepEqual(
        attempts,
        calls.map(({ status }, index) => [index + 1, status === 200 ? 'COMPLETED' : 'FAILED']),
      );
    },
  },
};
