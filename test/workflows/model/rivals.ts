/** Other starts of a case's flow, and the order that `debounce` and `onFull: latest` promise among them. */
import { Violation, type Rival } from './ledger.js';
import type { Case } from './receiver.js';
import type { Stage } from './stage.js';

/** The flow's files must be in the project. */
async function startRival({ mcp }: Stage, { name: flowName, ledger }: Case, round: number): Promise<Rival> {
  const name = `rival${ledger.rivals.length}`;
  const executionId = await mcp.start(flowName, { rival: name }, { executionId: `${flowName}-${name}` });
  for (const earlier of ledger.rivals) earlier.isReplaced ||= earlier.executionId === executionId;
  ledger.rivals.push({ name, executionId, round });
  return ledger.rivals.at(-1)!;
}

/** Gives the id of the case's execution, which is its rival's if the start came within the period of `debounce`. */
export function startCase(stage: Stage, played: Case): Promise<string> {
  const { name, flow } = played;
  return stage.withFiles(name, flow, async () => {
    const rival = flow.isDebounced ? await startRival(stage, played, -1) : undefined;
    const executionId = await stage.mcp.start(name, undefined, { executionId: name });
    if (!rival) return executionId;
    rival.isReplaced = rival.executionId === executionId;
    // A repeat of the earlier start must not bring its input back.
    await stage.mcp.start(name, { rival: rival.name }, { executionId: `${name}-${rival.name}` });
    return executionId;
  });
}

/** Starts two while the case's run holds the slot. */
export function startRivals(stage: Stage, played: Case): Promise<unknown> {
  const { round } = played.ledger;
  const start = () => startRival(stage, played, round);
  return stage.withFiles(played.name, played.flow, () => start().then(start));
}

/** Waits for the rivals of the run that has just closed. */
export async function checkRivals({ mcp }: Stage, { ledger }: Case) {
  const latest = ledger.rivals.filter(({ round }) => round === ledger.round);
  await Promise.all(latest.map(({ executionId }) => mcp.finish(executionId)));
  const ran = ledger.rivalRuns.map(({ name }) => name);
  const replaced = ledger.rivals.find(({ name, isReplaced }) => isReplaced && ran.includes(name));
  if (replaced) throw new Violation('order', `${replaced.name} ran, though a later start had replaced its input.`);
  if (String(ran) !== String([...new Set(ran)].sort()))
    throw new Violation('order', `a rival ran twice, or after a newer one: ${ran.join()}.`);
  if (latest.length > 0 && ran.at(-1) !== latest.at(-1)!.name) throw new Violation('order', 'the newest did not run.');
  const { n: lastEntry = -1 } = ledger.entries.at(-1) ?? {};
  const early = ledger.rivalRuns.find(({ name, before }) => before <= lastEntry && latest.some((r) => r.name === name));
  if (early) throw new Violation('order', `${early.name} ran while the case's run held the slot.`);
}

/** A retry must say that it lands on a newer start, and must not say so without one. */
export function checkSuperseded({ ledger }: Case, hazards: string[]) {
  const newer = ledger.rivals.filter(({ round }) => round >= 0);
  if (hazards.includes('superseded') && newer.length === 0)
    throw new Violation('order', 'the retry is called superseded, and no start is newer.');
  if (!hazards.includes('superseded') && newer.some(({ round }) => round === ledger.round))
    throw new Violation('order', 'the retry would land on a newer start, and its plan does not say so.');
}
