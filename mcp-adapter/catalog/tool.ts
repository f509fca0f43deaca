import type { z } from 'zod';
import type { JsonObject } from '../../core/json.js';
import type { Adapter } from '../adapter.js';
import type { Caller, CallerScope } from '../caller.js';
import type { Actor } from '../operations/actor.js';
import type { DeepReadonly } from '../replies/deep-readonly.js';
import type { Permissions } from '../replies/next-actions.js';

/** What an entry point (MCP, the HTTP API or the CLI) tells the catalog about a call. */
export interface SurfaceContext {
  readonly adapter: Adapter;
  readonly caller: Caller;
  /** The tool sets that are served. A reply does not suggest a tool outside them. */
  readonly toolSets?: readonly string[];
  /** Ends a wait early, as if it had timed out. */
  readonly signal: AbortSignal;
  /** Wraps a wait of up to `ms`, so that a transport can count it and report progress. */
  readonly waiting: <T>(ms: number, wait: () => Promise<T>) => Promise<T>;
  /** For a tool that acts on many executions: writes an audit line for one of them, where the surface keeps a log. */
  readonly auditExecution?: (executionId: string, outcome: string) => void;
}

export interface ToolContext extends SurfaceContext {
  readonly actor: Actor;
  /** Lets a reply suggest only calls that the caller may make. */
  readonly permissions: Permissions;
}

/** A tool's scope and side effects. Its MCP annotations follow from these, and every call but a read is audited. */
type Access<Output extends z.ZodObject> =
  | { readonly scope: 'read'; readonly effect: 'reads' }
  | {
      readonly scope: Exclude<CallerScope, 'read'>;
      readonly effect: 'adds' | 'alters';
      /** It goes ahead even if `dev` is stuck loading an edit, as a stop must. */
      readonly isUrgent?: true;
      /** The audit line has the call's arguments. This adds what only the reply knows, such as a new execution's id. */
      auditReply?(reply: DeepReadonly<z.output<Output>>): Readonly<Record<string, string | number>>;
    };

/** How a person at a terminal makes the same call. */
export interface CommandForm<Input extends z.ZodObject> {
  /** What follows `steptrail`. A reply's text that names the tool names this in its place. */
  readonly name: string;
  /** By argument name: the flag that replaces it in a reply's text. */
  readonly flags?: Readonly<Record<string, string>>;
  /** The command's own arguments for a next action. Without it, the CLI does not offer the action. */
  words?(args: z.input<Input>): readonly string[];
}

export type Tool<Input extends z.ZodObject = z.ZodObject, Output extends z.ZodObject = z.ZodObject> = Access<Output> & {
  readonly name: string;
  readonly title: string;
  /** Says when to use it and when not, in under 2,048 characters. */
  readonly description: string;
  readonly command?: CommandForm<Input>;
  /** A strict object, since the MCP SDK advertises any other root as having no arguments. */
  readonly input: Input;
  /** For a flow's own tool: the schema to list in place of `input`. The flow checks the arguments, so they reach `run` as they came. */
  readonly flowInput?: JsonObject;
  readonly output: Output;
  /** The arguments for which null is a value. For any other it means that the argument is left out. */
  readonly takesNull?: readonly string[];
  run(args: z.output<Input>, context: ToolContext): Promise<DeepReadonly<z.output<Output>>>;
  /** The reply's first field. Some clients drop the text, so this holds all that the text says and no other field does. */
  summary(reply: DeepReadonly<z.output<Output>>): string;
  /** The reply for a model that sees no structured content: an outline, errors first. */
  text(reply: ReplyOf<{ output: Output }>): string;
};

export type ReplyOf<T extends { output: z.ZodType }> = DeepReadonly<z.output<T['output']>> & {
  readonly summary: string;
};

/** The name stays in the type, where `steptrail/client` finds it. */
export function defineTool<const Name extends string, Input extends z.ZodObject, Output extends z.ZodObject>(
  tool: Tool<Input, Output> & { readonly name: Name },
): Tool<Input, Output> & { readonly name: Name } {
  return tool;
}

/** A flag with its value, for `CommandForm.words`. None when the argument is absent or false. */
export function flag(name: string, value: string | number | boolean | undefined): string[] {
  if (value === undefined || value === false) return [];
  return value === true ? [name] : [name, String(value)];
}
