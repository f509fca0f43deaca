import { constants } from 'node:buffer';
import { gunzipSync } from 'node:zlib';
import { SteptrailError, systemCode } from '../../config/errors.js';
import { decodeText, readLimited } from '../../config/files.js';
import { toDiagnosis } from '../../mcp-adapter/trail/diagnosis/diagnosis.js';
import { examine } from '../../mcp-adapter/trail/diagnosis/index.js';
import { executionOfEvents, parseHistory } from '../../mcp-adapter/trail/history-file.js';
import { showAll } from '../../mcp-adapter/trail/present.js';
import { describeDiagnosis } from '../diagnosis.js';
import { EXIT, print, printJson, printPainted, type CommonOptions, type ExitCode } from '../output.js';
import { heading, treeLines } from '../tree.js';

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

export function inspect({ json }: CommonOptions, file: string): Promise<ExitCode> {
  const execution = executionOfEvents(parseHistory(decodeText(unpacked(readLimited(file, LIMIT)))));
  const { id, name, status, trail, run } = execution;
  const steps = showAll(trail.steps);
  // Next actions need a server, and a file may not even name its execution.
  const diagnosis = toDiagnosis(id, {
    ...examine({ execution, now: run.last.time, queues: new Map() }),
    nextActions: [],
  });
  if (json) {
    printJson({ status, steps, diagnosis });
  } else {
    printPainted([heading(name, id, status), ...treeLines(steps, run.last.time)].join('\n'));
    print(describeDiagnosis(diagnosis, id));
  }
  return Promise.resolve(EXIT.ok);
}
