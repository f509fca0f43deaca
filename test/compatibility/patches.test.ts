import { readFileSync } from 'node:fs';
import { ROOT } from '../support/processes.js';
import { historiesByPatch } from './histories/patches.js';

const histories: Record<string, string[]> = historiesByPatch();

test('each patch is in a stored history. For a new one, add to patch-scenarios.js and run `npm run record:histories`', () => {
  expect(Object.keys(histories).filter((id) => histories[id].length === 0)).toEqual([]);
});

test('docs/internals/formats.md lists the same patches as the code has', () => {
  const [section] = /^## Patches$[^]*?^## /m.exec(readFileSync(`${ROOT}docs/internals/formats.md`, 'utf8'))!;
  const listed = [...section.matchAll(/^\| `([\w-]+?)(?:-N)?` /gm)].map(([, id]) => `steptrail.${id}`);
  expect(listed.sort()).toEqual(Object.keys(histories).sort());
});
