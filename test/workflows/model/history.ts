/** Generates what happens to a flow: for each run, what the world and the caller do. */
import { allSteps, type Flow } from './flow.js';
import { randomFrom } from './random.js';

export interface Round {
  /** How likely each call is to fail, and each approval to be rejected. */
  failRate: number;
  /** Whether the flow's last call fails, after everything else has run. */
  failsAtEnd?: boolean;
  /** Reads answer differently in another world. */
  world: number;
  /** What the caller does during a call or a wait, once that many have gone before it. */
  interruption?: { after: number; by: 'cancel' | 'terminate' | 'signal' | 'rivals' };
  /** Whether Temporal's answers to the caller's changes are lost. */
  losesAnswers?: boolean;

  // The rest is about the retry that begins the round.
  /** The step to edit first. */
  edit?: string;
  /** Whether to repeat some step that has run. */
  repeats?: boolean;
  /** What to choose if the last run was STALE. */
  ifStale: 'repeat' | 'keep';
  /** A call to make afterwards, with the id of the run before. */
  staleCall?: 'retry' | 'terminate';
}

export interface History {
  honoursKeys: boolean;
  rounds: Round[];
}

/** Rounds without failures at the end, in which the caller answers STALE until the run completes. */
const QUIET_ROUNDS = 4;

export function generateHistory(seed: number, flow: Flow): History {
  const random = randomFrom('history', seed);
  const maybe = (probability: number) => random.chance(probability) || undefined;
  const steps = allSteps(flow.steps);
  const signal = steps.some(({ kind }) => kind === 'wait') ? 6 : 0;
  const rivals = flow.isLatest ? 12 : 0;
  const troubled = random.between(1, 2);
  let world = 0;
  const rounds = Array.from({ length: troubled + QUIET_ROUNDS }, (_, index): Round => {
    const isTroubled = index < troubled;
    const mayChange = index > 0 && index <= troubled;
    const by = random.weighted({ cancel: 2, terminate: 2, signal, rivals });
    return {
      failRate: isTroubled ? random.pick([0, 0.15, 0.25, 0.35]) : 0,
      failsAtEnd: isTroubled ? maybe(index === 0 ? 0.9 : 0.6) : undefined,
      world: mayChange && maybe(0.5) ? ++world : world,
      interruption:
        isTroubled && maybe(signal + rivals ? 0.7 : 0.3)
          ? { after: random.between(0, ['signal', 'rivals'].includes(by) ? 1 : 4), by }
          : undefined,
      losesAnswers: maybe(0.15),
      edit: mayChange && maybe(0.4) ? random.pick(steps).id : undefined,
      repeats: mayChange ? maybe(0.25) : undefined,
      ifStale: random.weighted({ repeat: 3, keep: 1 }),
      staleCall: maybe(0.2) && random.pick(['retry', 'terminate'] as const),
    };
  });
  return { honoursKeys: seed % 2 === 0, rounds };
}
