/** One approval with fields, as the flows `in_yaml` and `in_code`. */
import { userInfo } from 'node:os';
import { blocksOf, helpersFor } from '../support/flows.js';
import { post, type Stack } from '../support/stack.js';
import { until } from '../support/until.js';

export const ME = userInfo().username;

const FIELDS = {
  percent: { type: 'integer', minimum: 1, maximum: 100, default: '${{ inputs.percent }}' },
  ticket: { type: 'string', pattern: '^T-\\d+$' },
  note: { type: 'string', default: null },
};

export const release = (path: string, fields: object = FIELDS) => ({
  inputs: { percent: { default: 10 } },
  steps: [
    { id: 'gate', approval: { message: 'Deploy?', fields } },
    post('deploy', path, {}, { by: '${{ steps.gate.output.by }}', values: '${{ steps.gate.output.values }}' }),
  ],
});

const IN_CODE = `
  import { approval, step } from 'steptrail/workflow';
  import { z } from 'zod';

  export async function in_code({ percent, url }: { percent: number; url: string }) {
    const { by, values } = await approval('gate', {
      message: 'Deploy?',
      fields: {
        percent: z.int().min(1).max(100).default(percent),
        ticket: z.string().refine((text) => text.startsWith('T-')),
        note: z.string().optional(),
      },
    });
    await step('deploy', { uses: 'http', with: { method: 'POST', url: url + '/in_code', body: { by, values } } });
  }

  export const asks = (options: object) => approval('gate', options).catch(({ type, message }) => ({ type, message }));
`;

export const FILES = {
  'flows/code.ts': IN_CODE,
  ...Object.fromEntries(blocksOf('reference/typescript', 'ts').map((text) => [/^\/\/ (.*)/.exec(text)?.[1], text])),
  'flows/in_yaml.yaml': { name: 'in_yaml', ...release('/in_yaml') },
};

export function gateHelpersFor(stack: () => Stack) {
  const helpers = helpersFor(stack);

  async function waiting(flow: string, percent: unknown = 10) {
    const executionId = await stack().mcp.start(
      flow,
      flow === 'in_code' ? { percent, url: stack().receiver.url } : { percent },
    );
    await helpers.waitingAt(executionId, 'gate');
    return executionId;
  }

  const refusal = (executionId: string, values?: object) =>
    stack().mcp.refusal('workflow_approve', { executionId, path: 'gate', approved: true, values });

  const listedWait = (executionId: string) =>
    until(async () => {
      const filter = { workflowId: executionId, status: 'WAITING_FOR_INPUT' };
      return (await stack().mcp.call('workflow_execution_list', filter)).executions[0]?.waitingFor[0];
    });

  return { ...helpers, waiting, refusal, listedWait };
}
