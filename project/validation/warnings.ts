/** Warnings about what is valid, but may not do what its author expects. */
import { join } from 'node:path';
import { asRecord } from '../../core/loose.js';
import { valueAt } from '../../workflows/language/definition/problems.js';
import { readDefinition } from '../flows/definition-file.js';
import { listFiles } from '../../platform/files.js';
import { readDefinitionText } from '../flows/texts.js';
import { loadFlows } from '../flows/index.js';
import type { Project } from '../project.js';
import { respelledLiterals } from '../yaml/literals.js';
import { parseYaml, type FileProblem } from '../yaml/index.js';

export interface Warning extends FileProblem {
  /** Left out for a definition that was given as text. */
  readonly file?: string;
}

const MAX_WARNINGS = 50;

function settingsWarnings({ dir }: Project): Warning[] {
  return listFiles(dir, /^steptrail\.ya?ml$/i).flatMap((file) => {
    const yaml = parseYaml(readDefinitionText(join(dir, file)));
    if (yaml.problems) return [];
    const entries = Object.keys(asRecord(valueAt(yaml.value, ['environments']))).map((name) => ['environments', name]);
    return [[], ...entries]
      .flatMap((at) => respelledLiterals(yaml, [...at, 'vars']))
      .map((warning) => ({ file, ...warning }));
  });
}

/** The warnings for a definition's text, and for the settings that it would run with. */
export function definitionWarnings(project: Project, text: string, file?: string): Warning[] {
  const read = readDefinition(parseYaml(text), {});
  const own = read.problems ? [] : read.warnings.map((warning) => ({ file, ...warning }));
  return [...own, ...settingsWarnings(project)].slice(0, MAX_WARNINGS);
}

export async function projectWarnings(project: Project): Promise<Warning[]> {
  const ofFlows = [...(await loadFlows(project)).valid.values()].flatMap((flow) =>
    flow.kind === 'yaml' ? flow.warnings.map((warning) => ({ file: flow.file, ...warning })) : [],
  );
  return [...settingsWarnings(project), ...ofFlows];
}
