import { existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ROOT } from '../support/processes.js';
import { CODE_BLOCK, GUIDE, missingLine, read, readBlocks } from './pages.js';

const PAGES = [
  ...readdirSync(ROOT),
  ...readdirSync(`${ROOT}docs`, { recursive: true }).map((name) => `docs/${name}`),
].filter((path) => path.endsWith('.md'));

const proseOf = (page: string) => read(page).replace(CODE_BLOCK, '');

/** As GitHub makes them from the headings. */
function anchorsOf(page: string) {
  const slugs = [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N}_ -]/gu, '')
      .replaceAll(' ', '-'),
  );
  return slugs.map((slug, index) => {
    const repeats = slugs.slice(0, index).filter((earlier) => earlier === slug).length;
    return repeats === 0 ? slug : `${slug}-${repeats}`;
  });
}

function linksOf(page: string) {
  const text = proseOf(page).replace(/`[^`\n]*`/g, '');
  return [...text.matchAll(/\]\((?!\w+:)([^)#]*)(?:#([^)]*))?\)/g)].map(([link, file, anchor]) => ({
    link: `${page}: ${link}`,
    path: file ? join(dirname(page), file) : page,
    anchor,
  }));
}

test('every link in the docs leads to a file, and to a heading if it names one', () => {
  const broken = PAGES.flatMap(linksOf).filter(
    ({ path, anchor }) => !existsSync(ROOT + path) || (anchor !== undefined && !anchorsOf(path).includes(anchor)),
  );
  expect(broken.map(({ link }) => link)).toEqual([]);
});

test("the guide's index links to each of its pages", () => {
  const linked = ['docs/README.md', ...linksOf('docs/README.md').map(({ path }) => path)];
  expect(linked).toEqual(expect.arrayContaining(GUIDE));
});

test('the guide has at most 15,000 words, code included', () => {
  expect(GUIDE.flatMap((page) => read(page).match(/\S+/g)).length).toBeLessThanOrEqual(15_000);
});

test("the README's diagnosis is one that the guide's test checks", () => {
  const { text } = readBlocks('README.md').find(({ info }) => info === 'console')!;
  const checked = readBlocks('docs/on-call.md').map((block) => `$ ${block.text}${block.prints}`);
  expect(checked).toContain(text);
});

test('stated output must be whole lines of the real output, in order', () => {
  const output = 'Started a-1\n   1 ✓ pay    36ms  COMPLETED\nResult: [450]\n';
  expect(missingLine('1 ✓ pay … COMPLETED\nResult: [450]', output)).toBeUndefined();
  expect(missingLine('Result: [45', output)).toBe('Result: [45');
  expect(missingLine('Result: [450]\nStarted …', output)).toBe('Started …');
});
