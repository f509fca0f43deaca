/** The patches that workflow code has, and the stored histories that hold each. */
import { readdirSync, readFileSync } from 'node:fs';
import { PATCHES, RECORDED_CHOICES } from '../../../dist/core/patches.js';
import { packageFile } from '../../../dist/project/package.js';
import { historyFile, readStored, storedNames } from './stored.js';

/** Those of core/patches.ts, and any that the source spells out instead. */
export function patchIds() {
  const folder = packageFile('workflows');
  const source = readdirSync(folder, { recursive: true })
    .filter((file) => file.endsWith('.ts'))
    .map((file) => readFileSync(`${folder}/${file}`, 'utf8'))
    .join('\n');
  const spelledOut = [...source.matchAll(/\bpatched\(\s*'([^']+)'/g)].map(([, id]) => id);
  return [...Object.values({ ...PATCHES, ...RECORDED_CHOICES }), ...spelledOut];
}

/** An id may end in a count, as in `steptrail.slot-after-reset-1`. That is left out. */
function patchesIn(name) {
  return JSON.parse(readStored(historyFile(name))).events.flatMap(({ markerRecordedEventAttributes: marker }) => {
    if (marker?.markerName !== 'core_patch') return [];
    const [{ data }] = marker.details['patch-data'].payloads;
    return JSON.parse(atob(data)).id.replace(/-\d+$/, '');
  });
}

/** For each patch's id, the names of the histories that have its marker. */
export function historiesByPatch() {
  const stored = storedNames().map((name) => ({ name, patches: patchesIn(name) }));
  const namesWith = (id) => stored.filter(({ patches }) => patches.includes(id)).map(({ name }) => name);
  return Object.fromEntries(patchIds().map((id) => [id, namesWith(id)]));
}
