import { z } from 'zod';
import type { ValuePath } from '../../core/action-call.js';
import { badDurationMessage, DURATION_PATTERN, parseDuration } from '../../core/duration.js';
import { SteptrailError } from '../../core/errors.js';
import { HEARTBEAT } from '../../core/heartbeats.js';
import { isRecord, ownValue } from '../../core/json.js';
import { suggest } from '../../core/suggest.js';
import { approvalSettings } from '../../workflows/language/definition/approval.js';
import { readPlainText, type PlainTextRules } from '../../workflows/language/definition/check-plain-text.js';
import { heartbeatTimeoutSchema } from '../../workflows/language/definition/heartbeat-timeout.js';
import { fileErrors, problemsOf, valueAt, type Problem } from '../../workflows/language/definition/problems.js';
import { packageFile } from '../package.js';
import { connectionSettings, CREDENTIAL_KEYS } from './connections.js';
import { environmentsSettings, overlay, unknownEnvironment } from './environments.js';
import { ignoreSettings } from './ignore.js';
import { httpUrl, modelSettings } from './models.js';
import { formatProblems, parseYaml, type FileProblem, type YamlFile } from '../yaml/index.js';

const allowList = (description: string, entry = z.string()) =>
  z.strictObject({ allow: z.array(entry).default([]).describe(description) }).prefault({});
const host = z
  .string()
  .regex(/^((\*\.)?[\w.-]+|\[[\da-f:]+\])(:\d+)?$/i, 'must be a host, host:port or *.domain, with no scheme or path.');
const text = z.union([z.string(), z.number(), z.boolean()], { error: 'must be text.' }).transform(String);
const texts = z.record(z.string(), text);

const OWN_PROGRAM = packageFile('dist/cli/main.js');

const mcpServer = z
  .strictObject({
    command: z
      .string()
      .optional()
      .describe("Starts a stdio server in the project's folder. `steptrail` means the worker's own installation."),
    args: z.array(text).optional().describe("The command's arguments."),
    env: texts.optional().describe('Its environment variables, beyond basics such as PATH and HOME.'),
    passEnv: z.array(z.string()).optional().describe('Variables of the worker to pass on. A name may end in `*`.'),
    url: z
      .string()
      .optional()
      .describe('In place of `command`: a Streamable HTTP server. With `connection`, it may be a path.'),
    connection: z.string().optional().describe('An entry of `connections`, whose credentials and `ca` it uses.'),
    headers: texts.optional().describe('Headers for `url`.'),
  })
  .refine((server) => (server.command === undefined) !== (server.url === undefined), 'needs either `command` or `url`.')
  .refine(({ url, connection }) => url === undefined || connection !== undefined || httpUrl.safeParse(url).success, {
    path: ['url'],
    error: 'must be an http or https URL.',
  })
  .refine(({ url, connection }) => connection === undefined || url !== undefined, {
    path: ['connection'],
    error: 'belongs only beside `url`.',
  })
  // A clone, a package and the image each keep the program in another place, and not always on PATH.
  .transform((server) =>
    server.command === 'steptrail'
      ? {
          ...server,
          command: process.execPath,
          args: [OWN_PROGRAM, ...(server.args ?? [])],
          passEnv: ['STEPTRAIL_ENV', ...(server.passEnv ?? [])],
        }
      : server,
  );

const duration = z
  .string({ error: ({ input }) => badDurationMessage(input) })
  .refine((text) => parseDuration(text) !== undefined, {
    error: ({ input }) => badDurationMessage(input),
    abort: true,
  });

const rateLimit = z
  .strictObject({
    limit: z.int().min(1).describe('The most attempts in each period, over all runs and workers.'),
    per: duration
      // Temporal's first burst is a second's worth, which for a shorter period is more than `limit`.
      .refine(
        (text) => (parseDuration(text) ?? 0) >= 1000,
        'must be 1s or longer. For one call in 100ms, write { limit: 10, per: 1s }.',
      )
      .meta({ pattern: DURATION_PATTERN.source })
      .describe('The period: 1s or longer.'),
  })
  .transform((given) => ({ ...given, perSecond: (1000 * given.limit) / (parseDuration(given.per) ?? 1000) }));

