import { CancellationScope, condition, isCancellation, sleep, upsertMemo } from '@temporalio/workflow';
import type { z } from 'zod';
import type { Decision, Question } from '../core/approval.js';
import { badDurationMessage, parseDuration } from '../core/duration.js';
import { isRecord } from '../core/json.js';
import { timerSummary } from '../core/label.js';
import { ASKED_MEMO_KEY } from '../core/names.js';
import { suggest } from '../core/suggest.js';
import { codeNotificationOf, isNotifyOptions, type NotifyOptions } from './code-notification.js';
import { nextPath, noteDecided, runJournal } from './code-run.js';
import { followsCurrentRules } from './current-rules.js';
import { assertFormFits, isNameList, listenForDecisions, outputOf, type OpenApproval } from './recorder/decisions.js';
import { StepFailure } from './recorder/failure.js';
import { currentRunMemo } from './recorder/journal.js';
import { runStep, type StepSpec, type StepState } from './recorder/lifecycle.js';
import { notifyUntilDecided } from './recorder/notification.js';
import { retryPolicy } from './recorder/retry.js';
import type { NotificationLookup } from './recorder/step-trail.js';
import { formOf, isZodFields, parseValues, whyValuesAreInvalid, type ZodFields } from './zod-fields.js';

/** The keys of a YAML `approval` step, with zod where YAML has JSON Schema. */
export interface ApprovalOptions<Fields extends ZodFields> {
  readonly name?: string;
  /** What the person is asked. Default `name`. */
  readonly message?: string;
  /** Anyone else is refused. */
  readonly approvers?: readonly string[];
  /** What the person gives or corrects. A field needs a value unless it has a default or is optional. */
  readonly fields?: Fields;
  /** Called once it waits. Default `approvals.notify` in steptrail.yaml, which false turns off. */
  readonly notify?: NotifyOptions | false;
  /** Default: none. */
  readonly timeout?: string;
}

export interface Approved<Fields extends ZodFields> {
  readonly approved: true;
  readonly by: string;
  readonly comment: string | null;
  readonly values: { readonly [Name in keyof Fields]: z.output<Fields[Name]> };
}

const OPTIONS = ['name', 'message', 'approvers', 'fields', 'notify', 'timeout'];

/** A project's TypeScript is not type-checked as it loads, and a misspelt `approvers` would let anyone decide. */
function optionsProblem(options: unknown): string | undefined {
  if (!isRecord(options)) return 'The options must be an object.';
  const unknown = Object.keys(options).find((key) => !OPTIONS.includes(key));
  if (unknown !== undefined) return `The options cannot have "${unknown}". ${suggest(unknown, OPTIONS)}`;
  const { name = '', message = '', approvers, fields = {}, notify = false, timeout } = options;
  if (typeof name !== 'string' || typeof message !== 'string') return '"name" and "message" must be text.';
  if (approvers !== undefined && !isNameList(approvers)) return '"approvers" must be a list of one or more names.';
  if (!isZodFields(fields)) return '"fields" must hold a zod 4 schema for each field, as in { note: z.string() }.';
  if (notify !== false && !isNotifyOptions(notify))
    return `"notify" must be false, or an action with a function for its input, as in { uses: 'tell', with: ({ message, url }) => ({ message, url }) }.`;
  return timeout === undefined || parseDuration(timeout) ? undefined : `"timeout": ${badDurationMessage(timeout)}`;
}

interface OpenInCode extends OpenApproval {
  readonly schemas: ZodFields;
}

/** By path. Temporal evaluates this module anew for each run. */
let openApprovals: Record<string, OpenInCode> | undefined;

function approvalsOfRun(): Record<string, OpenInCode> {
  if (openApprovals) return openApprovals;
  openApprovals = {};
  listenForDecisions(openApprovals, ({ schemas }, values) => whyValuesAreInvalid(schemas, values));
  upsertMemo({ [ASKED_MEMO_KEY]: true });
  return openApprovals;
}

function ask(
  path: string,
  question: Question,
  { fields: schemas = {}, notify }: ApprovalOptions<ZodFields>,
  stepState: StepState,
): StepSpec['call'] {
  return async (trail, role) => {
    assertFormFits(question);
    const until = stepState.deadline?.at;
    const approvals = approvalsOfRun();
    // It has no `questionId`. A run asks once at each path, and a deploy may change the wording of that question.
    const open: OpenInCode = (approvals[path] = { ...question, schemas, until });
    const isDecided = (): boolean => open.decision !== undefined;
    // An accepted decision counts, even if a cancellation comes in the same workflow task.
    const throwUnlessDecided = (error: unknown): void => {
      if (!isCancellation(error) || !isDecided()) throw error;
    };
    const own = notify === false ? undefined : notify;
    const lookup: NotificationLookup | undefined = notify === false ? undefined : { request: { hasOwn: !!own } };
    try {
      const label = await trail.wait(role, { for: 'approval', path, ...question, until }, question, lookup);
      if (lookup?.answer) {
        const notification = codeNotificationOf(path, question, own, lookup.answer);
        await notifyUntilDecided(trail, notification, isDecided).catch(throwUnlessDecided);
      }
      await condition(isDecided).catch(throwUnlessDecided);
      return await trail.instant(label, undefined, () => outputOf(open.decision));
    } finally {
      Reflect.deleteProperty(approvals, path);
    }
  };
}

/**
 * Waits, with no worker busy, until a person decides through `workflow_approve`. It shows as a step of the run's tree.
 * An id that is used again gets the paths `id[1]`, `id[2]` and so on.
 *
 * @throws ApplicationFailure of the type REJECTED or TIMEOUT. Left uncaught, it fails the run.
 */
export async function approval<Fields extends ZodFields = Record<string, never>>(
  id: string,
  options: ApprovalOptions<Fields> = {},
): Promise<Approved<Fields>> {
  const problem =
    typeof id === 'string' && id !== '' ? optionsProblem(options) : "Give an id first, as in approval('review', {}).";
  if (currentRunMemo()?.mayAsk === false)
    throw new StepFailure(
      'INVALID_DEFINITION',
      'This run was started with `mayAsk: false`, so it cannot ask for approval.',
    );
  if (problem !== undefined) throw new StepFailure('INVALID_DEFINITION', `approval(${JSON.stringify(id)}): ${problem}`);
  const { name, approvers, fields, timeout } = options;
  const path = nextPath(id);
  const message = options.message ?? name ?? `Approve ${path}?`;
  const question = { message, approvers: approvers && [...approvers], ...(fields && formOf(fields)) };

  const journal = runJournal();
  const stepState: StepState = {};
  const once = retryPolicy(undefined, 1);
  const spec: StepSpec = {
    identity: { id, path, name: name ?? id, type: 'approval' },
    retry: once,
    writeRetry: once,
    timeoutMs: () => parseDuration(timeout),
    call: ask(path, question, options, stepState),
    verify: [],
    write: [],
  };
  const { by, comment, values = {} } = (await runStep(journal, spec, stepState)) as Decision;
  // A retry goes back to the start of the task in which its step began, and would forget a decision in that same task.
  await CancellationScope.nonCancellable(() =>
    journal.command(0, () => sleep(1, { summary: timerSummary('Keep the decision') })),
  );
  if (fields && !followsCurrentRules()) {
    // Those runs awaited this import, and must do so again on replay.
    const { digestOf } = await import(/* webpackMode: "eager" */ '../core/digest.js');
    noteDecided(digestOf([path, values]));
  }
  return { approved: true, by, comment, values: parseValues(fields ?? {}, values) as Approved<Fields>['values'] };
}
