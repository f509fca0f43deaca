/**
 * A lane of a `forEach` runs one item after another. Nested lists multiply lanes, so a run has a budget for them all.
 * Without one, 500 items of 500 would begin at once, and fill the history before the run could continue as new.
 */
import { CancellationScope, condition, patched } from '@temporalio/workflow';
import { LIMITS } from '../../core/limits.js';
import { PATCHES } from '../../core/patches.js';
import type { StepBody } from '../language/definition/schema.js';
import { innerSteps } from '../language/definition/walk.js';
import type { ContinueAsNewGate } from './continue-as-new-gate.js';
import { settleAll } from './settle.js';

/** Continue-as-new waits for a step's checks and writes too, so a step counts once for this many substeps. */
const SUBSTEPS_PER_STEP = 2;

/** How many steps a node can have under way at once, with one lane for each `forEach`. */
export function widthOf(node: StepBody): number {
  const inner = innerSteps(node).map(widthOf);
  const substeps = 1 + (node.verify?.length ?? 0) + (node.write?.length ?? 0);
  return Math.max(
    Math.ceil(substeps / SUBSTEPS_PER_STEP),
    node.recover ? widthOf(node.recover) : 0,
    node.parallel ? inner.reduce((sum, width) => sum + width, 0) : Math.max(0, ...inner),
  );
}

export interface LaneRequest {
  readonly wanted: number;
  /** The steps that one lane can have under way. */
  readonly width: number;
  /** The items that had begun before the run continued as new. Their waits are open, so each needs a lane at once. */
  readonly interrupted: number;
  readonly hasItemsLeft: () => boolean;
  /** Ends when no item is left to begin, or throws when none may. */
  readonly runLane: () => Promise<void>;
}

/** The first lane of a `forEach` is part of the lane around it and costs nothing, so no list waits for another to begin. */
export class Lanes {
  #used = 0;

  constructor(private readonly gate: ContinueAsNewGate) {}

  /** It is not `async`: one more `await` would reorder the commands of stored runs. */
  run(request: LaneRequest): Promise<unknown> {
    const { wanted, width, interrupted, hasItemsLeft } = request;
    const lanes: Promise<void>[] = [];
    // While a new run resumes its items, any free capacity belongs to lists that it has not reached yet.
    const mayAdd = (): boolean => interrupted === 0 && this.#hasRoomFor(width);
    while (lanes.length < wanted && (lanes.length === 0 || hasItemsLeft())) {
      const isGuaranteed = lanes.length < Math.max(1, interrupted);
      if (!isGuaranteed && !mayAdd() && patched(PATCHES.laneBudget)) return this.#addLanesWhenFree(request, lanes);
      lanes.push(lanes.length === 0 ? request.runLane() : this.#addLane(request));
    }
    return settleAll(lanes);
  }

  #hasRoomFor(width: number): boolean {
    return this.#used + width <= LIMITS.stepsAtOnce;
  }

  #addLane({ width, runLane }: LaneRequest): Promise<void> {
    const giveBack = (): void => {
      this.#used -= width;
    };
    this.#used += width;
    const lane = runLane();
    lane.then(giveBack, giveBack);
    return lane;
  }

  /** Temporal tests a condition only once no other code can run, and by then every list has its guaranteed lanes. */
  async #addLanesWhenFree(request: LaneRequest, first: readonly Promise<void>[]): Promise<unknown> {
    const lanes: Promise<void>[] = [];
    let hasLaneEnded = false;
    const keep = (lane: Promise<void>): void => {
      const end = (): boolean => (hasLaneEnded = true);
      lane.then(end, end);
      lanes.push(lane);
    };
    const wantsMore = (): boolean => lanes.length < request.wanted && !hasLaneEnded && request.hasItemsLeft();
    // The capacity that unwinding lanes free is theirs again in the next run.
    const hasRoom = (): boolean => this.#hasRoomFor(request.width) && !this.gate.isUnwinding;
    first.forEach(keep);
    while (wantsMore()) {
      // A cancellation ends the lanes, and so this wait.
      await CancellationScope.nonCancellable(() => condition(() => hasRoom() || !wantsMore()));
      while (wantsMore() && hasRoom()) keep(this.#addLane(request));
    }
    return settleAll(lanes);
  }
}