/** It becomes part of a task queue's name. */
const rateLimitName = z.string().regex(/^[\w-]{1,64}$/, 'must be at most 64 letters, digits, _ and -.');

function isHeartbeatInterval(text: string): boolean {
  const ms = parseDuration(text) ?? 0;
  return ms >= HEARTBEAT.shortestIntervalMs && ms <= 300_000;
}

const worker = z.strictObject({
  heartbeatTimeout: heartbeatTimeoutSchema
    .optional()
    .describe(
      `How long an action's worker may be silent before the attempt fails. At least ${HEARTBEAT.shortestTimeoutMs / 1000}s. Default ${HEARTBEAT.timeoutMs / 1000}s. A step's last attempt gets four times this.`,
    ),
  heartbeatInterval: duration
    .refine(isHeartbeatInterval, 'must be from 1s to 5m.')
    .meta({ pattern: DURATION_PATTERN.source })
    .optional()
    .describe(
      `How often an action sends a heartbeat, and so how soon it notices a cancellation. From 1s to 5m. Default ${HEARTBEAT.intervalMs / 1000}s, and ${HEARTBEAT.devIntervalMs / 1000}s on the server of \`steptrail dev\`.`,
    ),
  shutdownGrace: duration
    .refine((text) => (parseDuration(text) ?? 0) <= 86_400_000, 'must be at most 1d.')
    .meta({ pattern: DURATION_PATTERN.source })
    .optional()
    .describe('How long `steptrail worker` lets running actions finish after SIGTERM. At most 1d. Default 20s.'),
});

const allowance = (description: string) =>
  duration
    .refine((text) => parseDuration(text) !== 0, 'must be longer than 0s.')
    .meta({ pattern: DURATION_PATTERN.source })
    .describe(description)
    .transform((text) => parseDuration(text) ?? 0);

const expectation = z.strictObject({
  duration: allowance('The longest that an execution may be open.').optional(),
  waiting: allowance('The longest that one wait for a signal, an approval, a timer or a slot may last.').optional(),
  steps: z
    .record(z.string(), allowance('The longest that it may be open, with its time in a queue.'))
    .optional()
    .describe('The longest that a step may be open, by its id or by the type of its activity or child workflow.'),
});

export const settingsSchema = z.strictObject({
  vars: z
    .record(z.string(), z.unknown())
    .default({})
    .describe('Plain values for expressions. They are stored in history, so keep secrets out.'),
  models: z.record(z.string(), modelSettings).default({}).describe('The models of agent steps, by name.'),
  connections: z
    .record(z.string(), connectionSettings)
    .default({})
    .describe('The addresses and credentials of APIs, by name.'),
  mcpServers: z
    .record(z.string(), mcpServer)
    .default({})
    .describe('The MCP servers of agent steps and the `mcp` action, by name.'),
  rateLimits: z.record(rateLimitName, rateLimit).default({}).describe('Rate limits that steps share, by name.'),
  commands: allowList('The programs that `command` may run, spelled as in `argv`. None by default.'),
  http: allowList(
    'Hosts that are trusted even when data or a redirect names them: `host`, `host:port` or `*.domain`.',
    host,
  ),
  files: z
    .strictObject({ root: z.string().default('data').describe('The folder of the file actions and of commands.') })
    .prefault({}),
  taskQueues: allowList('Other task queues whose workflows a caller over HTTP may start, retry, repair or schedule.'),
  ignore: ignoreSettings,
  approvals: approvalSettings,
  expect: z
    .record(z.string(), expectation)
    .default({})
    .describe('How long runs may take, by workflow type. A run that takes longer is OVERDUE.'),
  worker: worker.prefault({}).describe('Heartbeats and shutdown. Workers read this section as they start.'),
  history: z
    .strictObject({
      maxEvents: z
        .int()
        .min(10)
        .max(30_000)
        .default(6000)
        .describe('A YAML run continues as new after this many events.'),
    })
    .prefault({}),
  environments: environmentsSettings,
});

export type Settings = z.infer<typeof settingsSchema>;
export type McpServerSettings = z.infer<typeof mcpServer>;

