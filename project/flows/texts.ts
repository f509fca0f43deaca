/** Reads the definitions in flows/. Its subfolders may hold other YAML and JSON too, which is skipped. */
import { join } from 'node:path';
import { messageOf } from '../../core/json.js';
import { LIMITS } from '../../core/limits.js';
import { asRecord, asRecords } from '../../core/loose.js';
import { formsOf } from '../../workflows/language/definition/walk.js';
import { decodeText, readLimited, searchableText } from '../../platform/files.js';
import { listFlowFiles } from './files.js';
import type { Project } from '../project.js';
import { parseYaml } from '../yaml/index.js';

export type FlowText = { readonly file: string } & ({ readonly text: string } | { readonly error: string });

/** The limit allows for UTF-16, which takes two bytes a character and two for its byte order mark. */
export function readDefinitionText(path: string): string {
  return decodeText(readLimited(path, 2 * LIMITS.definitionBytes + 2));
}

export function readFlowText(project: Project, file: string): FlowText {
  try {
    return { file, text: readDefinitionText(join(project.dir, file)) };
  } catch (error) {
    return { file, error: messageOf(error) };
  }
}

/** The keys at the top of a file that does not parse, as far as its text shows them. */
function writtenKeys(text: string): string[] {
  const key = /^\W*\{/.test(text) ? /"(\w+)"\s*:/g : /^[\ufeff\ufffd]*["']?(\w+)["']?\s*:/gm;
  return [...text.matchAll(key)].map(([, name = '']) => name);
}

/**
 * A file with any two of these is a definition. If a typo in one hid the file, its hooks would vanish and a sync would
 * delete its schedules.
 */
const DEFINITION_KEYS = ['name', 'steps', 'on'];

/** Recognizes a definition in which `name` or `steps` is misspelt or missing. */
function holdsStep(list: unknown): boolean {
  return asRecords(list).some((item) => typeof item.id === 'string' && formsOf(item).length > 0);
}

/** A file that does not parse counts too, so that its error is reported. */
function isDefinition(project: Project, read: FlowText): boolean {
  let text: string;
  try {
    text = 'text' in read ? read.text : searchableText(join(project.dir, read.file));
  } catch {
    // This user may not read it.
    return false;
  }
  if (!/\b(steps|on|id)["']?\s*:/.test(text)) return false;
  const yaml = 'text' in read ? parseYaml(text) : undefined;
  const top = !yaml || yaml.problems ? undefined : asRecord(yaml.value);
  const keys = top ? Object.keys(top) : writtenKeys(text);
  // A GitHub workflow has `name` and `on` too.
  const definitionKeys = DEFINITION_KEYS.filter(
    (key) => keys.includes(key) && !(key === 'on' && keys.includes('jobs')),
  );
  return definitionKeys.length >= 2 || (definitionKeys.length === 1 && Object.values(top ?? {}).some(holdsStep));
}

/** By file and stamp. `dev` reads the flows five times a second, and must not parse a project's data each time. */
const lastVerdicts = new WeakMap<Project, ReadonlyMap<string, boolean>>();

export function readFlowTexts(project: Project): FlowText[] {
  const known = lastVerdicts.get(project);
  const verdicts = new Map<string, boolean>();
  lastVerdicts.set(project, verdicts);
  return listFlowFiles(project).flatMap(({ file, stamp }) => {
    if (stamp === undefined) return readFlowText(project, file);
    const key = `${file} ${stamp}`;
    const isFlow = known?.get(key) ?? isDefinition(project, readFlowText(project, file));
    verdicts.set(key, isFlow);
    return isFlow ? readFlowText(project, file) : [];
  });
}
