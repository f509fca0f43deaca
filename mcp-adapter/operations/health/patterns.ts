/** Compares errors word by word, without their data. A browser can load this file. */
import { sha256 } from '@noble/hashes/sha2.js';
import { bytesToHex, utf8ToBytes } from '@noble/hashes/utils.js';

export const MAX_WORDS = 50;

/** Tells from one run alone whether it has a variant's error. */
export interface Pattern {
  /** The positions of the words that are data. */
  skip: number[];
  hash: string;
}

/** A short quoted value, or a name such as Ada Lovelace, is one word. So the words after it keep their positions. */
const PHRASE = /(?<!\w)(['"])[^'" ]*(?: [^'" ]+){1,3}\1|\p{Lu}\p{Ll}+(?: \p{Lu}\p{Ll}+)+/gu;
/** Before a space or a comma, and between a URL's host and its path. */
const BETWEEN_WORDS = /(?= |,(?!\d))|(?=\/)(?<=:\/\/[^\s/]{1,100})/;
const NO_BREAK = '\u00a0';

/** Joined again, they are the error. */
export function wordsOf(error: string): string[] {
  return error
    .replace(PHRASE, (phrase) => phrase.replaceAll(' ', NO_BREAK))
    .split(BETWEEN_WORDS, MAX_WORDS)
    .map((word) => word.replaceAll(NO_BREAK, ' '));
}

const HOST = /\b\d{1,3}(?:\.\d{1,3}){3}(?=:\d+(?!\d|->))|(?<=:\/\/)[\w.-]+/;
/** With `…`, so that a variant's own text fits its pattern. */
const ALWAYS_DATA = /[\w.+-]+@[\w.-]+|(?:[\w+=.…-]|,(?=\d))+/g;

/** A word without its ids, numbers, times and e-mail addresses. Which host failed may matter. */
function withoutData(word: string): string {
  return HOST.exec(word)?.[0] ?? word.replace(ALWAYS_DATA, (part) => (/[\d@…]/.test(part) ? '#' : part));
}

export const comparedWordsOf = (error: string): string[] => wordsOf(error).map(withoutData);

export function hashOf(words: readonly string[], skip: readonly number[]): string {
  const kept = words.map((word, at) => (skip.includes(at) ? '' : word));
  return bytesToHex(sha256(utf8ToBytes(JSON.stringify(kept))).subarray(0, 4));
}

export function fitsPattern(error: string, { skip, hash }: Pattern): boolean {
  return hashOf(comparedWordsOf(error), skip) === hash;
}

/** What several words have in common at their start, as in `/customers/…`. */
function sharedStart(word: string, other: string): string {
  if (word === other) return word;
  let length = 0;
  while (word[length] === other[length]) length++;
  return `${word.slice(0, length).replace(/[\p{L}\p{N}\p{Surrogate}_.…-]+$/u, '')}…`;
}

/** The errors as one, with `…` where they differ. */
export function sharedText(errors: readonly string[]): string {
  return [...new Set(errors)]
    .map(wordsOf)
    .reduce((shared, words) => shared.map((word, at) => sharedStart(word, words[at] ?? '')))
    .join('');
}
