import { isUtf8 } from 'node:buffer';
import { realpath } from 'node:fs/promises';
import { resolve } from 'node:path';
import { activityInfo } from '@temporalio/activity';
import { systemCode } from '../../core/errors.js';
import { mapValues, messageOf, stringifyJson } from '../../core/json.js';
import { formatBytes } from '../../core/limits.js';
import { ACTION_INPUTS } from '../../workflows/language/definition/actions.js';
import { ActionError } from '../action.js';
import type { BuiltIn, BuiltInContext } from '../built-in.js';
import { fromBase64 } from '../bytes.js';
import { graceAfterDeathMs, graceMs } from '../command/grace.js';
import type { Exit, Launch } from '../command/messages.js';
import { CommandOutput } from '../command/output.js';
import { startProgram } from '../command/program.js';
import { withFile } from '../guards/files.js';

const INHERITED = ['PATH', 'HOME', 'LANG', 'LC_ALL', 'TZ', 'TMPDIR', 'TEMP', 'SYSTEMROOT', 'PATHEXT'];
/** Variables that choose which code a program runs. */
const LOADS_CODE =
  /^(PATH|LD_.*|DYLD_.*|NODE_(OPTIONS|PATH)|BASH_ENV|BASH_FUNC_.*|ENV|PYTHON(PATH|HOME|STARTUP)|PERL5(OPT|LIB)|RUBY(OPT|LIB)|JAVA_TOOL_OPTIONS|GCONV_PATH)$/i;

function environment(given: Readonly<Record<string, string>>, { origins }: BuiltInContext): NodeJS.ProcessEnv {
  for (const name of Object.keys(given)) {
    if (!/^[A-Za-z_]\w*$/.test(name))
      throw new ActionError(`"${name}" is not a valid name for an environment variable.`);
    if (LOADS_CODE.test(name) && origins.has('data', ['env', name]))
      throw new ActionError(`Data may not set ${name}. Write its value in the definition or in vars.`);
  }
  return { ...Object.fromEntries(INHERITED.map((name) => [name, process.env[name]])), ...given };
}

function inputBytes(stdin: unknown, isBase64: boolean): Buffer {
  if (stdin === undefined) return Buffer.alloc(0);
  if (typeof stdin !== 'string') return Buffer.from(stringifyJson(stdin));
  return isBase64 ? fromBase64(stdin, 'stdin') : Buffer.from(stdin);
}

function resultOf(program: string, output: CommandOutput, isBase64: boolean): unknown {
  const stdout = output.bytes('stdout');
  if (!isBase64 && !isUtf8(stdout)) {
    throw new ActionError(
      `${program} succeeded, but its output is not valid UTF-8. For binary data, set \`encoding: base64\`.`,
      { status: 0 },
    );
  }
  return {
    stdout: stdout.toString(isBase64 ? 'base64' : 'utf8'),
    stderr: output.bytes('stderr').toString(),
    exitCode: 0,
  };
}

/** Stops the program when the attempt is aborted or the output is too large, and still waits for it to exit. */
async function runToEnd(
  launch: Launch,
  output: CommandOutput,
  signal: AbortSignal,
  grace: () => number,
): Promise<Exit> {
  const program = startProgram(launch, (stream, chunk) => {
    output.add(stream, chunk);
    if (output.overflowed) stop();
  });
  function stop(): void {
    output.wasStopped = true;
    program.stop(grace());
  }
  signal.addEventListener('abort', stop);
  try {
    const exit = await program.ended;
    output.exitCode = exit.exitCode;
    return exit;
  } finally {
    signal.removeEventListener('abort', stop);
  }
}

export const command: BuiltIn<typeof ACTION_INPUTS.command> = {
  description: 'Runs a permitted program, with no shell.',
  input: ACTION_INPUTS.command,
  async run({ argv, stdin, env = {}, cwd = '.', encoding }, context) {
    const { settings, host, signal, limit, secrets } = context;
    const [info, startedAt] = [activityInfo(), performance.now()];
    for (const at of [['cwd'], ...argv.map((_, index) => ['argv', index])]) context.origins.assertPathNotRedirected(at);
    const [program = '', ...args] = argv.map(String);
    if (!settings.commands.allow.includes(program))
      throw new ActionError(`The program "${program}" is not permitted. Add it to commands.allow in steptrail.yaml.`);
    if (args.some((arg) => arg.includes('\0')))
      throw new ActionError('An argument holds a NUL character, which a program cannot be given.');

    const isBase64 = encoding === 'base64';
    const launch = {
      // A relative program belongs to the project, not to the data folder, where a flow could have written one.
      path: program.includes('/') ? resolve(host.project.dir, program) : program,
      args,
      cwd: await withFile(cwd, context, (path) => realpath(path)),
      env: environment(mapValues(env, String), context),
      stdin: inputBytes(stdin, isBase64).toString('base64'),
      limit,
      graceMs: graceAfterDeathMs(info),
    };
    signal.throwIfAborted();
    const output = new CommandOutput({ limit, secrets });
    context.showLog(output);
    const grace = (): number => graceMs(info, performance.now() - startedAt);
    const { exitCode, signalCode } = await runToEnd(launch, output, signal, grace).catch((error: unknown) => {
      const isMissing = systemCode(error) === 'ENOENT' || systemCode(error) === 'EACCES';
      if (!isMissing) throw error;
      throw new ActionError(`The program "${program}" cannot be run on this worker: ${messageOf(error)}.`);
    });
    // A program that exits with 0 on SIGTERM has not done its work.
    signal.throwIfAborted();

    if (output.overflowed) {
      const { message, body } = output.report(
        `${program} wrote more to ${output.overflowed} than the limit of ${formatBytes(limit)}. Have it write to a file.`,
      );
      throw new ActionError(message, { type: 'TOO_LARGE', body });
    }
    if (exitCode === 0) return resultOf(program, output, isBase64);
    const ending = exitCode === null ? `was ended by ${signalCode ?? 'a signal'}` : `exited with code ${exitCode}`;
    const { message, body } = output.report(`${program} ${ending}.`);
    throw new ActionError(message, { status: exitCode, body, retryable: true });
  },
};
