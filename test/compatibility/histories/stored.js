/** Where recorded histories and their trees are kept, and how a tree follows from a history. */
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { gunzipSync, gzipSync } from 'node:zlib';
import { executionOfEvents, parseHistory } from '../../../dist/mcp-adapter/temporal/parse/history-file.js';
import { showAll } from '../../../dist/mcp-adapter/replies/steps.js';

export const FOLDER = fileURLToPath(new URL('../../fixtures/histories/', import.meta.url));
export const PROJECT = fileURLToPath(new URL('project', import.meta.url));

/** Some patches only come into play with megabytes of values. Smaller files stay readable. */
const COMPRESS_ABOVE_BYTES = 30_000;

function fileOf(name, kind) {
  const plain = `${FOLDER}${name}.${kind}.json`;
  return existsSync(`${plain}.gz`) ? `${plain}.gz` : plain;
}

export const historyFile = (name) => fileOf(name, 'history');
export const treeFile = (name) => fileOf(name, 'tree');

export const storedNames = () =>
  readdirSync(FOLDER).flatMap((file) => /^(.*)\.history\.json(\.gz)?$/.exec(file)?.[1] ?? []);

export function readStored(file) {
  const bytes = readFileSync(file);
  return (file.endsWith('.gz') ? gunzipSync(bytes) : bytes).toString();
}

export function writeStored(file, text) {
  if (existsSync(file) && readStored(file) === text) return;
  if (file.endsWith('.gz')) writeFileSync(file, gzipSync(text, { level: 9 }));
  else if (text.length > COMPRESS_ABOVE_BYTES && !existsSync(file)) writeStored(`${file}.gz`, text);
  else writeFileSync(file, text);
}

export function treeOf(name) {
  const { status, trail } = executionOfEvents(parseHistory(readStored(historyFile(name))));
  return JSON.parse(JSON.stringify({ status, steps: showAll(trail.steps) }));
}
