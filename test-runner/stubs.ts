import { EventEmitter, once } from 'node:events';
import { ApplicationFailure, type Info } from '@temporalio/activity';
import { ActionError } from '../activities/action.js';
import { toFailure } from '../activities/attempt/failure.js';
import type { Host } from '../activities/built-in.js';
import { urlOfCall } from '../activities/connections/url.js';
import { Origins } from '../activities/guards/origins.js';
import { Secrets } from '../activities/guards/secrets.js';
import type { CallContext, ValuePath } from '../core/action-call.js';
import { messageOf } from '../core/json.js';
import { detachedFlowOf } from '../core/detach.js';
import { readLabel } from '../core/label.js';
import { actionOfActivity } from '../core/local-calls.js';
import { asRecord } from '../core/loose.js';
import type { TurnInput } from '../core/model-turn.js';
import { MODEL_ACTIVITY } from '../core/names.js';
import { checkDetached } from '../worker/start-detached.js';
import { describeIssues } from '../workflows/define-workflow.js';
import type { Problem } from '../workflows/language/definition/problems.js';
import type { ScheduledCall } from '../workflows/testing/protocol.js';
import { Answers } from './answers.js';
import type { Stub } from './schema.js';
import { stubbedError, stubbedTurn, whyImpossible } from './stub-results.js';
import type { TestCase } from './test-file.js';

/**
 * The limit for a plain activity with unlimited retries. They do not move the case's clock, so no timeout would end
 * them.
 */
const MAX_ATTEMPTS = 10;

/** A stub needs no secret to be set. */
class UnsetSecrets extends Secrets {
  override get(name: string): string {
    return `[secret ${name}]`;
  }
}

/** For a call that outlives its case. */
export function caseEnded(): ApplicationFailure {
  return ApplicationFailure.nonRetryable('The case has ended.');
}

/** Answers the calls of one case. */
export class Stubs {
  readonly answers: Answers<Stub>;
  /** Each of these ends the case. */
  readonly problems: Problem[] = [];
  readonly #calls = new Map<string, { readonly path: string; readonly stub?: Stub }>();
  readonly #secrets: Secrets;
  readonly #events = new EventEmitter();
  readonly #ended = once(this.#events, 'end');

  constructor(
    testCase: TestCase,
    private readonly host: Host,
  ) {
    this.answers = new Answers(testCase.stubs);
    this.#secrets = new UnsetSecrets({}, host.project.settings());
  }

  /** Releases the calls that were left unanswered. */
  end(): void {
    this.#events.emit('end');
  }

