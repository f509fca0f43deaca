import { readFileSync } from 'node:fs';
import { ROOT } from './processes.js';
import { post, type Stack } from './stack.js';
import { until } from './until.js';

export const QUICKLY = { delay: '10ms' };

/** An `undo` or a `recover` that posts to the receiver. */
export const handler = (path: string, body?: unknown) => ({ ...post('', path, {}, body), id: undefined });

/** Shorthands for a test file's stack, which exists only once `beforeAll` has run. */
export function helpersFor(stack: () => Stack) {
  const waitingAt = (executionId: string, path: string) =>
    until(async () =>
      (await stack().mcp.steps(executionId)).find((step) => step.path === path && step.status === 'WAITING'),
    );
  /** Of the question that waits at a path now. A status lists only the first few. */
  const questionIdAt = async (executionId: string, path: string) =>
    (await stack().mcp.call('workflow_status', { executionId })).waiting_for.find((wait) => wait.path === path)
      ?.questionId;
  return {
    waitingAt,
    questionIdAt,
    bodies: (path: string) =>
      stack()
        .receiver.callsTo(path)
        .map(({ body }) => body),
    keys: (path: string) =>
      stack()
        .receiver.callsTo(path)
        .map(({ key }) => key),
    /** Makes a path answer 404, which is not retried, until the returned function is called. */
    broken(path: string, when: (body: any) => boolean = () => true) {
      let isBroken = true;
      stack().receiver.on(path, ({ body }) => (isBroken && when(body) ? { status: 404, body: 'gone' } : { body }));
      return () => void (isBroken = false);
    },
    async approve(executionId: string, path: string, more = {}) {
      await waitingAt(executionId, path);
      const questionId = await questionIdAt(executionId, path);
      return stack().mcp.call('workflow_approve', { executionId, path, questionId, approved: true, ...more });
    },
    signal: (executionId: string, name: string, input?: unknown) =>
      stack().mcp.call('workflow_interact', { action: 'signal', executionId, name, input }),
    stop: (executionId: string, mode = 'cancel') => stack().mcp.call('workflow_execution_stop', { executionId, mode }),
    async retry(executionId: string, more = {}) {
      await stack().mcp.call('workflow_execution_retry', { executionId, ...more });
      return stack().mcp.finish(executionId);
    },
    /** Each main step as `path STATUS`. */
    outline: async (executionId: string) =>
      (await stack().mcp.steps(executionId)).map(({ path, status }) => `${path} ${status}`),
  };
}

/** The code blocks of one language on a page of docs/. */
export function blocksOf(page: string, language: string) {
  const blocks = readFileSync(`${ROOT}docs/${page}.md`, 'utf8').matchAll(/^```(\w+)\n(.*?)^```$/gms);
  return [...blocks].filter(([, name]) => name === language).map(([, , text]) => text);
}
