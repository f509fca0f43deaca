/** What a caller does while a run is open: it answers waits, interrupts, and tries calls that law 5 must refuse. */
import { holdersOf, stepAt } from './addresses.js';
import { CORRECTION, SIGNAL } from './definitions.js';
import { allSteps } from './flow.js';
import { Violation, type Entry } from './ledger.js';
import { faultOf, type Case } from './receiver.js';
import { startRivals } from './rivals.js';
import type { Stage } from './stage.js';

const MAX_RUN_MS = 180_000;
const TOO_LATE = /has closed|not waiting for approval|is not running/;

export class Caller {
  /** By execution and path, the last question. */
  #questions = new Map<string, { message: string; questionId: string }>();
  #signalsSent = 0;
  #lastSignal = Promise.resolve();
  /** Of this run: how many calls and waits it has had, and its interruption once that has begun. */
  #chances = 0;
  #interruption: Promise<unknown> | undefined;
  #isStopping = false;

  constructor(
    private readonly stage: Stage,
    private readonly played: Case,
    private readonly executionId: Promise<string>,
  ) {}

  get #round() {
    return this.played.history.rounds[this.played.ledger.round];
  }

  #client(method: string) {
    return this.#round.losesAnswers ? this.stage.losing(method) : this.stage.mcp;
  }

  /** False if the call came after the wait or the run had ended. */
  async #send(method: string, tool: string, args: object): Promise<boolean> {
    const executionId = await this.executionId;
    const { isError, content } = await this.#client(method).raw(tool, { executionId, ...args });
    if (isError && !TOO_LATE.test(content[0].text)) throw new Error(content[0].text);
    return !isError;
  }

  /** Signals go one at a time, so that the ledger has them in the order in which they arrived. */
  #signal() {
    return (this.#lastSignal = this.#lastSignal.then(() => this.#sendSignal()));
  }

  async #sendSignal() {
    const { ledger } = this.played;
    const signal = { value: `n${++this.#signalsSent}`, round: ledger.round };
    const args = { action: 'signal', name: SIGNAL, input: { body: { v: signal.value } }, idempotencyKey: signal.value };
    if (!(await this.#send('SignalWorkflowExecution', 'workflow_interact', args))) return;
    ledger.signals.push(signal);
    // As a caller does whose own answer was lost.
    if (this.#signalsSent % 2 === 1) await this.#send('SignalWorkflowExecution', 'workflow_interact', args);
  }

  /** Interrupts the run, if its round says that this is the moment. */
  #interruptAt(at: string): 'cancel' | 'terminate' | 'signal' | 'rivals' | undefined {
    const { interruption } = this.#round;
    if (!interruption || this.#interruption || this.#chances++ < interruption.after) return undefined;
    // A call of another branch could reach the receiver after the termination, and be taken for one of the next run.
    const hasCompany = holdersOf(this.played.flow, at).some(({ isConcurrent }) => isConcurrent);
    const by = interruption.by === 'terminate' && hasCompany ? 'cancel' : interruption.by;
    this.#isStopping = by === 'cancel' || by === 'terminate';
    const method = by === 'cancel' ? 'RequestCancelWorkflowExecution' : 'TerminateWorkflowExecution';
    if (by === 'signal') this.#interruption = this.#signal().then(() => this.#signal());
    else if (by === 'rivals') this.#interruption = startRivals(this.stage, this.played);
    else this.#interruption = this.#send(method, 'workflow_execution_stop', { mode: by });
    // `follow` reports a failure.
    this.#interruption.catch(() => undefined);
    return by;
  }

  async beforeAnswer(entry: Entry) {
    const step = stepAt(this.played.flow, entry.at);
    // A local call holds up its workflow task, and history may never have it.
    const by = step.local || entry.role === 'took' ? undefined : this.#interruptAt(entry.at);
    if (by === 'terminate') entry.outcome = 'lost';
    // A cancellation waits for a call that has an undo.
    if (this.#isStopping && !(entry.role === 'write' && step.undo)) entry.mayBeUnheard = true;
    if (by) await this.#interruption?.catch(() => undefined);
  }

  async #decide(executionId: string, { path, message, questionId }) {
    const { ledger } = this.played;
    const [at, input] = message.split(' ');
    if (this.#interruptAt(at)) {
      ledger.undecided.push({ at, round: ledger.round });
      return this.#interruption;
    }
    const earlier = this.#questions.get(`${executionId} ${path}`);
    this.#questions.set(`${executionId} ${path}`, { message, questionId });
    // With the id of that question, and with none.
    for (const stale of earlier && earlier.message !== message ? [earlier.questionId, undefined] : []) {
      const reply = await this.stage.mcp.raw('workflow_approve', {
        executionId,
        path,
        questionId: stale,
        approved: true,
      });
      if (!reply.isError) throw new Violation(5, `a yes to an earlier question was taken for "${message}".`);
    }
    const approved = faultOf(this.played, at, 'approval') === undefined;
    // It is entered first, since the calls that it lets through may come before the reply.
    const entry = ledger.add({ at, role: 'approval', input, outcome: approved ? 'answered' : 'refused' });
    const corrects = approved && stepAt(this.played.flow, at).agent === 'corrected';
    const decision = {
      executionId,
      path,
      questionId,
      approved,
      values: corrects ? { input: input + CORRECTION } : undefined,
    };
    if (!(await this.#send('UpdateWorkflowExecution', 'workflow_approve', decision))) ledger.remove(entry);
  }

  async #answerWaits(executionId: string) {
    const { mcp } = this.stage;
    const { waiting_for: waits } = await mcp.call('workflow_status', { executionId });
    for (const wait of waits) await (wait.signal ? this.#signal() : this.#decide(executionId, wait));
    if (waits.length > 0) return;
    const steps = await mcp.steps(executionId);
    // The child of an agent's tool is in a substep.
    for (const { childExecutionId, status } of steps.flatMap((step) => [
      step,
      ...(step.childExecutionId ? [] : (step.substeps ?? [])),
    ]))
      if (childExecutionId && ['RUNNING', 'WAITING'].includes(status)) await this.#answerWaits(childExecutionId);
  }

  /** Gives the reply of workflow_run_wait once the run has closed. */
  async follow() {
    const { mcp } = this.stage;
    const executionId = await this.executionId;
    // It returns early for an approval, and not for a signal.
    const waitSeconds = allSteps(this.played.flow.steps).some(({ kind }) => kind === 'wait') ? 2 : 20;
    for (const deadline = Date.now() + MAX_RUN_MS; ;) {
      const reply = await mcp.call('workflow_run_wait', { executionId, waitSeconds });
      await this.#interruption;
      if (reply.done) {
        if (reply.status === 'CANCELED' && !this.#isStopping)
          throw new Violation('order', 'the run was skipped or cut off.');
        [this.#chances, this.#interruption, this.#isStopping] = [0, undefined, false];
        return reply;
      }
      if (Date.now() > deadline) throw new Error(`The run did not close: ${JSON.stringify(reply)}`);
      await this.#answerWaits(executionId);
    }
  }
}
