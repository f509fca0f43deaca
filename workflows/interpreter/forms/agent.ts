import { patched, uuid4, workflowInfo } from '@temporalio/workflow';
import { truncate, parseJson, pathOfUnsafeInteger, type JsonObject } from '../../../core/json.js';
import { formatBytes } from '../../../core/limits.js';
import {
  turnIdPrefix,
  type Message,
  type ToolDescription,
  type TurnInput,
  type TurnOutput,
} from '../../../core/model-turn.js';
import { MODEL_ACTIVITY } from '../../../core/names.js';
import { PATCHES } from '../../../core/patches.js';
import type { TokenUsage } from '../../../core/usage.js';
import { inlineCheck, whySchemaRejects } from '../../recorder/checks.js';
import { throwIfCancelled } from '../../recorder/deadline.js';
import { StepFailure } from '../../recorder/failure.js';
import { runChecks, type SubstepSpec } from '../../recorder/lifecycle.js';
import { ACTION_ATTEMPTS, retryInPlace } from '../../recorder/retry.js';
import type { StepTrail, SubstepRole } from '../../recorder/step-trail.js';
import { Evaluator, timeoutAt, type ActiveNode } from '../environment.js';
import { retryPolicyOf } from '../step-retry.js';
import { attemptTimeout, checksOf } from '../substeps.js';
import { callTools, toolRequest } from './agent-tools.js';
import type { Leaf } from './form.js';

const DEFAULT_TURNS = 20;
/** An agent cannot continue as new, and at 51,200 events or 50 MiB Temporal terminates the run with no cleanup. */
const MAX_HISTORY = { events: 45_000, bytes: 42_000_000 };

/** A run that was given a rounded number, and may have branched on it, gets the same on replay. */
function exactJson(text: string): unknown {
  const value: unknown = JSON.parse(text);
  return pathOfUnsafeInteger(value) && patched(PATCHES.exactAnswers) ? parseJson(text) : value;
}

/** The JSON in an answer, which models often put after their reasoning or in a code fence. Undefined when there is none. */
function parseAnswer(text: string): unknown {
  const answer = text.replace(/^\s*<think>.*?<\/think>/s, '');
  const [, ...fenced] = answer.split('```');
  // The JSON may itself hold a fence.
  const blocks = [fenced[0] ?? '', fenced.slice(0, -1).join('```')].map((block) => block.replace(/^json/i, ''));
  for (const candidate of [answer, ...blocks]) {
    try {
      return exactJson(candidate);
    } catch {
      continue;
    }
  }
  return undefined;
}

function answerCheck(schema: JsonObject, text: string): SubstepSpec {
  return inlineCheck('schema', { answer: truncate(text, 2000) }, async (answer) => {
    if (answer === undefined) return 'The answer is not JSON.';
    const reason = await whySchemaRejects(schema, answer, 'answer');
    return reason && `The answer does not fit its schema: ${reason}.`;
  });
}

export function firstTurnOf({
  node,
  env,
}: ActiveNode<'agent'>): Pick<TurnInput, 'messages' | 'instructions' | 'toolRequests'> {
  const { instructions, prompt, schema, tools = [] } = node.agent;
  const evaluator = new Evaluator(node, env);
  // Many servers refuse a response format together with tools, so the schema is asked for in words.
  const format = schema && `Give your final answer as JSON alone, fitting this JSON Schema:\n${JSON.stringify(schema)}`;
  return {
    instructions: [instructions && evaluator.exactText(instructions, 'The text of `instructions`'), format]
      .filter(Boolean)
      .join('\n\n'),
    messages: [{ role: 'user', text: evaluator.exactText(prompt, 'The prompt') }],
    toolRequests: tools.map((tool) => toolRequest(env.run.state.plan, tool)),
  };
}

function assertRoomInHistory(): void {
  const { historyLength, historySize } = workflowInfo();
  if (historyLength > MAX_HISTORY.events || historySize > MAX_HISTORY.bytes) {
    throw new StepFailure(
      'TOO_LARGE',
      `The agent has filled its run's history (${historyLength} events, ${formatBytes(historySize)}). Split the task into several steps, or shorten the tools' outputs.`,
    );
  }
}

class Conversation {
  turn = 0;
  tools: readonly ToolDescription[] = [];
  readonly timesCalled = new Map<string, number>();
  #tokens = 0;
  readonly #id = uuid4();

