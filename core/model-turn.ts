/** What the agent loop and the model activity say to each other. Runs in flight store it. */
import type { JsonObject } from './json.js';
import type { TokenUsage } from './usage.js';

/** What model providers allow. */
export const TOOL_NAME = /^[\w-]{1,64}$/;

export interface ToolDescription {
  readonly name: string;
  readonly description?: string;
  readonly inputSchema: JsonObject;
  /** For a tool of an MCP server: where to call it. */
  readonly mcp?: { readonly server: string; readonly tool: string };
}

/** A tool as the definition gives it. The worker resolves these to descriptions in the first turn. */
export type ToolRequest =
  | { readonly name: string; readonly description?: string; readonly inputSchema?: JsonObject; readonly uses: string }
  | {
      readonly name: string;
      readonly description?: string;
      readonly inputSchema?: JsonObject;
      readonly workflow: string;
    }
  | { readonly mcp: string; readonly only?: readonly string[] };

export type Message =
  | { readonly role: 'user'; readonly text: string }
  /** `content` is the provider's own, since some demand their reasoning back unchanged. */
  | { readonly role: 'assistant'; readonly content: unknown }
  | {
      readonly role: 'tool';
      readonly callId: string;
      readonly name: string;
      readonly output: unknown;
      readonly isError?: true;
    };

/** A turn holds only what is new. The conversation is the inputs of its turns, joined. */
export interface TurnInput {
  readonly model: string;
  readonly conversation: string;
  /** From 1. */
  readonly turn: number;
  readonly messages: readonly Message[];
  /** In the first turn. */
  readonly instructions?: string;
  readonly toolRequests?: readonly ToolRequest[];
  /** In the second turn: the tools that the first turn resolved from `toolRequests`. */
  readonly tools?: readonly ToolDescription[];
}

export interface ToolCall {
  readonly callId: string;
  readonly name: string;
  readonly arguments: unknown;
}

export interface TurnOutput {
  readonly text: string;
  readonly toolCalls: readonly ToolCall[];
  readonly content: unknown;
  readonly usage: TokenUsage;
  /** From the first turn. */
  readonly tools?: readonly ToolDescription[];
}

/** Activity ids do not pass through a codec, so a turn is found in history without decoding the rest. */
export function turnIdPrefix(conversation: string): string {
  return `turn/${conversation}/`;
}
