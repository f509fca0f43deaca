// Checks a folder of exported histories against its expected.tsv: file, status, and main steps as `eventId:type`.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { inspectFile } from '../dist/cli/commands/inspect.js';

const [folder] = process.argv.slice(2);
if (!folder) {
  console.error('Usage: node scripts/check-histories.js FOLDER');
  process.exit(2);
}

function read(file) {
  try {
    const { status, steps } = inspectFile(join(folder, file));
    return `${status} ${steps.map(({ eventId, type }) => `${eventId}:${type}`).join(' ')}`;
  } catch (error) {
    return String(error);
  }
}

const rows = readFileSync(join(folder, 'expected.tsv'), 'utf8').split(/\r?\n/).slice(1).filter(Boolean);
let right = 0;
for (const [file, status, steps = ''] of rows.map((row) => row.split('\t'))) {
  const found = read(file);
  if (found === `${status} ${steps}`) right++;
  else console.error(`${file}\n  expected ${status} ${steps}\n  found    ${found}`);
}
console.log(`${right} of ${rows.length} histories give the expected status and steps.`);
process.exitCode = right > 0 && right === rows.length ? 0 : 1;
