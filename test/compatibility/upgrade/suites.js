/**
 * A folder that is named after a release holds a suite for what that release was the first to store: `flows/`, and a
 * `scenarios.js` with these exports.
 *
 * - `SCENARIOS`, by name. The release runs `begin`, which leaves no action running. The checkout runs `finish`, which is
 *   given what `begin` returned.
 * - `LAST_SCENARIOS`, optional, which are begun after the others.
 * - `READ_BY_BOTH`, the executions whose finished steps both versions must read alike.
 */
import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';

const here = (path) => new URL(path, import.meta.url);

/** The suites of a release and of those before it. A release that stores nothing new needs none of its own. */
export async function suitesFor(commit) {
  const releases = readFileSync(here('releases.txt'), 'utf8').trim().split('\n');
  assert(releases.includes(commit), `${commit} is not in releases.txt.`);
  const folders = releases.slice(0, releases.indexOf(commit) + 1).map((release) => release.slice(0, 7));
  const load = async (folder) => ({
    ...(await import(here(`${folder}/scenarios.js`))),
    flows: here(`${folder}/flows`),
  });
  return Promise.all(folders.filter((folder) => existsSync(here(folder))).map(load));
}
