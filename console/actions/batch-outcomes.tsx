/** Follows the runs that a batch has acted on. That a retry was accepted says nothing of whether it worked. */
import type { VNode } from 'preact';
import { useRef } from 'preact/hooks';
import type { ToolReply } from 'steptrail/client';
import { runPage } from '../../core/web-url.js';
import { useFeed, type FeedContext } from '../data/use-feed.js';
import { Link } from '../ui/link.js';
import { Note, type NoteTone } from '../ui/note.js';
import { counted, sentenceCase } from '../ui/words.js';
import { PlanPart } from './plan-part.js';

/** A browser gives a server six connections, and the page behind the dialog needs some. */
const AT_ONCE = 4;
const REST_MS = 1000;
const MAX_LISTED = { errors: 20, runs: 3 };

type Run = Pick<ToolReply<'workflow_status'>, 'execution_id' | 'status' | 'end_time' | 'error'>;
type Runs = ReadonlyMap<string, Run>;

async function follow(
  { call, publish, rest }: FeedContext<Runs>,
  ids: readonly string[],
  runs: Map<string, Run>,
): Promise<void> {
  const stillOpen = (): string[] => ids.filter((id) => (runs.get(id)?.end_time ?? null) === null);
  for (let open = stillOpen(); open.length > 0; open = stillOpen()) {
    for (let from = 0; from < open.length; from += AT_ONCE) {
      const read = await Promise.all(
        open.slice(from, from + AT_ONCE).map((executionId) => call('workflow_status', { executionId })),
      );
      for (const { execution_id, status, end_time, error } of read)
        runs.set(execution_id, { execution_id, status, end_time, error });
      publish(new Map(runs));
    }
    await rest(REST_MS);
  }
}

const OUTCOMES = ['completed', 'failed again', 'still failing', 'stopped', 'still running', 'not read yet'] as const;
type Outcome = (typeof OUTCOMES)[number];

function outcomeOf(run: Run | undefined): Outcome {
  if (!run) return 'not read yet';
  if (run.status === 'COMPLETED') return 'completed';
  if (run.status === 'CANCELED' || run.status === 'TERMINATED') return 'stopped';
  if (run.status === 'RETRYING_AFTER_ERROR') return 'still failing';
  return run.end_time === null ? 'still running' : 'failed again';
}

/** Each error once, with the first few runs that have it. */
function Failures({ runs }: { readonly runs: readonly Run[] }): VNode {
  const idsByError = new Map<string, string[]>();
  for (const { execution_id: id, error, status } of runs) {
    const message = error?.message ?? sentenceCase(status);
    idsByError.set(message, [...(idsByError.get(message) ?? []), id]);
  }
  const commonestFirst = [...idsByError].sort(([, a], [, b]) => b.length - a.length);
  return (
    <PlanPart title="Their errors" total={idsByError.size}>
      {commonestFirst.slice(0, MAX_LISTED.errors).map(([message, ids]) => (
        <li key={message}>
          <strong>{counted(ids.length, 'run')}:</strong> {message}
          <div class="buttons">
            {ids.slice(0, MAX_LISTED.runs).map((id) => (
              <Link key={id} to={runPage(id)}>
                <code>{id}</code>
              </Link>
            ))}
          </div>
        </li>
      ))}
    </PlanPart>
  );
}

export function BatchOutcomes({ ids }: { readonly ids: readonly string[] }): VNode {
  // It outlives the feed, so that the runs which have ended are not read again after an outage.
  const runs = useRef(new Map<string, Run>()).current;
  const { error } = useFeed<Runs>(String(ids.length), (feed) => follow(feed, ids, runs));
  const having = (...wanted: Outcome[]): string[] => ids.filter((id) => wanted.includes(outcomeOf(runs.get(id))));
  const failing = having('failed again', 'still failing');
  const unlessFailing: NoteTone = having('completed').length === ids.length ? 'good' : 'plain';
  const counts = OUTCOMES.flatMap((outcome) => {
    const { length } = having(outcome);
    return length === 0 ? [] : `${length.toLocaleString('en')} ${outcome}`;
  });
  return (
    <>
      <Note tone={failing.length > 0 ? 'bad' : unlessFailing}>
        <strong>
          Of {counted(ids.length, 'run')}: {counts.join(', ')}.
        </strong>
        {error !== undefined && ' This may be out of date. Trying again…'}
      </Note>
      {failing.length > 0 && <Failures runs={failing.flatMap((id) => runs.get(id) ?? [])} />}
    </>
  );
}
