/** Every command and option. The binary runs this, and the reference page is generated from it. */
import { Command } from 'commander';
import { VERSION } from '../project/package.js';
import { addActingCommands } from './acting-commands.js';
import { addLabel, command, count, INPUT, integer, port, printing, useEnvironment } from './define-command.js';
import { addPayloadCommands } from './payload-commands.js';
import { addReplayCommand } from './replay/command.js';
import { withWatchFlags } from './watch-flags.js';

export const program = new Command('steptrail')
  .description('Durable workflows on Temporal that an AI agent can start, await and diagnose over MCP.')
  .version(VERSION)
  .option('--dir <folder>', "the project's folder", '.')
  .option('--env <name>', 'an entry of `environments` in steptrail.yaml (default: STEPTRAIL_ENV)', useEnvironment)
  .configureHelp({ showGlobalOptions: true })
  .exitOverride();

const RUN_ID = ['--run-id <id>', 'one run, in place of the latest'] as const;
const HTML = ['--html <file>', "write the console's run page as one file that needs no server"] as const;
const TOOLS = [
  '--tools <sets>',
  'serve only these over MCP: any of inspect, run, operate, schedules, jobs and flows',
] as const;
const READ_ONLY = ['--read-only', 'offer only the tools that read'] as const;

command(
  program,
  'init',
  'write a starter project, and print the MCP client configuration',
  async () => (await import('./commands/init.js')).init,
);

command(
  program,
  'dev',
  'run Temporal with its Web UI, a worker and the HTTP endpoint, on loopback',
  async () => (await import('./commands/dev.js')).dev,
)
  .option('--port <port>', 'for MCP over HTTP (default: 7333, or a free one)', port)
  .option('--temporal-port <port>', 'for Temporal (default: 7233, or a free one)', port)
  .option('--ui-port <port>', 'for the Web UI (default: 8233, or a free one)', port)
  .option('--stop', "stop the project's dev");

command(program, 'mcp', 'serve MCP over stdio', async () => (await import('./commands/mcp.js')).mcp)
  .option(...READ_ONLY)
  .option(...TOOLS);

const serve = command(
  program,
  'serve',
  'serve MCP over Streamable HTTP at /mcp',
  async () => (await import('./commands/serve.js')).serve,
)
  .option('--host <host>', 'the address to listen on; any but loopback needs authentication', '127.0.0.1')
  .option('--port <port>', 'the port', port, 7333)
  .option(...READ_ONLY)
  .option(...TOOLS)
  .option('--watch', 'also do what `steptrail watch` does, and show its findings in the console');
withWatchFlags(serve);

withWatchFlags(
  command(
    program,
    'watch',
    'scan continuously, and send an alert when a fault begins or ends',
    async () => (await import('./commands/watch.js')).watch,
  ),
);

command(program, 'worker', 'run only a worker', async () => (await import('./commands/worker.js')).worker)
  .option('--metrics-port <port>', 'serve Prometheus metrics at /metrics', integer(1, 65_535))
  .option('--metrics-host <host>', 'the address to serve the metrics on', '127.0.0.1');

printing(
  program,
  'run <flow>',
  'start a run and show its tree live; Ctrl-C detaches',
  async () => (await import('./commands/run.js')).run,
)
  .option(...INPUT)
  .option('--detach', 'print the execution id, and do not wait')
  .option('--id <executionId>', 'the id to give it')
  .option('--label <name=value>', 'a label to find it by; may be repeated', addLabel)
  .option('--project <projectId>', 'make it a job of this project')
  .option('--task-queue <queue>', "start any workflow type on another worker's queue");

printing(
  program,
  'wait <id>',
  "show an execution's tree live until it ends; Ctrl-C detaches",
  async () => (await import('./commands/wait.js')).wait,
);

printing(
  program,
  'show <id>',
  "show an execution's steps, each with its time as a bar",
  async () => (await import('./commands/show.js')).show,
)
  .option(...RUN_ID)
  .option('--limit <n>', 'steps to show', count)
  .option('--offset <n>', 'steps to skip', count)
  .option('--status <status>', 'only the steps with this status')
  .option('--contains <text>', 'only the steps with this text in their name, input, output or error')
  .option(...HTML);

