/**
 * A deploy can break a run that is asleep, and nothing shows until it wakes. A query makes a worker replay it now. That is work
 * for the worker, so only a few runs of each type and build are asked about, and all of a type once one has failed.
 */
import { LRUCache } from 'lru-cache';
import type { WorkerAnswer } from '../../temporal/messages.js';
import type { RunInfo } from '../../temporal/run-info.js';
import { serverNow } from '../../../project/temporal/server-clock.js';
import { NONDETERMINISM } from '../../trail/diagnosis/error-wording.js';
import type { Execution } from '../../trail/execution.js';
import { withAttempt } from '../../trail/failure.js';
import {
  lastSeen,
  POLL_SILENCE_MS,
  servingPart,
  soleBuildOf,
  type Poller,
  type TaskQueue,
} from '../../trail/task-queue.js';
import type { Diagnoser, DiagnosisClients, Verdict } from '../diagnosis/diagnoser.js';
import { canBeQueried, replayFault } from '../diagnosis/explain.js';
import { typeKeyOf } from './samples.js';

/** Of one type and build: the first few runs, and then only those that have done something else. */
const SAMPLE = { first: 3, most: 10 };
const ANSWER_MS = 4000;
/** A dead worker looks alive for a minute, and each query to it takes the whole time limit. */
const MAX_SILENCES = 3;
const MAX_CACHED = 10_000;
/** How soon a watcher sees a deploy or a rollback. */
const ANSWER_TTL_MS = 60_000;
const QUEUE_TTL_MS = 30_000;
/** Pollers that were read longer ago may be those from before a deploy. */
const POLLERS_TTL_MS = 1500;
const SAMPLE_TTL_MS = 600_000;

/** A verdict if the replay failed. Otherwise why there was none, or undefined if it passed or is not needed. */
export type Replayed = Verdict | 'NOT_REPLAYED' | 'NO_WORKER_ANSWERED' | undefined;

export type ReplayChoice = 'sample' | 'all' | 'none';

/** With the build that failed to replay the run, where that is known. */
type Answer = WorkerAnswer & { readonly build?: string };

async function verdictOn(
  clients: DiagnosisClients,
  diagnoser: Diagnoser,
  execution: Execution,
  answer: Answer,
): Promise<Verdict | undefined> {
  if (answer.kind !== 'error') return undefined;
  const facts = await diagnoser.facts.about(execution);
  const finding = await replayFault(clients, facts, answer);
  if (!finding) return undefined;
  const { build } = answer;
  const failure = build === undefined ? finding.failure : withAttempt(finding.failure, { identity: '', build });
  return { execution, facts, finding: { ...finding, failure }, route: [] };
}

/** The fault that a replay of one run shows now, if it shows one. */
export async function replayNow(
  clients: DiagnosisClients,
  diagnoser: Diagnoser,
  execution: Execution,
): Promise<Verdict | undefined> {
  if (!canBeQueried(execution)) return undefined;
  return verdictOn(clients, diagnoser, execution, await clients.messages.askAbout(execution, ANSWER_MS));
}

/** What a run has done, without its repeats. Runs that differ in this went through different code. */
function pathOf({ run }: Execution): string {
  return [...new Set(run.operations.map(({ type, name }) => (type === 'timer' ? type : name)))].join('\n');
}

