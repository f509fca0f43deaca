import { truncateLine } from '../../core/text.js';
import { lines } from '../../mcp-adapter/replies/outline.js';
import { workflowBatch } from '../../mcp-adapter/tools/workflow-batch.js';
import { confirm } from '../confirm.js';
import { EXIT, printError, type CommonOptions, type ExitCode } from '../output.js';
import { Session } from '../session.js';

interface Options extends CommonOptions {
  readonly group?: string;
  readonly atMost?: number;
  readonly yes?: boolean;
  readonly latest?: boolean;
  readonly asOffered?: boolean;
  readonly accept?: readonly string[];
  readonly reason?: string;
}

export async function batch(options: Options, action: string, ids: string[]): Promise<ExitCode> {
  const session = new Session(options);
  const { group: groupId, latest: useLatestDefinition, asOffered, accept, reason, json } = options;
  const args = {
    action,
    groupId,
    useLatestDefinition,
    asOffered,
    accept,
    reason,
    executionIds: ids.length > 0 ? ids : undefined,
  };
  let { atMost } = options;
  if (atMost === undefined) {
    const preview = await session.call(workflowBatch, args);
    const mayAct = preview.remaining > 0 && (options.yes === true || process.stdin.isTTY);
    if (!mayAct) return session.printReply(workflowBatch, preview);
    printError(
      lines(
        preview.examples.map(
          ({ executionId, reason: why }) => `  ${executionId}${why === null ? '' : `: ${truncateLine(why, 500)}`}`,
        ),
        preview.matched > preview.examples.length && '  …',
        Object.entries(preview.hazards).map(
          ([code, count]) =>
            `${count} with the hazard ${code}: ${accept?.includes(code) ? 'accepted' : 'skipped, unless --accept lists it'}.`,
        ),
      ),
    );
    if (!options.yes && !(await confirm(`${action} ${preview.remaining} execution(s)?`))) {
      printError('Nothing was changed.');
      return EXIT.failed;
    }
    atMost = preview.remaining;
  }

  let reply = await session.call(workflowBatch, { ...args, atMost });
  let total = reply;
  // Stop after a call that made no progress, since the next would make none either.
  while (reply.remaining > 0 && (reply.done > 0 || (reply.remainingIds.length > 0 && reply.skipped > 0))) {
    if (!json) printError(`${total.done} done, ${reply.remaining} to go.`);
    reply = await session.call(workflowBatch, {
      ...args,
      atMost,
      executionIds: args.executionIds && reply.remainingIds,
    });
    // A call for a group examines again the runs that the last call skipped or failed on.
    const before = groupId === undefined ? total : { skipped: 0, failed: 0 };
    total = {
      ...reply,
      matched: total.matched,
      done: total.done + reply.done,
      skipped: before.skipped + reply.skipped,
      failed: before.failed + reply.failed,
    };
  }
  session.printReply(workflowBatch, total);
  return total.failed + total.remaining === 0 ? EXIT.ok : EXIT.failed;
}