  /** A list's entries are assigned as calls are scheduled, since a worker may start the calls in any order. */
  assign(runId: string, { activityId, path }: ScheduledCall): void {
    const id = `${runId} ${activityId}`;
    // A workflow task that Temporal refused is made again, with the same calls.
    if (!this.#calls.has(id)) this.#calls.set(id, { path, stub: this.answers.take(path)?.value });
  }

  pathOf(runId: string | null | undefined, activityId: string | undefined): string | undefined {
    return this.#calls.get(`${runId ?? ''} ${activityId ?? ''}`)?.path;
  }

  async answer(info: Info, [input, context]: readonly unknown[], callReal: () => Promise<unknown>): Promise<unknown> {
    const { activityId, attempt, retryPolicy, workflowExecution } = info;
    const action = actionOfActivity(info);
    const assigned = this.#calls.get(`${workflowExecution?.runId ?? ''} ${activityId}`);
    if (!assigned) throw caseEnded();
    const { path } = assigned;
    // Only a plain activity has further attempts: a step makes a new call for each.
    const given = attempt === 1 ? assigned.stub : this.answers.take(path)?.value;
    // Otherwise adding `approvals.notify` would break every case that has an approval.
    const needsNoStub = readLabel(asRecord(context).label)?.notifies !== undefined && !this.answers.entryFor(path);
    const stub: Stub | undefined = needsNoStub ? { output: null } : given;
    const [detached, start] = [detachedFlowOf(action), (context as CallContext | undefined)?.start];
    // A detached flow would outlive the case, so it is not started, and needs no stub.
    if (detached !== undefined && start) {
      if (stub === 'real')
        return this.#abortCase(path, `A test does not start a detached flow. Give ${detached} cases of its own.`);
      await checkDetached(this.host.project, detached, input, start);
      if (!this.answers.entryFor(path)) return { executionId: start.executionId };
    }
    if (stub === undefined || this.problems.length > 0) return this.#abortCase(path, this.#whyNoStub(path));
    if (stub === 'real') return callReal();

    const refusal = await this.#refusalOfInput(action, path, input, context as CallContext | undefined);
    // The flow would handle that failure, and the case would seem to have tested the stub's.
    if (refusal !== undefined && stub.error)
      return this.#abortCase(path, `${path} fails before it reaches the error of its stub. ${refusal}`);
    if (refusal !== undefined) throw toFailure(new ActionError(refusal), this.#secrets);

    const isEndless = attempt > MAX_ATTEMPTS && !retryPolicy?.maximumAttempts;
    if (isEndless && !this.answers.entryFor(path)?.isList) {
      const advice = 'End a list of stubs with an `output`, or give the error `retryable: false`.';
      return this.#abortCase(path, `${path} always fails, and its retries have no \`maximumAttempts\`. ${advice}`);
    }
    if (stub.error) throw toFailure(stubbedError(action, path, stub.error), this.#secrets);
    if (action === MODEL_ACTIVITY)
      return stubbedTurn(input as TurnInput, stub, this.host.actions, this.answers.entryFor(path)?.values ?? []);
    const impossible = whyImpossible(action, stub.output);
    return impossible === undefined ? stub.output : this.#abortCase(path, impossible);
  }

  /** A call that the real action would refuse must not pass just because it has a stub. */
  async #refusalOfInput(
    name: string,
    path: string,
    input: unknown,
    context: CallContext | undefined,
  ): Promise<string | undefined> {
    const action = this.host.actions.get(name);
    // A plain activity may be another worker's.
    const isStep = context?.label !== undefined && !context.start;
    if (!action && isStep) return this.#abortCase(path, `${path} uses "${name}", and the project has no such action.`);
    if (!action) return undefined;
    const origins = new Origins(input, context?.slots ?? [], this.#secrets);
    const { error } = await action.input.safeParseAsync(origins.filled());
    const isOfSecret = ({ code, path: at }: NonNullable<typeof error>['issues'][number]): boolean =>
      code !== 'unrecognized_keys' && origins.has('secret', at as ValuePath);
    const issues = error?.issues.filter((issue) => !isOfSecret(issue)) ?? [];
    if (issues.length > 0) return `The input of ${name} is invalid: ${describeIssues(issues, 'with')}.`;
    return name === 'http' ? this.#refusalOfConnection(input, origins) : undefined;
  }

  #refusalOfConnection(input: unknown, origins: Origins): string | undefined {
    const { connection } = asRecord(input);
    try {
      if (typeof connection === 'string') urlOfCall(connection, origins, this.host.project.settings());
      return undefined;
    } catch (error) {
      return messageOf(error);
    }
  }

  #whyNoStub(path: string): string {
    const entry = this.answers.entryFor(path);
    return entry
      ? `${path} is called more often than the list of "${entry.key}" has entries (${entry.values.length}).`
      : `${path} has no stub, so it was not called. Add it to \`stubs\`, with \`output\`, \`error\` or \`real\`.`;
  }

  /** The call gets no answer while its run is open, so the flow has no error to recover from. */
  async #abortCase(path: string, message: string): Promise<never> {
    if (this.problems.length === 0)
      this.problems.push({ at: this.answers.entryFor(path)?.at ?? ['stubs'], isKey: true, message });
    await this.#ended;
    throw caseEnded();
  }
}
