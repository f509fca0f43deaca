/** Handles one caller's MCP requests, for any revision. legacy-server.ts and modern-server.ts connect it to an SDK. */
import { truncate, textBytes } from '../../core/json.js';
import { memoized } from '../../core/memoized.js';
import { portableSchema } from '../../core/portable-schema.js';
import { suggest } from '../../core/suggest.js';
import { VERSION } from '../../project/package.js';
import type { CallerScope } from '../caller.js';
import { mayCall } from '../catalog/call.js';
import { findFlowTool, flowTools } from '../catalog/flow-tools.js';
import { CATALOG, findTool } from '../catalog/index.js';
import { listingOf, type ListedTool } from '../catalog/listing.js';
import { serveCall, type CallOptions, type CallOutcome } from '../catalog/served-call.js';
import { isServed, setsOf } from '../catalog/tool-sets.js';
import type { Tool } from '../catalog/tool.js';
import { TEXT_BYTES } from '../replies/outline.js';
import { instructions } from './instructions.js';
import { INVALID_PARAMS, protocolError } from './protocol-error.js';
import { withRunApp } from './run-app.js';
import { watchTools } from './watch-tools.js';

const PROGRESS_MS = 2000;

export const SERVER_INFO = { name: 'steptrail', title: 'Steptrail', version: VERSION };

export interface ServerOptions extends CallOptions {
  readonly namespace: string;
  /** For a transport that can reach its client between requests. */
  readonly announcesToolChanges?: boolean;
  readonly onToolsListed?: () => void;
  /** Called when a caller lacks a tool's scope, so that a transport can report that in its own way. */
  readonly onMissingScope?: (scope: CallerScope) => void;
}

interface CallParams {
  readonly name: string;
  readonly arguments?: unknown;
  readonly _meta?: { readonly progressToken?: string | number };
}

interface Progress {
  method: 'notifications/progress';
  params: { progressToken: string | number; progress: number; total: number; message: string };
}

/** The request that a call came in. */
interface Exchange {
  readonly signal: AbortSignal;
  readonly notify: (notification: Progress) => Promise<void>;
}

interface CallResult {
  [key: string]: unknown;
  content: { type: 'text'; text: string }[];
  structuredContent?: Record<string, unknown>;
  isError?: boolean;
}

type ServedTool = Omit<ListedTool, 'outputSchema'> & Partial<ListedTool>;

const portableListingOf = memoized((tool: Tool): ListedTool => {
  const listing = listingOf(tool);
  return { ...listing, inputSchema: portableSchema(listing.inputSchema) };
});

function textBlock(text: string): CallResult['content'] {
  return [{ type: 'text', text: textBytes(text) <= TEXT_BYTES ? text : truncate(text, TEXT_BYTES) }];
}

function resultOf(tool: Tool, outcome: CallOutcome): CallResult {
  if ('reply' in outcome) return { content: textBlock(tool.text(outcome.reply)), structuredContent: outcome.reply };
  // Clients check structured content against the output schema even on an error, so the code is in the text.
  return { isError: true, content: textBlock(`${outcome.error.code}: ${outcome.error.message}`) };
}

/** Sends progress notifications during a wait of up to `ms`. Returns a function that stops them. */
function reportProgress(progressToken: string | number, { notify }: Exchange, ms: number): () => void {
  const began = Date.now();
  const ticker = setInterval(() => {
    const params = { progressToken, progress: (Date.now() - began) / 1000, total: ms / 1000, message: 'Waiting' };
    if (params.progress <= params.total) notify({ method: 'notifications/progress', params }).catch(() => undefined);
  }, PROGRESS_MS);
  return () => {
    clearInterval(ticker);
  };
}

export class McpService {
  #watching: AbortController | undefined;

  constructor(private readonly options: ServerOptions) {}

  /** The second argument of either SDK's server. */
  get declaration(): { capabilities: Record<'tools' | 'resources', { listChanged?: boolean }>; instructions: string } {
    const { announcesToolChanges, namespace, toolSets } = this.options;
    return {
      capabilities: { tools: { listChanged: announcesToolChanges }, resources: {} },
      instructions: instructions(namespace, toolSets),
    };
  }

  /** @param announceChange Tells the client that the list which it was given is out of date. */
  listTools(announceChange: () => Promise<void>): Promise<{ tools: ServedTool[] }> {
    return this.#inFlight(async () => {
      const tools = await this.#list();
      if (this.options.announcesToolChanges) {
        this.#watching?.abort();
        this.#watching = new AbortController();
        // It ends by throwing: when it is aborted, or when the client has gone.
        watchTools(tools, () => this.#list(), announceChange, this.#watching.signal).catch(() => undefined);
      }
      this.options.onToolsListed?.();
      return { tools };
    });
  }

  callTool({ name, arguments: args, _meta }: CallParams, exchange: Exchange): Promise<CallResult> {
    const token = _meta?.progressToken;
    const onWait = token === undefined ? undefined : (ms: number) => reportProgress(token, exchange, ms);
    return this.#inFlight(async () => {
      const tool = await this.#find(name);
      if (!mayCall(this.options.caller, tool)) this.options.onMissingScope?.(tool.scope);
      return resultOf(tool, await serveCall({ tool, args, signal: exchange.signal, onWait }, this.options));
    });
  }

  async #servedTools(): Promise<Tool[]> {
    const { adapter, toolSets } = this.options;
    const ofFlows = !toolSets || toolSets.includes('flows') ? await flowTools(adapter.project) : [];
    return [...CATALOG.filter(({ name }) => isServed(name, toolSets)), ...ofFlows];
  }

  async #list(): Promise<ServedTool[]> {
    const { caller, toolSets } = this.options;
    const listed = withRunApp(
      (await this.#servedTools()).filter((tool) => mayCall(caller, tool)).map(portableListingOf),
    );
    // Users pick sets to save a model's context. Output schemas are most of a list, and no call needs them.
    return toolSets ? listed.map((tool) => ({ ...tool, outputSchema: undefined })) : listed;
  }

  async #find(name: string): Promise<Tool> {
    const { adapter, toolSets } = this.options;
    const tool = findTool(name) ?? (await findFlowTool(adapter.project, name));
    if (tool && isServed(name, toolSets)) return tool;
    if (tool)
      throw protocolError(
        INVALID_PARAMS,
        `This server's --tools leaves out ${name}, which is in the set ${setsOf(name).join(' and in ')}.`,
      );
    const names = (await this.#servedTools()).map((each) => each.name);
    throw protocolError(INVALID_PARAMS, `There is no tool "${truncate(name, 100)}". ${suggest(name, names)}`);
  }

  /** A request may first have to load the flows, and a transport that stops must wait for that too. */
  #inFlight<Result>(answer: () => Promise<Result>): Promise<Result> {
    const { calls } = this.options;
    const result = answer();
    const settled: Promise<unknown> = Promise.allSettled([result]).then(() => calls.delete(settled));
    calls.add(settled);
    return result;
  }
}
