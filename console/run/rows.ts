/** The rows of the waterfall: the tree of steps, as far as it is unfolded. */
import { messageOf } from '../../core/json.js';
import type { RunRef, Step, Substep } from '../data/replies.js';
import type { Loaded } from '../data/use-feed.js';
import { counted } from '../ui/words.js';
import { containersOf, isGroup, isItem, treeOf, type Group } from './tree.js';

/** Up to this many, steps show their substeps and a list its items, without being asked. */
const FEW = 12;

/** The steps of the run on the page, or of a child. */
export interface Trail {
  readonly ref: RunRef;
  readonly webUrl: string | null;
  readonly steps: readonly Step[];
}

interface Placed {
  readonly key: string;
  readonly depth: number;
  /** Undefined for a row with nothing inside. */
  readonly isUnfolded?: boolean;
}

export type WorkRow = Placed & {
  readonly kind: 'work';
  readonly trail: Trail;
  readonly step: Step;
  readonly substep?: Substep;
  /** The index of an item whose only step this is, and which has no row of its own. */
  readonly item?: string;
  /** Set when the step's child opens under it. */
  readonly child?: RunRef;
};

export type Row =
  | WorkRow
  | (Placed & { readonly kind: 'group'; readonly group: Group })
  | (Placed & { readonly kind: 'note'; readonly text: string });

export interface RowOptions {
  /** The rows that the reader has folded or unfolded, by key. */
  readonly folds: ReadonlyMap<string, boolean>;
  /** By the key of the row that each opens under. Undefined in a file, where a child's steps are substeps. */
  readonly children: ReadonlyMap<string, Loaded<Trail>> | undefined;
  /** The keys of rows that a link or a jump has led to. Their ancestors are unfolded. */
  readonly revealed: readonly string[];
  /** The steps are those that a filter has left, so none is folded away. */
  readonly isFiltered: boolean;
}

export const stepKey = (ordinal: number, prefix = ''): string => `${prefix}step:${ordinal}`;
const groupKey = (path: string, prefix: string): string => `${prefix}group:${path}`;

function childOf({ childExecutionId, childRunId }: Step): RunRef | undefined {
  return childExecutionId === null ? undefined : { executionId: childExecutionId, runId: childRunId };
}

export function rowsOf(root: Trail, { folds, children, revealed, isFiltered }: RowOptions): Row[] {
  const rows: Row[] = [];
  const addNote = (key: string, depth: number, text: string): void =>
    void rows.push({ kind: 'note', key: `${key} note`, depth, text });

  const liesInside = (key: string): boolean =>
    revealed.some((each) => each.startsWith(`${key}.`) || each.startsWith(`${key} `));
  const revealedGroups = new Set<string>();

  function addTrail(trail: Trail, prefix: string, depth: number): void {
    for (const step of revealed.length === 0 ? [] : trail.steps) {
      const key = stepKey(step.ordinal, prefix);
      if (revealed.includes(key) || liesInside(key))
        for (const path of containersOf(step)) revealedGroups.add(groupKey(path, prefix));
    }
    addMembers(treeOf(trail.steps), trail, prefix, depth);
  }

  function addChild(key: string, depth: number): void {
    const { data, error } = children?.get(key) ?? {};
    if (data && data.steps.length > 0) addTrail(data, `${key} `, depth);
    else if (data) addNote(`${key} child`, depth, 'The child has no steps.');
    else addNote(`${key} child`, depth, error === undefined ? 'Loading…' : messageOf(error));
  }

  function addStep(step: Step, trail: Trail, prefix: string, depth: number, item?: string): void {
    const key = stepKey(step.ordinal, prefix);
    const child = children && childOf(step);
    const own = child ? step.substeps.filter(({ ofChild }) => !ofChild) : step.substeps;
    // A lone substep that is the step's own call says nothing more than the step.
    const substeps = own.length === 1 && own[0]?.kind === 'tool' && !own[0].ofChild ? [] : own;
    const isShort = trail.steps.length <= FEW && substeps.length <= FEW;
    const hasInside = substeps.length > 0 || child !== undefined;
    const isUnfolded = hasInside
      ? (folds.get(key) ?? (liesInside(key) || (isShort && !child && !isFiltered)))
      : undefined;
    rows.push({ kind: 'work', key, depth, isUnfolded, trail, step, item, child });
    if (!isUnfolded) return;
    for (const substep of substeps)
      rows.push({ kind: 'work', key: `${key}.${substep.ordinal}`, depth: depth + 1, trail, step, substep });
    const unlisted = step.totalSubsteps - step.substeps.length;
    if (child) addChild(key, depth + 1);
    else if (unlisted > 0) addNote(key, depth + 1, `${counted(unlisted, 'more substep')}, not shown here.`);
  }

  function addMembers({ members }: Group, trail: Trail, prefix: string, depth: number): void {
    for (const member of members) {
      if (!isGroup(member)) {
        addStep(member, trail, prefix, depth);
        continue;
      }
      const [only] = member.members;
      if (isItem(member) && member.members.length === 1 && only && !isGroup(only)) {
        addStep(only, trail, prefix, depth, member.path.slice(member.path.lastIndexOf('[')));
        continue;
      }
      const key = groupKey(member.path, prefix);
      const isOneOfMany =
        isItem(member) && members.length > FEW && member.failed + member.failedUndos + member.open === 0;
      const isUnfolded = folds.get(key) ?? (!isOneOfMany || isFiltered || revealedGroups.has(key));
      rows.push({ kind: 'group', key, depth, isUnfolded, group: member });
      if (isUnfolded) addMembers(member, trail, prefix, depth + 1);
    }
  }

  addTrail(root, '', 0);
  return rows;
}
