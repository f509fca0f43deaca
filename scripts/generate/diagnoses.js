// The codes of diagnoses and warnings, each with the comment that stands above it in the source.
import { readFileSync } from 'node:fs';
import { CODES, isFault, WARNING_CODES } from '../../dist/core/diagnosis-codes.js';
import { code, table } from './markdown.js';

const FILE = 'core/diagnosis-codes.ts';
const source = readFileSync(FILE, 'utf8');

/** Keyed by the next line's first word: `NO_WORKER` in the map of codes, and `'NO_WORKER'` in the list of warnings. */
const comments = new Map(
  [...source.matchAll(/\/\*\*(.*?)\*\/\s*([\w']+)/gs)].map(([, comment, word]) => [
    word,
    comment.replaceAll(/\n\s*\*?/g, '').trim(),
  ]),
);

function meaningOf(word) {
  if (!comments.has(word)) throw new Error(`Write a comment above ${word} in ${FILE}. The reference shows it.`);
  return comments.get(word);
}

const codeTable = (codes) =>
  table(
    ['Code', 'Means'],
    codes.map((name) => [code(name), meaningOf(name)]),
  );

export const DIAGNOSES = {
  'fault codes': codeTable(Object.keys(CODES).filter(isFault)),
  'other codes': codeTable(Object.keys(CODES).filter((name) => !isFault(name))),
  warnings: table(
    ['Warning', 'Means'],
    WARNING_CODES.map((name) => [code(name), meaningOf(`'${name}'`)]),
  ),
};