  constructor(
    private readonly active: ActiveNode<'agent'>,
    private readonly trail: StepTrail,
  ) {}

  /** One turn, with its retries. It is sent only what is new, so that history grows in line with the conversation. */
  async next(role: SubstepRole, news: Pick<TurnInput, 'messages'>): Promise<TurnOutput> {
    const { active, trail } = this;
    assertRoomInHistory();
    const turn = ++this.turn;
    const value: TurnInput = {
      model: active.node.agent.model ?? 'default',
      conversation: this.#id,
      turn,
      ...news,
      ...(turn === 2 && { tools: this.tools }),
    };
    const reply = await retryInPlace(trail, retryPolicyOf(active, ACTION_ATTEMPTS), role, async (tried) => {
      this.#assertWithinBudget();
      const activityId = `${turnIdPrefix(this.#id)}${turn}/${tried.try ?? 1}`;
      const call = {
        action: MODEL_ACTIVITY,
        input: { value, slots: [] },
        key: activityId,
        timeoutMs: attemptTimeout(active),
        heartbeatTimeout: active.node.heartbeatTimeout,
        cancelsAt: timeoutAt(active),
        rateLimit: active.node.rateLimit,
        activityId: () => activityId,
      };
      try {
        return (await trail.action(tried, call)) as TurnOutput;
      } catch (error) {
        if (error instanceof StepFailure) this.#tokens += error.info.usage?.totalTokens ?? 0;
        throw error;
      }
    });
    trail.journal.addUsage(reply.usage);
    this.tools = reply.tools ?? this.tools;
    await throwIfCancelled();
    this.#spend(reply.usage);
    return reply;
  }

  #spend({ totalTokens }: TokenUsage): void {
    if (totalTokens === null && this.active.node.agent.maxTokens !== undefined) {
      throw new StepFailure(
        'FAILED',
        'The model reports no token total, so maxTokens cannot be kept. Take it out, and bound the step with maxTurns.',
      );
    }
    this.#tokens += totalTokens ?? 0;
    this.#assertWithinBudget();
  }

  #assertWithinBudget(): void {
    const { maxTokens = Infinity } = this.active.node.agent;
    if (this.#tokens > maxTokens)
      throw new StepFailure(
        'FAILED',
        `The agent used ${this.#tokens} tokens, over maxTokens (${maxTokens}).`,
      ).markExhausted();
  }
}

export const agent: Leaf<'agent'> = async (active, trail, { covers, hasUndo, isReadOnly, recovery, toolInputs }) => {
  const { schema, maxTurns = DEFAULT_TURNS } = active.node.agent;
  const conversation = new Conversation(active, trail);
  const assertTurnLeft = (why: string): void => {
    if (conversation.turn >= maxTurns)
      throw new StepFailure('FAILED', `The agent reached maxTurns (${maxTurns}) ${why}`);
  };

  const marks = { covers, hasUndo, isReadOnly, recovery, toolInputs };
  let reply = await conversation.next(
    { kind: 'tool', name: 'model turn 1', main: true, ...marks },
    firstTurnOf(active),
  );
  for (;;) {
    const said: Message = { role: 'assistant', content: reply.content };
    const { turn } = conversation;

    if (reply.toolCalls.length > 0) {
      assertTurnLeft('and still called tools. Raise it, or narrow the task.');
      const results = await callTools(active, trail, conversation, reply.toolCalls);
      reply = await conversation.next(
        { kind: 'tool', name: `model turn ${turn + 1}` },
        { messages: [said, ...results] },
      );
      continue;
    }

    const answer = schema ? parseAnswer(reply.text) : reply.text;
    try {
      await runChecks(trail, [...(schema ? [answerCheck(schema, reply.text)] : []), ...checksOf(active)], answer);
      return answer;
    } catch (error) {
      if (!(error instanceof StepFailure) || error.type !== 'VERIFICATION') throw error;
      assertTurnLeft(`and its last answer was rejected: ${error.message}`);
      const complaint: Message = {
        role: 'user',
        text: `Your answer was rejected. ${error.message}\nGive the whole answer again, corrected.`,
      };
      reply = await conversation.next(
        { kind: 'recovery', name: `repair in model turn ${turn + 1}` },
        { messages: [said, complaint] },
      );
    }
  }
};
