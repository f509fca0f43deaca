/** What the declarations of the commands share. */
import { InvalidArgumentError, type Command } from 'commander';
import type { ExitCode } from './output.js';

export function integer(least: number, most: number): (text: string) => number {
  return (text) => {
    if (!/^\d+$/.test(text) || Number(text) < least || Number(text) > most)
      throw new InvalidArgumentError(`It must be a whole number from ${least} to ${most}.`);
    return Number(text);
  };
}

/** Gathers each `--label name=value` into one map. */
export function addLabel(text: string, earlier: Readonly<Record<string, string>> = {}): Record<string, string> {
  const [, name, value = ''] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (name === undefined) throw new InvalidArgumentError('It must be a name and a value, as in order=48151.');
  if (Object.hasOwn(earlier, name)) throw new InvalidArgumentError('This label is given twice. A label has one value.');
  return { ...earlier, [name]: value };
}

export const port = integer(0, 65_535);
export const count = integer(0, 1e9);

/** Puts the value of --env into STEPTRAIL_ENV, so that the threads and processes that a command starts have it too. */
export function useEnvironment(name: string): string {
  // As from `--env "$STAGE"` with that variable unset.
  if (name === '') throw new InvalidArgumentError('It is empty. Give the name of an environment.');
  return (process.env.STEPTRAIL_ENV = name);
}

/** A command's module is loaded only when it runs, so that `mcp` starts without the worker's code. */
function action(
  load: () => Promise<(options: never, ...args: never[]) => Promise<ExitCode>>,
): (this: Command) => Promise<void> {
  return async function () {
    process.exitCode = await (await load())(this.optsWithGlobals<never>(), ...(this.processedArgs as never[]));
  };
}

export function command(
  parent: Command,
  usage: string,
  description: string,
  load: Parameters<typeof action>[0],
): Command {
  return parent.command(usage).description(description).action(action(load));
}

/** A command that prints a result. */
export function printing(
  parent: Command,
  usage: string,
  description: string,
  load: Parameters<typeof action>[0],
): Command {
  return command(parent, usage, description, load).option('--json', 'print the result as JSON');
}

export const REASON = ['--reason <text>', 'kept in the history'] as const;
export const INPUT = ['--input <json|@file>', 'the input, as JSON or from a JSON or YAML file'] as const;
