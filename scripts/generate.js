// Writes the editor schemas and the generated parts of the reference. With --check, fails if one is out of date.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { format, resolveConfig } from 'prettier';
import { COMMANDS } from './generate/commands.js';
import { DIAGNOSES } from './generate/diagnoses.js';
import { EDITOR_SCHEMAS } from './generate/editor-schemas.js';
import { KEYS } from './generate/keys.js';
import { LIMIT_TABLES } from './generate/limits.js';
import { TOOLS } from './generate/tools.js';

const REFERENCE = 'docs/reference';
const PARTS = { ...TOOLS, ...COMMANDS, ...KEYS, ...LIMIT_TABLES, ...DIAGNOSES };
const MARKED_PART = /(<!-- generated: (.+?) -->).*?(<!-- end -->)/gs;

const unplaced = new Set(Object.keys(PARTS));

function withParts(path) {
  return readFileSync(path, 'utf8').replaceAll(MARKED_PART, (_part, start, name, end) => {
    if (!unplaced.delete(name)) throw new Error(`${path} asks for "${name}", which is unknown or on another page.`);
    return [start, PARTS[name], end].join('\n\n');
  });
}

const pages = readdirSync(REFERENCE)
  .filter((name) => name.endsWith('.md'))
  .map((name) => `${REFERENCE}/${name}`);
const files = { ...EDITOR_SCHEMAS, ...Object.fromEntries(pages.map((path) => [path, withParts(path)])) };
if (unplaced.size > 0) throw new Error(`No page of ${REFERENCE} has a place for: ${[...unplaced].join(', ')}.`);

for (const [path, text] of Object.entries(files)) {
  const wanted = await format(text, { ...(await resolveConfig(path)), filepath: path });
  if (!process.argv.includes('--check')) writeFileSync(path, wanted);
  else if (readFileSync(path, 'utf8') !== wanted) throw new Error(`${path} is out of date. Run \`npm run generate\`.`);
}