/** A section whose entries are all commented out is null. */
function withoutEmptySections(value: unknown): unknown {
  return isRecord(value) ? Object.fromEntries(Object.entries(value).filter(([, section]) => section !== null)) : value;
}

const PLAIN_TEXT_ADVICE: Readonly<Record<string, string>> = {
  mcpServers: 'Write the value itself, or ${{ secrets.NAME }} in `args`, `env` or `headers`.',
  connections: 'Write the value itself, or ${{ secrets.NAME }} for a credential in `auth`.',
};

const PLAIN_SETTINGS: PlainTextRules = {
  // Its expressions are checked as the flows load.
  isExempt: (at) => at.join('.').includes('approvals.notify.with'),
  takesSecrets: ([section, , key, subkey]) =>
    (section === 'mcpServers' && ['args', 'env', 'headers'].includes(String(key))) ||
    (section === 'connections' && key === 'auth' && CREDENTIAL_KEYS.includes(subkey)),
  advice: ([section]) =>
    ownValue(PLAIN_TEXT_ADVICE, String(section)) ??
    'Write the value itself. For one from the environment, set STEPTRAIL_SECRET_NAME and use ${{ secrets.NAME }} in the step.',
};

function unknownConnections({ mcpServers, connections }: Settings): Problem[] {
  const known = Object.keys(connections);
  return Object.entries(mcpServers).flatMap(([name, { connection }]) => {
    if (connection === undefined || known.includes(connection)) return [];
    const message = `There is no entry of \`connections\` named "${connection}". ${suggest(connection, known)}`;
    return { at: ['mcpServers', name, 'connection'], message };
  });
}

/** The sections at a place in the file: its top, or an entry of `environments`. */
function sectionsAt({ value, asWritten }: YamlFile, at: ValuePath): unknown {
  const sections = valueAt(value, at) ?? {};
  // Every value in these two sections is text, so `3.10` must not become 3.1.
  const [mcpServers, connections] = ['mcpServers', 'connections'].map(
    (key) => valueAt(asWritten, [...at, key]) ?? null,
  );
  return withoutEmptySections(isRecord(sections) ? { ...sections, mcpServers, connections } : sections);
}

/** @param environment The entry of `environments` that overrides the rest of the file. */
export function parseSettings(file: string, source: string, environment?: string): Settings {
  const yaml = parseYaml(source);
  if (yaml.problems) throw new SteptrailError('INVALID_DEFINITION', formatProblems(file, yaml.problems));
  const entryAt = environment === undefined ? undefined : ['environments', environment];
  const entry = entryAt && sectionsAt(yaml, entryAt);
  const locate = (problem: Problem): FileProblem => {
    const isInEntry = entryAt && valueAt(entry, problem.at) !== undefined;
    return yaml.locate(isInEntry ? { ...problem, at: [...entryAt, ...problem.at] } : problem);
  };
  const refusal = (problems: readonly Problem[]): SteptrailError =>
    new SteptrailError('INVALID_DEFINITION', formatProblems(file, problems.map(locate)));

  const environments = valueAt(yaml.value, ['environments']) ?? {};
  const named = environmentsSettings.safeParse(environments, { error: fileErrors });
  if (!named.success) {
    const issues = named.error.issues.map((issue) => ({ ...issue, path: ['environments', ...issue.path] }));
    throw refusal(problemsOf(yaml.value, issues));
  }
  if (environment !== undefined && ownValue(named.data, environment) === undefined)
    throw unknownEnvironment(environment, Object.keys(named.data));

  const merged = overlay(sectionsAt(yaml, []), entry);
  // The other entries are not checked here, so that a mistake in one does not stop the rest.
  const given = isRecord(merged) ? { ...merged, environments: {} } : merged;
  const plain = readPlainText(given, PLAIN_SETTINGS);
  if (plain.problems.length > 0) throw refusal(plain.problems);
  const parsed = settingsSchema.safeParse(plain.value, { error: fileErrors });
  if (!parsed.success) throw refusal(problemsOf(given, parsed.error.issues));
  const unknown = unknownConnections(parsed.data);
  if (unknown.length > 0) throw refusal(unknown);
  return { ...parsed.data, environments: named.data };
}
