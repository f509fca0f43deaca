import { constants } from 'node:buffer';
import { gunzipSync } from 'node:zlib';
import { SteptrailError, systemCode } from '../../core/errors.js';
import { showDiagnosis, type Diagnosis } from '../../mcp-adapter/replies/diagnosis.js';
import { showAll, type ShownStep } from '../../mcp-adapter/replies/steps.js';
import { executionOfEvents, parseHistory } from '../../mcp-adapter/temporal/parse/history-file.js';
import { examine } from '../../mcp-adapter/trail/diagnosis/index.js';
import { warningsOf } from '../../mcp-adapter/trail/diagnosis/warnings.js';
import type { Execution, Status } from '../../mcp-adapter/trail/execution.js';
import { decodeText, readLimited } from '../../platform/files.js';
import { EXIT, print, printJson, printPainted, type CommonOptions, type ExitCode } from '../output.js';
import { describeDiagnosis } from '../render/diagnosis.js';
import { heading, treeLines } from '../render/tree.js';

const LIMIT = Math.min(512_000_000, constants.MAX_STRING_LENGTH);

function unpacked(bytes: Buffer): Buffer {
  if (bytes.subarray(0, 4).equals(Buffer.from('PK\u0003\u0004')))
    throw new SteptrailError('INVALID_INPUT', 'The file is a zip archive. Unpack it, and give the history inside.');
  if (bytes[0] !== 0x1f || bytes[1] !== 0x8b) return bytes;
  try {
    return gunzipSync(bytes, { maxOutputLength: LIMIT });
  } catch (error) {
    if (systemCode(error) === 'ERR_BUFFER_TOO_LARGE')
      throw new SteptrailError('TOO_LARGE', 'Unpacked, the file is over the limit of 512 MB.');
    throw new SteptrailError(
      'INVALID_INPUT',
      `The gzip file is ${systemCode(error) === 'Z_BUF_ERROR' ? 'cut short' : 'damaged'}. Copy or export it again.`,
    );
  }
}

function textOf(bytes: Buffer): string {
  try {
    return decodeText(bytes);
  } catch (error) {
    // A file that was cut in the middle of a character is truncated, and not wrongly encoded.
    const isCut = [1, 2, 3].some((lost) => {
      try {
        return /^\s*[[{]/.test(decodeText(bytes.subarray(0, -lost)));
      } catch {
        return false;
      }
    });
    if (!isCut) throw error;
    throw new SteptrailError('INVALID_INPUT', 'The file is cut short, in the middle of a character. Export it again.');
  }
}

interface Inspection {
  readonly execution: Execution;
  readonly status: Status;
  readonly steps: readonly ShownStep[];
  readonly diagnosis: Diagnosis;
}

export function inspectFile(file: string): Inspection {
  const execution = executionOfEvents(parseHistory(textOf(unpacked(readLimited(file, LIMIT)))));
  // Next actions need a server, and a file may not even name its execution.

  const facts = { execution, now: execution.run.last.time, queues: new Map() };
  const warnings = warningsOf(facts).map((finding) => ({ executionId: execution.id, finding }));
  return {
    execution,
    status: execution.status,
    steps: showAll(execution.trail.steps),
    diagnosis: showDiagnosis(execution.id, examine(facts), undefined, warnings),
  };
}

export async function inspect(
  { json, html }: CommonOptions & { readonly html?: string },
  file: string,
): Promise<ExitCode> {
  const { execution, status, steps, diagnosis } = inspectFile(file);
  const { id, name, run } = execution;
  if (html !== undefined) {
    const { saveRunPage } = await import('../run-page.js');
    await saveRunPage(html, { execution, diagnosis, at: run.last.time });
  } else if (json) {
    printJson({ status, steps, diagnosis });
  } else {
    printPainted([heading(name, id, status), ...treeLines(steps, run.last.time)].join('\n'));
    print(describeDiagnosis(diagnosis, id));
  }
  return EXIT.ok;
}
