import { SteptrailError } from '../core/errors.js';
import { joinPath } from '../core/label.js';
import { questionIdOf } from '../core/question-id.js';
import { decideApproval } from '../mcp-adapter/operations/decide.js';
import { sendMessage } from '../mcp-adapter/operations/interact.js';
import type { Temporal } from '../mcp-adapter/temporal/connect.js';
import type { InputWait } from '../mcp-adapter/trail/execution.js';
import type { Problem } from '../workflows/language/definition/problems.js';
import { Answers } from './answers.js';
import type { OpenMember } from './case-executions.js';
import type { Decision } from './schema.js';
import type { TestCase } from './test-file.js';

/** Acts as the people and systems that a case's runs wait for, using the same calls that they would. */
export class Responder {
  /** Each of these ends the case. */
  readonly problems: Problem[] = [];
  readonly #decisions: Answers<Decision>;
  readonly #signals: Answers<unknown>;
  readonly #sentToCode = new Set<string>();

  constructor(
    private readonly temporal: Temporal,
    private readonly testCase: TestCase,
  ) {
    this.#decisions = new Answers(testCase.approvals);
    this.#signals = new Answers(testCase.signals);
  }

  unused(): Problem[] {
    return [...this.#decisions.unused(({ approved }) => !approved), ...this.#signals.unused(() => false)];
  }

  /** Gives one answer, since that may end other waits too. False when the case has none for these runs. */
  async answerOne(members: readonly OpenMember[]): Promise<boolean> {
    for (const member of members) {
      for (const { wait } of member.execution.waits) {
        if (await (wait.for === 'approval' ? this.#decide(member, wait) : this.#signal(member, wait.signal)))
          return true;
      }
      if (!member.execution.run.isInterpreted && (await this.#signalCode(member))) return true;
    }
    return false;
  }

  async #decide({ executionId, report }: OpenMember, wait: Extract<InputWait, { for: 'approval' }>): Promise<boolean> {
    const path = joinPath(report.scope, wait.path);
    const decision = this.#decisions.take(path)?.value;
    if (!decision) return false;
    const { by = wait.approvers?.[0] ?? 'test', comment = null } = decision;
    try {
      await decideApproval(this.temporal, executionId, {
        ...decision,
        path: wait.path,
        questionId: questionIdOf(wait),
        by,
        comment,
      });
    } catch (error) {
      if (!(error instanceof SteptrailError)) throw error;
      const at = this.#decisions.entryFor(path)?.at ?? [];
      this.problems.push({ at, isKey: true, message: `The decision on ${path} was refused. ${error.message}` });
    }
    return true;
  }

  async #signal({ executionId }: OpenMember, name: string): Promise<boolean> {
    const payload = this.#signals.take(name);
    if (payload) await sendMessage(this.temporal, { kind: 'signal', executionId, name, input: payload.value });
    return payload !== undefined;
  }

  /**
   * Code does not say when it waits for a signal. So a run that has a handler gets a single payload once, or a list one
   * entry at a time.
   */
  async #signalCode(member: OpenMember): Promise<boolean> {
    if (this.testCase.signals.length === 0) return false;
    const answer = await this.temporal.messages.askAbout(member.execution);
    // The worker was slow to answer. Time must not pass meanwhile, so it is asked again.
    if (answer.kind === 'error') return true;
    for (const { key, isList } of this.testCase.signals) {
      const sent = `${member.firstRunId} ${key}`;
      const isDue = answer.signals.includes(key) && (isList || !this.#sentToCode.has(sent));
      if (isDue && (await this.#signal(member, key))) {
        this.#sentToCode.add(sent);
        return true;
      }
    }
    return false;
  }
}
