/** Declares the commands that change executions. */
import type { Command } from 'commander';
import { count, INPUT, printing, REASON } from './define-command.js';

const SEEN_RUN = ['--run-id <id>', 'refuse if it has been retried, reset or started again since this run'] as const;
const DRY_RUN = ['--dry-run', 'say what it would do, and change nothing'] as const;
const REAPPLY = ['--reapply-signals', 'deliver again the signals that a reset would drop'] as const;
const ACCEPT = [
  '--accept <hazards>',
  'go ahead despite these hazards, with commas between them',
  (text: string, earlier: string[] = []): string[] => [...earlier, ...text.split(',')],
] as const;

const eachOne = (path: string, earlier: string[] = []): string[] => [...earlier, path];

export function addActingCommands(program: Command): void {
  printing(
    program,
    'signal <id> <name>',
    'send a signal to an execution',
    async () => (await import('./commands/signal.js')).signal,
  )
    .option(...INPUT)
    .option('--idempotency-key <key>', 'send it only once, even if this command is repeated');

  printing(
    program,
    'approve <id> [path]',
    'decide an approval; the path may be left out when only one waits',
    async () => (await import('./commands/approve.js')).approve,
  )
    .option('--question-id <id>', 'refuse if the step now asks a different question')
    .option('--reject', 'reject it')
    .option('--values <json>', 'for its fields: JSON, or @ and the path of a JSON or YAML file')
    .option('--comment <text>', 'a comment to store with the decision');

  printing(
    program,
    'stop <id>',
    'cancel an execution, which runs its undos',
    async () => (await import('./commands/stop.js')).stop,
  )
    .option('--terminate', 'end it at once, with no cleanup')
    .option(...DRY_RUN)
    .option(...SEEN_RUN)
    .option(...REASON);

  printing(
    program,
    'retry <id>',
    'retry a closed execution from its failed step',
    async () => (await import('./commands/retry.js')).retry,
  )
    .option('--from-step <ordinal>', 'run again from this step', count)
    .option('--repeat <path>', 'run this step or item again, with new keys; may be given many times', eachOne)
    .option('--keep <path>', 'keep this finished write although it is stale; may be given many times', eachOne)
    .option('--latest', 'use the definition as it is now')
    .option(...SEEN_RUN)
    .option(...REAPPLY)
    .option(...ACCEPT)
    .option(...DRY_RUN)
    .option(...REASON);

  printing(
    program,
    'repair <id> <action>',
    'get an open execution moving: retry_now, abandon_attempt, complete_step, unpause, reset, move or restart',
    async () => (await import('./commands/repair.js')).repair,
  )
    .option('--step <ordinal>', 'the step (default: the one that the diagnosis names)', count)
    .option('--output <json|@file>', "for complete_step: the action's result")
    .option('--to-version <version>', 'for move (default: the current version)')
    .option('--task-queue <queue>', 'for restart')
    .option('--workflow <name>', 'for restart: the right workflow type')
    .option(...SEEN_RUN)
    .option(...REAPPLY)
    .option(...ACCEPT)
    .option(...DRY_RUN)
    .option(...REASON);

  printing(
    program,
    'batch <action> [ids...]',
    'retry, retry_now, reset, cancel or terminate many executions, after asking',
    async () => (await import('./commands/batch.js')).batch,
  )
    .option('--group <groupId>', 'a group from health, in place of ids')
    .option('--at-most <n>', 'act without asking, unless more than this many match', count)
    .option('--yes', 'act without asking, on all that match')
    .option('--latest', 'for retry: use the definitions as they are now')
    .option('--as-offered', 'for retry and reset: go back to the step that each diagnosis offers')
    .option(...ACCEPT)
    .option(...REASON);
}
