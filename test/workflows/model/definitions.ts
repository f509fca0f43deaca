/** Writes a generated flow as definitions. Each call tells the receiver its address, its role and its input. */
import type { Role } from './ledger.js';
import { allSteps, asksFirst, type Flow, type Source, type Step } from './flow.js';

export const SIGNAL = 'news';
export const TOOL = 'act';
/** What a person adds to the input of a tool. */
export const CORRECTION = '!';
/** What stands for the value of a step that has none. */
export const NONE = '-';
/** Values are hex digits, so about half are below this. */
export const LOW = '8';
export const FIXED_ITEMS = ['0', '1'];
/** A list has the items of the first bound that its value is below. Between them, items move, come and go. */
export const ITEMS_BELOW: [bound: string, items: string[]][] = [
  ['5', ['a', 'b']],
  ['9', ['b', 'a']],
  ['c', ['c', 'a', 'b']],
  ['~', ['a', 'd']],
];

const filled = (expression: string) => `\${{ ${expression} }}`;
const valueIn = (holder: string, key: string) => `${holder}.?${key}.body.v.orValue('${NONE}')`;
const OUTPUT = filled(valueIn("{'o': output}", 'o'));

/** By name: the flow and its children. */
export function definitionsOf(name: string, flow: Flow): Record<string, object> {
  const definitions: Record<string, object> = {};
  const lists = new Set(allSteps(flow.steps).flatMap(({ id, kind }) => (kind === 'list' ? id : [])));

  function valueOf(source: Source): string {
    if (source === 'input') return 'inputs.input';
    if (!lists.has(source)) return valueIn(`steps.${source}`, 'output');
    const outputs = `(steps.${source}.output == null ? [] : steps.${source}.output)`;
    return `${outputs}.map(o, ${valueIn("{'o': o}", 'o')}).join('+')`;
  }
  const joined = (sources: Source[]) => sources.map((source) => `${filled(valueOf(source))},`).join('');

  function callOf({ connection }: Partial<Step>) {
    const to = connection ? { connection: 'ledger', url: `/${name}` } : { url: `${filled('vars.LEDGER')}/${name}` };
    return (at: string, role: Role | 'rival', input: string, started?: string) => {
      const method = ['read', 'check', 'took'].includes(role) || started ? 'GET' : 'POST';
      return { uses: 'http', with: { method, ...to, query: { at, role, input, started } } };
    };
  }

  function itemsOf({ from }: Step) {
    if (!from) return FIXED_ITEMS;
    const choices = ITEMS_BELOW.map(([bound, items]) => `${valueOf(from)} < '${bound}' ? ${JSON.stringify(items)} : `);
    return filled(`${choices.join('')}[]`);
  }

  function formOf(step: Step, at: string, input: string): object {
    const inner = (prefix: string) => step.steps.map((each) => definitionOf(each, prefix));
    const call = callOf(step);
    switch (step.kind) {
      case 'read':
      case 'write':
        return { ...call(at, step.kind, input), local: step.local };
      case 'set':
        return { set: { body: { v: input } } };
      case 'sleep': {
        const isLow = `${step.reads.length > 0 ? valueOf(step.reads[0]) : "''"} < '${LOW}'`;
        return { sleep: { until: filled(`${isLow} ? '2020-01-01T00:00:00Z' : '2021-01-01T00:00:00Z'`) } };
      }
      case 'detach':
        definitions[`${name}-detached`] = { inputs: { input: { type: 'string' } }, steps: [{ id: 'only', set: 1 }] };
        // The start is a write whose key is the id of the execution. Its check tells the ledger.
        return {
          workflow: `${name}-detached`,
          with: { input },
          detach: true,
          verify: [call(at, 'write', input, filled('output.executionId'))],
        };
      case 'approval':
        return { approval: { message: `${at} ${input}` } };
      case 'wait':
        return { wait: { signal: SIGNAL }, verify: [call(at, 'took', OUTPUT)] };
      case 'group':
        return { steps: inner(`${at}/`) };
      case 'parallel':
        return { parallel: inner(`${at}/`) };
      case 'list':
        return {
          forEach: itemsOf(step),
          concurrency: step.isConcurrent ? 3 : 1,
          steps: inner(`${at}[${filled('item')}]/`),
        };
      case 'loop':
        return {
          loop: { until: `previous != null || ${valueOf(step.from!)} < '${LOW}'` },
          steps: inner(`${at}[${filled('previous == null ? 0 : 1')}]/`),
        };
      case 'child':
        definitions[`${name}-${step.id}`] = {
          inputs: { at: { type: 'string' }, input: { type: 'string' } },
          steps: inner(`${filled('inputs.at')}/`),
          output: { body: { v: filled(valueOf(step.from!)) } },
        };
        return { workflow: `${name}-${step.id}`, with: { at, input } };
    }
  }

  /** The model calls the one tool with the input in its prompt, and answers with the tool's value. */
  function agentOf(step: Step, at: string, input: string): object {
    const tool = {
      ...formOf(step, at, filled('args.input')),
      name: TOOL,
      description: 'Does the work.',
      input: { input: { type: 'string' } },
      approval: asksFirst(step) ? { message: `${at} ${filled('args.input')}` } : undefined,
    };
    return { agent: { prompt: `${name}\n${at} ${input}`, tools: [tool], schema: { type: 'object' } } };
  }

  function definitionOf(step: Step, prefix: string): object {
    const at = prefix + step.id;
    const input = `${joined(step.reads)}v${step.version}`;
    const call = callOf(step);
    const retry = (attempts: number) => ({ attempts, delay: '1ms' });
    const isCall = ['read', 'write', 'detach'].includes(step.kind);
    const condition = step.retryIf && 'error.status != 503';
    return {
      id: step.id,
      if: step.if && `${valueOf(step.if)} < '${LOW}'`,
      retry: isCall || step.attempts > 1 || step.store ? { ...retry(step.attempts), if: condition } : undefined,
      verify: step.check && [call(at, 'check', OUTPUT)],
      write: step.store && [call(at, 'store', `${OUTPUT},${input}`)],
      recover: step.recover && { ...call(at, 'recover', input), retry: retry(1) },
      undo: step.undo && { ...call(at, 'undo', OUTPUT), retry: retry(1) },
      continueOnError: step.continueOnError,
      ...(step.agent ? agentOf : formOf)(step, at, input),
    };
  }

  // A rival is a start of the same flow, which only tells the ledger that it ran.
  const asRival = {
    id: 'rival',
    if: "inputs.rival != ''",
    steps: [
      { id: 'tell', ...callOf({})('', 'rival', filled('inputs.rival')) },
      { id: 'end', fail: 'It was a rival.' },
    ],
  };
  definitions[name] = {
    inputs: { rival: { type: 'string', default: '' } },
    labels: { case: name },
    debounce: flow.isDebounced ? { period: '1s' } : undefined,
    concurrency: flow.isLatest ? { limit: 1, onFull: 'latest' } : undefined,
    steps: [
      ...(flow.isDebounced || flow.isLatest ? [asRival] : []),
      ...flow.steps.map((step) => definitionOf(step, '')),
    ],
    output: `=${joined(flow.output)}`,
  };
  return definitions;
}
