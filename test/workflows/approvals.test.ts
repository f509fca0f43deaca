/** An approval's fields, in YAML and in TypeScript. approvals.slow.ts has the other cases. */
import { APPROVE_UPDATE } from '../../core/names.js';
import { startStack, type Stack } from '../support/stack.js';
import { FILES, gateHelpersFor, ME } from './approval-flows.js';
import { temporalClientOf, type TemporalClient } from './support.js';

let stack: Stack, temporal: TemporalClient;
const { approve, bodies, listedWait, outline, refusal, waiting } = gateHelpersFor(() => stack);

beforeAll(async () => {
  stack = await startStack({ files: FILES, settings: { http: { allow: ['127.0.0.1'] } } });
  temporal = await temporalClientOf(stack);
});

describe.each(['in_yaml', 'in_code'])('%s', (flow) => {
  test.concurrent(
    "a wrong value is refused, and the right one reaches the next step with the approver's name",
    async () => {
      const id = await waiting(flow);
      expect(await listedWait(id)).toMatchObject({
        path: 'gate',
        message: 'Deploy?',
        fields: {
          percent: { type: 'integer', maximum: 100, default: 10 },
          ticket: { type: 'string' },
          note: { default: null },
        },
      });
      const { evidence, nextActions } = await stack.mcp.diagnose(id);
      expect(evidence).toContain(
        'Fields: percent (integer, default 10), ticket (string, required), note (string, default null).',
      );
      expect(evidence.join()).not.toContain('handler');
      expect(nextActions[0].reason).toMatch(/`values` for ticket\.$/);

      const events = (await temporal.events(id)).length;
      expect(await refusal(id, { ticket: 'T-1', percent: 101 })).toMatch(/still waiting\. values\.percent.*100/);
      expect(await refusal(id, { ticket: 'T-1', percent: '25' })).toMatch(/values\.percent/);
      expect(await refusal(id, { ticket: 'T-1', percent: null })).toMatch(/values\.percent/);
      expect(await refusal(id)).toMatch(/values\.ticket is missing/);
      expect(await refusal(id, { ticket: 'T-1', precent: 25 })).toMatch(
        /no field "precent"\. Did you mean "percent"\?/,
      );
      expect(await refusal(id, { ticket: 'T-1', note: 'x'.repeat(100_000) })).toMatch(/over the limit of 100 KB/);
      for (const values of [{ ticket: 'none' }, ['T-1']]) {
        const args: [object] = [{ path: 'gate', approved: true, by: 'ana', values }];
        await expect(temporal.handle(id).executeUpdate(APPROVE_UPDATE, { args })).rejects.toThrow(/Update failed/);
      }
      expect(await outline(id)).toEqual(['gate WAITING']);
      expect(await temporal.events(id)).toHaveLength(events);

      const values = { percent: 25, ticket: 'T-1', note: 'Slowly' };
      expect(await approve(id, 'gate', { values })).toMatchObject({ approved: true, by: ME, comment: null, values });
      expect((await stack.mcp.finish(id)).status).toBe('COMPLETED');
      expect(bodies(`/${flow}`)).toContainEqual({ by: ME, values });
      expect(await outline(id)).toEqual(['gate COMPLETED', 'deploy COMPLETED']);
    },
  );
});
