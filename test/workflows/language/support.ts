import { readDefinition } from '../../../project/flows/definition-file.js';
import { parseYaml } from '../../../project/yaml/index.js';
import { renderCall } from '../../../workflows/language/expressions/template.js';
import type { Stack } from '../../support/stack.js';

const KNOWN = { actions: [], workflows: ['child', 'remind'], vars: ['SHOP_URL'], mcpServers: ['docs'] };

export const read = (text: string) => readDefinition(parseYaml(text), KNOWN) as any;

/** Each problem of a definition, as `line:column: message`. */
export const problemsIn = (text: string): string[] =>
  (read(text).problems ?? []).map(({ line, column, message }) => `${line}:${column}: ${message}`);

export const fill = (template: unknown, variables = {}) =>
  renderCall(template, (name) => (Object.hasOwn(variables, name) ? variables[name] : undefined)).value;

export const evaluate = (expression: string, variables = {}) => fill(`\${{ ${expression} }}`, variables);

let flows = 0;

/** Runs a flow of one action, whose failure does not fail the run. `given` is `inputs.x`. */
export async function act(stack: Stack, uses: string, input: unknown, given: unknown = null, more = {}) {
  const name = stack.flow(`act-${++flows}`, {
    inputs: { x: {} },
    steps: [{ id: 'a', uses, with: input, retry: { delay: '1ms' }, continueOnError: true, ...more }],
    output: '${{ steps.a }}',
  });
  const { executionId, result, error } = await stack.mcp.run(name, { x: given });
  if (error) throw new Error(error.message);
  const attempts = (await stack.mcp.steps(executionId)).length;
  return { ...result, executionId, attempts };
}
