import { uuid4 } from '@temporalio/workflow';
import { clip, type JsonObject } from '../../json.js';
import { turnIdPrefix, type Message, type ToolDescription, type TurnInput, type TurnOutput } from '../../model-turn.js';
import { MODEL_ACTIVITY } from '../../names.js';
import { inlineCheck, mismatch } from '../../recorder/checks.js';
import { throwIfCancelled } from '../../recorder/deadline.js';
import { StepFailure } from '../../recorder/failure.js';
import { runChecks, type Part } from '../../recorder/lifecycle.js';
import { ACTION_ATTEMPTS, retryInPlace, retryPolicy } from '../../recorder/retry.js';
import type { Role, StepTrail } from '../../recorder/step-trail.js';
import { attemptTimeout, checksOf } from '../parts.js';
import { Evaluator } from '../place.js';
import { settleAll } from '../settle.js';
import { callTool, toolRequest } from './agent-tools.js';
import type { Leaf, VisitOf } from './form.js';

const DEFAULT_TURNS = 20;

/** The JSON in an answer, which models often put in a code fence. Undefined when there is none. */
function parseAnswer(text: string): unknown {
  const fenced = text.split('```')[1]?.replace(/^json/i, '');
  for (const candidate of [text, fenced ?? '']) {
    try {
      return JSON.parse(candidate);
    } catch {
      continue;
    }
  }
  return undefined;
}

function answerCheck(schema: JsonObject, text: string): Part {
  return inlineCheck('schema', { answer: clip(text, 2000) }, async (answer) => {
    if (answer === undefined) return 'The answer is not JSON.';
    const reason = await mismatch(schema, answer, 'answer');
    return reason && `The answer does not fit its schema: ${reason}.`;
  });
}

function opening({ node, place }: VisitOf<'agent'>): Pick<TurnInput, 'messages' | 'instructions' | 'toolRequests'> {
  const { instructions, prompt, schema, tools = [] } = node.agent;
  const evaluator = new Evaluator(node, place);
  // Many servers refuse a response format together with tools, so the schema is asked for in words.
  const format = schema && `Give your final answer as JSON alone, fitting this JSON Schema:\n${JSON.stringify(schema)}`;
  return {
    instructions: [instructions && evaluator.text(instructions), format].filter(Boolean).join('\n\n'),
    messages: [{ role: 'user', text: evaluator.text(prompt) }],
    toolRequests: tools.map(toolRequest),
  };
}

class Conversation {
  turn = 0;
  tokens = 0;
  tools: readonly ToolDescription[] = [];
  readonly #id = uuid4();

  constructor(
    private readonly visit: VisitOf<'agent'>,
    private readonly trail: StepTrail,
  ) {}

  /** One turn, with its retries. It is sent only what is new, so that history grows in line with the conversation. */
  async next(role: Role, news: Pick<TurnInput, 'messages'>): Promise<TurnOutput> {
    const { visit, trail } = this;
    const turn = ++this.turn;
    const value: TurnInput = {
      model: visit.node.agent.model ?? 'default',
      conversation: this.#id,
      turn,
      ...news,
      ...(turn === 2 && { tools: this.tools }),
    };
    const reply = await retryInPlace(trail, retryPolicy(visit.node.retry, ACTION_ATTEMPTS), role, async (tried) => {
      const activityId = `${turnIdPrefix(this.#id)}${turn}/${tried.try ?? 1}`;
      const call = {
        action: MODEL_ACTIVITY,
        input: { value, slots: [] },
        key: activityId,
        timeoutMs: attemptTimeout(visit),
        activityId,
      };
      return (await trail.action(tried, call)) as TurnOutput;
    });
    trail.journal.addUsage(reply.usage);
    this.tokens += reply.usage.totalTokens ?? 0;
    this.tools = reply.tools ?? this.tools;
    return reply;
  }
}

export const agent: Leaf<'agent'> = async (visit, trail) => {
  const { schema, maxTurns = DEFAULT_TURNS, maxTokens = Infinity } = visit.node.agent;
  const conversation = new Conversation(visit, trail);
  const assertTurnLeft = (why: string): void => {
    if (conversation.turn >= maxTurns)
      throw new StepFailure('FAILED', `The agent reached maxTurns (${maxTurns}) ${why}`);
  };

  let reply = await conversation.next({ kind: 'tool', name: 'model turn 1', main: true }, opening(visit));
  for (;;) {
    await throwIfCancelled();
    if (conversation.tokens > maxTokens)
      throw new StepFailure('FAILED', `The agent used ${conversation.tokens} tokens, over maxTokens (${maxTokens}).`);
    const said: Message = { role: 'assistant', content: reply.content };
    const { turn, tools } = conversation;

    if (reply.toolCalls.length > 0) {
      assertTurnLeft('and still called tools. Raise it, or narrow the task.');
      const results = await settleAll(
        reply.toolCalls.map((call, index) => callTool(visit, trail, tools, call, `tool${turn}.${index}`)),
      );
      reply = await conversation.next(
        { kind: 'tool', name: `model turn ${turn + 1}` },
        { messages: [said, ...results] },
      );
      continue;
    }

    const answer = schema ? parseAnswer(reply.text) : reply.text;
    try {
      await runChecks(trail, [...(schema ? [answerCheck(schema, reply.text)] : []), ...checksOf(visit)], answer);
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
