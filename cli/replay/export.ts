/** Writes one history for each distinct path through each workflow type. */
import { join } from 'node:path';
import { historyToJSON } from '@temporalio/common/proto-utils';
import { SteptrailError } from '../../core/errors.js';
import { messageOf } from '../../core/json.js';
import { truncateLine } from '../../core/text.js';
import { lines } from '../../mcp-adapter/replies/outline.js';
import type { Temporal } from '../../mcp-adapter/temporal/connect.js';
import { writeAtomically } from '../../platform/files.js';
import { sha256 } from '../../platform/hash.js';
import { visitOpenRuns, type ListedRun } from './open-runs.js';
import { pathOf } from './path.js';
import { hasBegun } from './workflow-tasks.js';

interface ExportedFile {
  readonly file: string;
  readonly type: string;
  readonly executionId: string;
  /** How many open runs took this path. */
  runs: number;
}

export interface Export {
  readonly files: readonly ExportedFile[];
  /** Runs that no worker has begun. They have nothing to replay, and some replayers refuse them. */
  readonly notBegun: number;
  readonly unread: number;
  readonly firstUnread: { readonly executionId: string; readonly reason: string } | null;
}

/** A type may be any text, so the name keeps only what is safe everywhere, and the hash tells types apart. */
export function fileNameOf(type: string, path: string): string {
  return `${type.replace(/\W+/g, '_').slice(0, 80)}-${sha256(JSON.stringify([type, path]), 16)}.json`;
}

export async function exportHistories(temporal: Temporal, listed: readonly ListedRun[], dir: string): Promise<Export> {
  const files = new Map<string, ExportedFile>();
  const rest = { notBegun: 0, unread: 0, firstUnread: null as Export['firstUnread'] };
  await visitOpenRuns(temporal, listed, {
    async open({ info: { name: type, executionId }, events }) {
      if (!hasBegun(events)) {
        rest.notBegun++;
        return;
      }
      const file = join(dir, fileNameOf(type, await pathOf(temporal.decoder, events)));
      const known = files.get(file);
      if (known) {
        known.runs++;
        return;
      }
      files.set(file, { file, type, executionId, runs: 1 });
      await writeAtomically(file, historyToJSON({ events })).catch((error: unknown) => {
        throw new SteptrailError('INVALID_INPUT', `${file} cannot be written: ${messageOf(error)}. Check --export.`);
      });
    },
    unread({ executionId }, reason) {
      rest.unread++;
      rest.firstUnread ??= { executionId, reason };
    },
  });
  return { files: [...files.values()].sort((a, b) => a.file.localeCompare(b.file)), ...rest };
}

/** @param place Where the runs are, as in `in the namespace "default"`. */
export function exportText({ files, notBegun, unread, firstUnread }: Export, place: string): string {
  const runs = files.reduce((sum, file) => sum + file.runs, 0);
  return lines(
    files.map((each) => `${each.file} · ${truncateLine(each.executionId)} · ${each.runs} run(s)`),
    notBegun > 0 && `${notBegun} run(s) that no worker has begun were left out.`,
    firstUnread &&
      `${unread} run(s) are missing, such as ${truncateLine(firstUnread.executionId)}. ${firstUnread.reason}`,
    `Wrote ${files.length} file(s) for ${runs} open run(s) ${place}. Nothing was replayed.`,
  );
}