export class Replays {
  /** For each type and build: the runs that stand for it, each with its path. */
  readonly #samples = new LRUCache<string, Map<string, string>>({ max: MAX_CACHED, ttl: SAMPLE_TTL_MS });
  readonly #brokenTypes = new LRUCache<string, true>({ max: MAX_CACHED, ttl: SAMPLE_TTL_MS });
  /** By run id. Each is asked about until it replays again, however long that takes. */
  readonly #brokenRuns = new LRUCache<string, true>({ max: 10 * MAX_CACHED });
  readonly #answers = new LRUCache<string, Answer>({ max: MAX_CACHED, ttl: ANSWER_TTL_MS });
  readonly #queues = new LRUCache<string, { queue: TaskQueue; silences: number }>({
    max: MAX_CACHED,
    ttl: QUEUE_TTL_MS,
    fetchMethod: async (name) => ({ queue: await this.clients.taskQueues.describe(name), silences: 0 }),
  });
  readonly #freshQueues = new LRUCache<string, TaskQueue>({
    max: MAX_CACHED,
    ttl: POLLERS_TTL_MS,
    fetchMethod: (name) => this.clients.taskQueues.describe(name),
  });

  constructor(
    private readonly clients: DiagnosisClients,
    private readonly diagnoser: Diagnoser,
    private readonly choice: ReplayChoice,
  ) {}

  /** Whether it, or another run of its type, has failed to replay. */
  isSuspect(run: RunInfo): boolean {
    return this.#brokenTypes.has(typeKeyOf(run)) || this.#brokenRuns.has(run.runId);
  }

  async check(run: RunInfo, execution: Execution): Promise<Replayed> {
    if (this.choice === 'none' || !canBeQueried(execution)) return undefined;
    const served = await this.#queues.fetch(run.taskQueue).catch(() => undefined);
    if (!served || served.silences >= MAX_SILENCES) return 'NO_WORKER_ANSWERED';
    const now = serverNow();
    const { workflowPollers } = servingPart(served.queue, execution.source.pending?.pinnedVersion, now);
    if (now - lastSeen(workflowPollers) > POLL_SILENCE_MS) return 'NO_WORKER_ANSWERED';
    const isWanted = this.choice === 'all' || this.isSuspect(run) || this.#take(run, execution, workflowPollers);
    if (!isWanted) return 'NOT_REPLAYED';

    const answer = await this.#ask(run, execution);
    if (answer.kind === 'error' && !answer.isFromWorker) {
      served.silences++;
      return 'NO_WORKER_ANSWERED';
    }
    const verdict = await verdictOn(this.clients, this.diagnoser, execution, answer);
    if (verdict) {
      this.#brokenTypes.set(typeKeyOf(run), true);
      this.#brokenRuns.set(run.runId, true);
    } else this.#brokenRuns.delete(run.runId);
    return verdict;
  }

  #take(run: RunInfo, execution: Execution, pollers: readonly Poller[]): boolean {
    const { lastBuild, lastWorker } = execution.run;
    // A worker that still has a run in memory answers with no replay, so such runs cannot stand for the others.
    const mayBeInMemory = pollers.some(({ identity }) => identity === lastWorker);
    const key = JSON.stringify([typeKeyOf(run), lastBuild, mayBeInMemory]);
    const sample = this.#samples.get(key) ?? new Map<string, string>();
    if (sample.size === 0) this.#samples.set(key, sample);
    const path = pathOf(execution);
    const isNewPath = ![...sample.values()].includes(path);
    if (sample.size < (isNewPath ? SAMPLE.most : SAMPLE.first)) sample.set(run.runId, path);
    return sample.has(run.runId);
  }

  async #ask({ runId }: RunInfo, execution: Execution): Promise<Answer> {
    const known = this.#answers.get(runId);
    if (known) return known;
    const given = await this.clients.messages.askAbout(execution, ANSWER_MS);
    const isMismatch = given.kind === 'error' && NONDETERMINISM.test(given.message);
    const answer = isMismatch ? { ...given, build: await this.#otherBuild(execution) } : given;
    if (answer.kind !== 'error' || answer.isFromWorker) this.#answers.set(runId, answer);
    return answer;
  }

  /** A query's answer does not name its worker, so this goes by who polls. Undefined for the build that last ran it. */
  async #otherBuild({ taskQueue, source, run: { lastBuild } }: Execution): Promise<string | undefined> {
    const queue = await this.#freshQueues.fetch(taskQueue).catch(() => undefined);
    const build = queue && soleBuildOf(queue, source.pending?.pinnedVersion, serverNow());
    // History may have only the build of a `deployment.build`.
    return build === lastBuild || build?.endsWith(`.${lastBuild ?? ''}`) ? undefined : build;
  }
}
