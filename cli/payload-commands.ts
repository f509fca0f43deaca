import type { Command } from 'commander';
import { printing } from './define-command.js';

export function addPayloadCommands(program: Command): void {
  printing(
    program.command('payloads').description('manage the payload store'),
    'prune',
    'remove the offloaded values that no run and no schedule refers to; asks first',
    async () => (await import('./commands/payloads.js')).prune,
  )
    .option('--dry-run', 'say what it would remove, and change nothing')
    .option('--yes', 'do not ask')
    .option('--older-than <duration>', 'keep what was stored more recently', '1d')
    .option(
      '--include-unmarked',
      'also remove values that earlier releases stored; only if no other namespace uses the store',
    )
    .option('--retired-namespace <ids...>', 'also remove the values of these namespaces, which no longer exist')
    .option('--ignore-archive', 'prune even though archived runs lose their values');
}
