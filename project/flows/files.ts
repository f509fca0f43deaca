/** Finds the files of flows/ that may hold a definition. It loads no parser, since `steptrail mcp` calls it as it starts. */
import { realpathSync, statSync, type Stats } from 'node:fs';
import { join, sep } from 'node:path';
import { LIMITS } from '../../core/limits.js';
import { listFiles } from '../../platform/files.js';
import type { Project } from '../project.js';

const DEFINITION = /\.(ya?ml|json)$/i;
const SKIPPED_FOLDER = /^(_|node_modules$)/;
/** Well above a definition's limit, so that one which has outgrown that is still reported. */
const MAX_NESTED_BYTES = 8 * LIMITS.definitionBytes;

export interface FlowFile {
  /** From the project's folder, with `/` on every system. */
  readonly file: string;
  /** Only for a file in a subfolder. It changes whenever the file does. */
  readonly stamp?: string;
}

/** Undefined for a link that leads nowhere or to itself, and for what this user may not read. */
function inspect(path: string): { real: string; stats: Stats; names: string[] } | undefined {
  try {
    const stats = statSync(path);
    return { real: realpathSync.native(path), stats, names: stats.isDirectory() ? listFiles(path, /./) : [] };
  } catch {
    return undefined;
  }
}

/** The least deep come first. Links are followed, and a file or folder below flows/ that has several paths counts once. */
export function listFlowFiles({ dir }: Project): FlowFile[] {
  const found: FlowFile[] = listFiles(join(dir, 'flows'), DEFINITION).map((name) => ({ file: `flows/${name}` }));
  const root = inspect(join(dir, 'flows'));
  if (!root) return found;
  const seen = new Set<string>();
  const folders = [{ folder: 'flows', names: root.names }];
  for (const { folder, names } of folders) {
    for (const name of names) {
      const file = `${folder}/${name}`;
      const entry = inspect(join(dir, file));
      if (!entry || seen.has(entry.real)) continue;
      const { real, stats } = entry;
      if (stats.isDirectory()) {
        const containsRoot = join(root.real, sep).startsWith(join(real, sep));
        if (containsRoot || SKIPPED_FOLDER.test(name)) continue;
        seen.add(real);
        folders.push({ folder: file, names: entry.names });
      } else if (stats.isFile() && DEFINITION.test(name)) {
        seen.add(real);
        if (folder !== 'flows' && stats.size <= MAX_NESTED_BYTES)
          found.push({ file, stamp: [stats.ino, stats.size, stats.mtimeMs, stats.ctimeMs].join() });
      }
    }
  }
  return found;
}
