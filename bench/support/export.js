import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { temporalBinary } from './lab.js';

/** A run's history as Temporal's CLI exports it. */
export async function exportHistory(address, workflowId, runId) {
  const run = ['--workflow-id', workflowId, ...(runId ? ['--run-id', runId] : [])];
  const args = ['workflow', 'show', '--address', address, ...run, '--output', 'json'];
  return (await promisify(execFile)(temporalBinary, args, { maxBuffer: 1e9 })).stdout;
}

/** A copy of exported events in which `change(text, key)` has seen each string, and each payload as text. */
export function rewrite(events, change) {
  return JSON.parse(JSON.stringify(events), (key, value) => {
    if (typeof value !== 'string') return value;
    if (key !== 'data') return change(value, key);
    return Buffer.from(change(Buffer.from(value, 'base64').toString(), key)).toString('base64');
  });
}
