import type { z } from 'zod';
import { SteptrailError } from '../core/errors.js';
import { ownValue } from '../core/json.js';
import { Adapter, type AdapterOptions } from '../mcp-adapter/adapter.js';
import { localCaller } from '../mcp-adapter/caller.js';
import { callTool } from '../mcp-adapter/catalog/call.js';
import type { ReplyOf, Tool } from '../mcp-adapter/catalog/tool.js';
import { openProject } from '../project/project.js';
import { EXIT, print, printJson, type CommonOptions, type ExitCode } from './output.js';
import { inCommandWords, withFlagsToAdd } from './render/command-words.js';

type Arguments<Input extends z.ZodObject> = { readonly [Key in keyof z.input<Input>]: unknown };

/** A tool treats empty text as omitted. In a command it is a mistake: an unset variable, as in `--id "$ID"`. */
function assertNoneEmpty(input: z.ZodObject, args: Readonly<Record<string, unknown>>): void {
  for (const [name, value] of Object.entries(args)) {
    if (value === '' && !ownValue<z.ZodType>(input.shape, name)?.safeParse(value).success)
      throw new SteptrailError('INVALID_INPUT', `${name} is empty. Give it a value.`);
  }
}

/** Lets a command call the catalog's tools, as the user who runs it. */
export class Session {
  readonly adapter: Adapter;

  constructor(
    private readonly options: CommonOptions,
    adapterOptions?: AdapterOptions,
  ) {
    this.adapter = new Adapter(openProject(options.dir), adapterOptions);
  }

  async call<Input extends z.ZodObject, Output extends z.ZodObject>(
    tool: Tool<Input, Output>,
    args: Arguments<Input>,
    signal: AbortSignal = new AbortController().signal,
  ): Promise<ReplyOf<typeof tool>> {
    assertNoneEmpty(tool.input, args);
    return callTool(tool, args, {
      adapter: this.adapter,
      caller: localCaller(false),
      signal,
      waiting: (_, wait) => wait(),
    }).catch((error: unknown) => {
      if (error instanceof SteptrailError) error.message = withFlagsToAdd(error.message);
      throw error;
    });
  }

  /** Calls a tool and prints its reply: as JSON if asked, else as `text` words it. */
  async print<Input extends z.ZodObject, Output extends z.ZodObject>(
    tool: Tool<Input, Output>,
    args: Arguments<Input>,
    text?: (reply: ReplyOf<typeof tool>) => string,
  ): Promise<ExitCode> {
    return this.printReply(tool, await this.call(tool, args), text);
  }

  /** By default in the tool's own words. */
  printReply<Input extends z.ZodObject, Output extends z.ZodObject>(
    tool: Tool<Input, Output>,
    reply: ReplyOf<typeof tool>,
    text = (shown: ReplyOf<typeof tool>): string => inCommandWords(tool.text(shown), tool.command?.flags),
  ): ExitCode {
    // A command may have added up several replies, and the summary must be of the total.
    const summarized = { ...reply, summary: tool.summary(reply) };
    if (this.options.json) printJson(summarized);
    else print(text(summarized));
    return EXIT.ok;
  }
}
