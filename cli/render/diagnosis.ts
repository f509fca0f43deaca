import { truncateLine } from '../../core/text.js';
import { findTool } from '../../mcp-adapter/catalog/index.js';
import { diagnosisHeadline, type Diagnosis } from '../../mcp-adapter/replies/diagnosis.js';
import type { NextAction } from '../../mcp-adapter/replies/next-actions.js';
import { lines } from '../../mcp-adapter/replies/outline.js';
import { shellWord } from '../output.js';
import { inCommandWords } from './command-words.js';

const COMMON_FLAGS = { fromStep: '--from-step' };

/** The command for a next action, where there is one. */
export function commandLine({ tool, arguments: args, risk, reason }: NextAction, dir: string): string | undefined {
  const command = findTool(tool)?.command;
  if (!command?.words) return undefined;
  const words = [...command.words(args), ...(dir === '.' ? [] : ['--dir', dir])];
  const line = `Next: steptrail ${command.name} ${words.map(shellWord).join(' ')}`;
  return lines(line, `  ${truncateLine(inCommandWords(reason, command.flags), 1000)} (risk: ${risk})`);
}

/** A diagnosis for a person. Without `dir`, as for a file, it offers no commands. */
export function describeDiagnosis(diagnosis: Diagnosis, asked: string, dir?: string): string {
  return lines(
    diagnosisHeadline(diagnosis, asked),
    diagnosis.evidence.map((line) => `  ${truncateLine(inCommandWords(line, COMMON_FLAGS), 400)}`),
    dir !== undefined && diagnosis.nextActions.map((next) => commandLine(next, dir)),
    diagnosis.warnings.map((warning) =>
      lines(
        `Warning ${diagnosisHeadline(warning, asked)}`,
        dir !== undefined && warning.nextActions.map((next) => commandLine(next, dir)),
      ),
    ),
  );
}
