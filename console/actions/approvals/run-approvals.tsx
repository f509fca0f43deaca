import type { VNode } from 'preact';
import type { RunData } from '#client/run-data';
import { runPage } from '../../../core/web-url.js';
import type { Wait } from '../../data/replies.js';
import { useFeed } from '../../data/use-feed.js';
import { useHost } from '../../host.js';
import { Link } from '../../ui/link.js';
import { ApprovalCards } from './cards.js';
import { areComplete, readAllWaits } from './waits.js';

/** A read goes through every open child, so it is repeated at most this often, and takes at most a fifth of the time. */
const MIN_REST_MS = 2000;
const REST_PER_READ = 4;

/** The approvals of a run, and those of all its children. */
export function RunApprovals({ run: { status, waiting } }: { readonly run: RunData }): VNode {
  const { execution_id: id, waiting_count: count, open_children: openChildren = 0 } = status;
  const hasMore = useHost().kind !== 'file' && (openChildren > 0 || !areComplete(waiting.waits, count));
  const { data: all } = useFeed<Wait[] | null>(`${id} ${String(hasMore)}`, async ({ call, publish, rest }) => {
    if (!hasMore) publish(null);
    while (hasMore) {
      const began = Date.now();
      publish(await readAllWaits(call, id));
      await rest(Math.max(MIN_REST_MS, REST_PER_READ * (Date.now() - began)));
    }
  });
  const questions = (all ?? waiting.waits).map((wait) => ({
    wait,
    heading: wait.executionId !== id && (
      <p>
        In the child <Link to={runPage(wait.executionId)}>{wait.executionId}</Link>
      </p>
    ),
  }));
  return <ApprovalCards questions={questions} />;
}
