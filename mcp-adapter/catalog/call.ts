/** The one way in which a tool is called, whether by MCP or by a command. */
import type { z } from 'zod';
import { SteptrailError } from '../../core/errors.js';
import { truncate, isDeeperThan, isRecord, messageOf } from '../../core/json.js';
import { LIMITS } from '../../core/limits.js';
import { suggest } from '../../core/suggest.js';
import { loneSurrogateMessage, illFormedText } from '../../core/text.js';
import type { Caller } from '../caller.js';
import { JSON_ARGUMENTS, coerceArguments } from './arguments.js';
import { mostImportantFirst } from './field-order.js';
import { findTool } from './index.js';
import { isServed } from './tool-sets.js';
import type { ReplyOf, SurfaceContext, Tool } from './tool.js';

function describeIssue(tool: Pick<Tool, 'input'>, issue: z.core.$ZodIssue, args: unknown): string {
  if (issue.code === 'unrecognized_keys') {
    const valid = Object.keys(tool.input.shape);
    return issue.keys
      .slice(0, 5)
      .map((key) => `Unknown argument "${truncate(key, 100)}". ${suggest(key, valid)}`)
      .join(' ');
  }
  const [name] = issue.path;
  if (typeof name === 'string' && isRecord(args) && args[name] === undefined) return `The argument ${name} is missing.`;
  return `${issue.path.join('.') || 'The arguments'}: ${issue.message.replace(/\.?$/, '.')}`;
}

/** These reach Temporal inside JSON, whose escapes can hold any text, or do not reach it at all. */
const MAY_BE_ILL_FORMED = [...JSON_ARGUMENTS, 'comment', 'definition', 'pointer'];

/** Temporal keeps ids, names and reasons as UTF-8. It would refuse the call obscurely, or store other text. */
function assertWellFormed(args: Readonly<Record<string, unknown>>): void {
  for (const [name, value] of Object.entries(args)) {
    const text = MAY_BE_ILL_FORMED.includes(name) ? undefined : illFormedText(value);
    if (text === undefined) continue;
    const advice = name.endsWith('Json') ? 'Write it as a \\u escape.' : 'Send the whole character, or leave it out.';
    throw new SteptrailError('INVALID_INPUT', `${name}: ${loneSurrogateMessage(text)} ${advice}`);
  }
}

function parse<Input extends z.ZodObject>(
  tool: Pick<Tool<Input>, 'input' | 'takesNull' | 'flowInput'>,
  given: unknown,
): z.output<Input> {
  const args = tool.flowInput ? (given ?? {}) : coerceArguments(tool.input, given, tool.takesNull);
  if (isDeeperThan(args, LIMITS.valueLevels))
    throw new SteptrailError(
      'TOO_LARGE',
      `The arguments nest deeper than the limit of ${LIMITS.valueLevels} levels. Flatten them.`,
    );
  const parsed = tool.input.safeParse(args);
  if (parsed.success) {
    if (!tool.flowInput) assertWellFormed(parsed.data);
    return parsed.data;
  }
  throw new SteptrailError(
    'INVALID_INPUT',
    `${parsed.error.issues
      .slice(0, 5)
      .map((issue) => describeIssue(tool, issue, args))
      .join(' ')} Correct the call, and try again.`,
  );
}

export function mayCall(caller: Caller, tool: Pick<Tool, 'scope'>): boolean {
  return caller.scopes.includes(tool.scope);
}

/** Any error but a SteptrailError is a bug. Its stack stays in `cause`, for the log. */
export function asSteptrailError(error: unknown): SteptrailError {
  return error instanceof SteptrailError
    ? error
    : new SteptrailError(
        'INTERNAL',
        `${truncate(messageOf(error), 500).replace(/\.?$/, '.')} Try again, and report it if it persists.`,
        { cause: error },
      );
}

const URGENT_WAIT_MS = 20_000;

/**
 * Waits for `dev` to load the latest edits, since a retry or a signal often comes right after a fix is saved. A start
 * does its own waiting.
 */
async function devCodeNotices({ adapter }: SurfaceContext, isUrgent = false): Promise<string[]> {
  const { connection } = await adapter.target();
  const usesDev = !connection || (await adapter.temporal()).endpoint.isEmbedded;
  if (!usesDev) return [];
  const { awaitDevCode } = await import('../../project/dev/code.js');
  return awaitDevCode(adapter.project, isUrgent ? AbortSignal.timeout(URGENT_WAIT_MS) : undefined);
}

export async function callTool<Input extends z.ZodObject, Output extends z.ZodObject>(
  tool: Tool<Input, Output>,
  args: unknown,
  context: SurfaceContext,
): Promise<ReplyOf<typeof tool>> {
  if (!mayCall(context.caller, tool)) {
    throw new SteptrailError(
      'FORBIDDEN',
      `${tool.name} needs the scope "${tool.scope}", which ${context.caller.name} does not have here. Ask for a token that has it.`,
    );
  }
  const parsed = parse(tool, args);
  const actor = await context.adapter.actorFor(context.caller);
  const whyNotCallable = (name: string): string | undefined => {
    const other = findTool(name);
    if (other && !mayCall(actor, other)) return `it needs the scope "${other.scope}"`;
    return isServed(name, context.toolSets) ? undefined : "this server's --tools leaves it out";
  };
  const codeNotices = tool.effect === 'alters' ? await devCodeNotices(context, tool.isUrgent) : [];
  const reply = await tool.run(parsed, {
    ...context,
    actor,
    permissions: { whyNotCallable, mayUseQueue: actor.mayUseQueue },
  });
  const { notices } = reply as { readonly notices?: readonly string[] };
  return mostImportantFirst({
    ...reply,
    summary: tool.summary(reply),
    ...(notices && { notices: [...codeNotices, ...notices] }),
  });
}
