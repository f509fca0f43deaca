/** Plays one case: it starts the flow, retries it as the history says, and checks the laws whenever a run has closed. */
import { until } from '../../support/until.js';
import { holdersOf, isExact, isWithin, stepAt } from './addresses.js';
import { scriptOf } from './agent.js';
import { Caller } from './caller.js';
import { TOOL } from './definitions.js';
import { allSteps, generateFlow, outline } from './flow.js';
import { generateHistory, type Round } from './history.js';
import { checkLaws } from './laws.js';
import { Ledger, Violation, type Entry } from './ledger.js';
import { randomFrom } from './random.js';
import type { Case } from './receiver.js';
import { checkRivals, checkSuperseded, startCase } from './rivals.js';
import type { Stage } from './stage.js';

const RETRY = 'workflow_execution_retry';

/** The paths for a retry's `repeat` and `keep`. A STALE run is answered as its message advises. */
function choicesFor({ seed, flow, ledger }: Case, round: Round) {
  const { error, keep } = ledger.runs.at(-1)!;
  if (error?.type === 'STALE') {
    const [, path] = /repeat \["(.*?)"\]/.exec(error.message)!;
    const others = keep.filter((kept) => kept !== path);
    const keeps = round.ifStale === 'keep' && error.message.includes('keep [');
    return keeps ? { repeat: [], keep: [...others, path] } : { repeat: [path], keep: others };
  }
  // Any step that has made a call, or any container or item around one.
  const paths = ledger.entries.flatMap(({ at }) => at.split('/').map((_, i, all) => all.slice(0, i + 1).join('/')));
  // A child whose step is an agent, or has made a `recover` or a `write`, can be repeated only as a whole.
  const isWhole = (path: string) =>
    !holdersOf(flow, path).some(({ kind, agent, recover, store }) => kind === 'child' && (agent ?? recover ?? store));
  // A retry knows a child's steps from its last attempt, which may not have come as far as an earlier one.
  const hasFailedIn = (holder: string) =>
    ledger.entries.some(({ at, outcome }) => outcome !== 'answered' && isWithin(at, holder));
  const isKnown = (path: string) =>
    !holdersOf(flow, path).some(({ kind, attempts, at }) => kind === 'child' && attempts > 1 && hasFailedIn(at));
  const choices = [...new Set(paths.filter(isExact).filter(isWhole).filter(isKnown))].sort();
  const repeats = round.repeats && choices.length > 0;
  return { repeat: repeats ? [randomFrom('repeat', seed, ledger.round).pick(choices)] : [], keep: [] };
}

/** False if the execution has completed, and there is nothing to repeat. */
async function retry(stage: Stage, played: Case, executionId: string, round: Round): Promise<boolean> {
  const { mcp } = stage;
  const { flow, ledger } = played;
  const { repeat, keep } = choicesFor(played, round);
  if (ledger.runs.at(-1)!.status === 'COMPLETED' && repeat.length === 0) return false;
  const edited = allSteps(flow.steps).find(({ id }) => id === round.edit);
  if (edited) edited.version++;
  const args = { executionId, repeat, keep, useLatestDefinition: edited !== undefined };

  async function planAndApply() {
    let dryRun;
    // Temporal ends the children of a terminated run a moment after it.
    await until(async () => {
      dryRun = await mcp.raw(RETRY, { ...args, dryRun: true });
      return !dryRun.content[0].text.includes('is still running');
    });
    if (dryRun.isError) throw new Error(`${JSON.stringify(args)} was refused: ${dryRun.content[0].text}`);
    const { repeated_steps: steps, hazards, run_id: runId } = dryRun.structuredContent;
    const planned = steps.map((step) =>
      `${step.executionId}/${step.path}`.slice(executionId.length + 1).replaceAll(`/${TOOL}[0]`, ''),
    );
    const accept = [...new Set<string>(hazards.map(({ code }) => code))];
    checkSuperseded(played, accept);
    if (accept.length > 0 && !(await mcp.raw(RETRY, { ...args, runId })).isError)
      throw new Violation('plan', `the retry went ahead, though nobody accepted ${accept.join()}.`);
    ledger.runs.push({ repeat, keep, isEdited: edited !== undefined, planned, hazards: accept });
    const client = round.losesAnswers ? stage.losing('StartWorkflowExecution') : mcp;
    await client.call(RETRY, { ...args, runId, accept });
    return runId;
  }

  const runId = await (edited ? stage.withFiles(played.name, flow, planAndApply) : planAndApply());
  if (!round.staleCall) return true;
  const stale = await (round.staleCall === 'retry'
    ? mcp.raw(RETRY, { executionId, runId })
    : mcp.raw('workflow_execution_stop', { executionId, runId, mode: 'terminate' }));
  if (!stale.isError) throw new Violation(5, `a ${round.staleCall} that was meant for the run before was carried out.`);
  return true;
}

/** Every detached flow that the ledger was told of exists, and the case's label has reached it and every child and retry. */
async function checkFamily({ mcp }: Stage, { name, flow, ledger }: Case, rootId: string) {
  const detached = ledger.effects.filter(({ at, role }) => role === 'write' && stepAt(flow, at).kind === 'detach');
  const query = `WorkflowId = '${rootId}' OR WorkflowId STARTS_WITH '${rootId}/'`;
  let rows: any[] = [];
  await until(async () => {
    rows = (await mcp.call('workflow_execution_list', { query, limit: 100 })).executions;
    return [rootId, ...detached.map(({ key }) => key)].every((id) =>
      rows.some(({ executionId }) => executionId === id),
    );
  });
  const unlabelled = rows.find(({ labels }) => labels.case !== name);
  if (unlabelled) throw new Error(`${unlabelled.executionId} lacks the label.`);
}

export async function play(stage: Stage, seed: number): Promise<Case> {
  const flow = generateFlow(seed);
  const name = `case-${seed}`;
  const played = { seed, name, flow, history: generateHistory(seed, flow), ledger: new Ledger() };
  const { history, ledger } = played;
  const given = [
    `Seed ${seed}. The receiver ${history.honoursKeys ? 'honours' : 'ignores'} keys.`,
    `Flow${flow.continuesAsNew ? ', which continues as new' : ''}${flow.isDebounced ? ', debounced' : ''}${flow.isLatest ? ', with onFull: latest' : ''}:`,
    ...outline(flow.steps, '  '),
    'History:',
    ...history.rounds.map((round) => `  ${JSON.stringify(round)}`),
  ];
  ledger.runs.push({ repeat: [], keep: [], isEdited: false, planned: [], hazards: [] });
  const started = startCase(stage, played);
  const caller = new Caller(stage, played, started);
  const beforeAnswer = (entry: Entry) => caller.beforeAnswer(entry);
  stage.cases.set(name, [played, beforeAnswer]);
  stage.model.script(name, scriptOf(played, beforeAnswer));
  try {
    const executionId = await started;
    for (const round of history.rounds) {
      if (round !== history.rounds[0] && !(await retry(stage, played, executionId, round))) break;
      const { status, result, error } = await caller.follow();
      const evidence = status === 'COMPLETED' ? (await stage.mcp.diagnose(executionId)).evidence : [];
      const leftBehind = evidence.find((line) => line.includes('by an attempt that failed'));
      Object.assign(ledger.runs.at(-1)!, { status, result, error, leftBehind });
      await checkRivals(stage, played);
      checkLaws(played);
    }
    await checkFamily(stage, played, executionId);
    return played;
  } catch (error) {
    throw new Error([(error as Error).message, ...given, ledger.toString()].join('\n'), { cause: error });
  } finally {
    stage.cases.delete(name);
  }
}