printing(program, 'list', 'list executions', async () => (await import('./commands/list.js')).list)
  .option('--workflow <name>', "a workflow's name, or an execution id")
  .option('--search <text>', 'the start of an execution id')
  .option('--label <name=value>', 'only those with this label; may be repeated', addLabel)
  .option('--contains <text>', 'text in the id, labels, search attributes, memo or input')
  .option('--cursor <cursor>', 'continue a text search from its cursor')
  .option('--status <status>', 'a status, PENDING or WAITING_FOR_INPUT')
  .option('--project <projectId>', "only this project's jobs")
  .option('--since <time>', 'started since an ISO time, or a duration ago such as 2h')
  .option('--query <filter>', "a condition in Temporal's syntax")
  .option('--group <groupId>', 'the executions of a group or a variant from health')
  .option('--limit <n>', 'rows to show (default: 20)', count)
  .option('--offset <n>', 'rows to skip', count);

printing(
  program,
  'diagnose <id>',
  'say why an execution failed, is stuck or waits',
  async () => (await import('./commands/diagnose.js')).diagnose,
).option(...RUN_ID);

printing(
  program,
  'health',
  'say what is failing or stuck, grouped by cause',
  async () => (await import('./commands/health.js')).health,
)
  .option('--workflow <name>', 'only this workflow')
  .option('--since <time>', 'an ISO time, or a duration such as 2h (default: 24h)')
  .option('--by <name>', 'count each group by this label or search attribute')
  .option('--check', 'exit with 1 unless everything is healthy, for monitors')
  .option('--strict', 'like --check, but a warning also exits with 1');

printing(
  program,
  'stats',
  'show counts and durations over time, and what got worse or better',
  async () => (await import('./commands/stats.js')).stats,
)
  .option('--workflow <name>', 'only this workflow, with its steps')
  .option('--since <time>', 'an ISO time, or a duration ago such as 2h (default: 24h before --until)')
  .option('--until <time>', 'likewise (default: now)');

printing(
  program,
  'queue [name]',
  "show a task queue's workers and backlog",
  async () => (await import('./commands/queue.js')).queue,
);

addActingCommands(program);

printing(
  program,
  'validate [file]',
  "check a definition, or all of the project's",
  async () => (await import('./commands/validate.js')).validate,
);

printing(
  program,
  'test [files...]',
  'run the cases in tests/, with stubs, on a Temporal of its own',
  async () => (await import('./commands/test.js')).test,
)
  .option('--case <text>', 'only the cases whose name contains this text')
  .option('--junit <file>', 'also write a JUnit XML report, for CI')
  .option('--timeout <duration>', 'the real time that one case may take', '60s');

addReplayCommand(program);

printing(
  program,
  'inspect <file>',
  'explain an exported history, with no server',
  async () => (await import('./commands/inspect.js')).inspect,
).option(...HTML);

const schedule = program.command('schedule').description('run flows at set times');
const schedules = (): Promise<typeof import('./commands/schedule.js')> => import('./commands/schedule.js');
printing(schedule, 'list', 'list schedules', async () => (await schedules()).list).option(
  '--workflow <name>',
  "only this workflow's",
);
printing(schedule, 'set <scheduleId> <flow>', 'create or replace a schedule', async () => (await schedules()).set)
  .option('--cron <expression>', 'such as "0 9 * * MON-FRI"')
  .option('--every <duration>', 'such as 15m')
  .option('--timezone <name>', 'such as Europe/Paris (default: UTC)')
  .option('--overlap <policy>', 'skip, buffer_one, buffer_all, cancel_other, terminate_other or allow_all')
  .option(...INPUT);
printing(schedule, 'sync', "apply the flows' on.schedule", async () => (await schedules()).sync)
  .option('--dry-run', 'say what it would do, and change nothing')
  .option('--prune', 'also remove the schedules of flows that are gone')
  .option('--rewrite', 'also rewrite unchanged ones, for example before retiring an encryption key');
printing(
  schedule,
  'backfill <scheduleId>',
  "run a schedule's past times, in order",
  async () => (await schedules()).backfill,
)
  .requiredOption('--from <time>', "an ISO time or a date; with no offset, in the schedule's time zone")
  .requiredOption('--to <time>', 'the end of the range, inclusive, written like --from');
for (const change of ['pause', 'resume', 'trigger', 'delete'] as const) {
  printing(schedule, `${change} <scheduleId>`, `${change} a schedule`, async () => (await schedules()).control(change));
}

addPayloadCommands(program);

const token = program.command('token').description('manage the bearer tokens of serve');
const tokens = (): Promise<typeof import('./commands/token.js')> => import('./commands/token.js');
command(token, 'create <name>', 'create a token, and print only the token', async () => (await tokens()).create)
  .option('--scopes <list>', 'any of read, run, approve and operate', 'read')
  .option('--expires <duration>', 'such as 90d (default: never)');
printing(token, 'list', 'list tokens', async () => (await tokens()).list);
command(token, 'revoke <name>', 'revoke a token', async () => (await tokens()).revoke);
