import { matchItems } from '../../../workflows/interpreter/forms/match-items.js';

const match = (before: string, progress: string, now: string, mayMove = true) =>
  matchItems({ digests: [...before], progress }, [...now], mayMove);

test.each([
  ['a moved item takes its index with it', 'abc', 'fft', 'cab', { pathIndexes: [2, 0, 1], replaced: [] }],
  ['a new value gets the index of one that failed', 'abc', 'fft', 'xab', { pathIndexes: [2, 0, 1], replaced: [2] }],
  ['an index that was never tried needs no new keys', 'abc', 'ft-', 'abx', { pathIndexes: [0, 1, 2], replaced: [] }],
  ['equal values stay as many items', 'aab', 'ftf', 'baa', { pathIndexes: [2, 0, 1], replaced: [] }],
  [
    'the one that is left of two equal values is the finished one',
    'aa',
    'tf',
    'ax',
    { pathIndexes: [1, 0], replaced: [0] },
  ],
  ['two finished items are not both found in one', 'aab', 'fft', 'abb', { lost: 1 }],
  ['a finished item that has gone is lost', 'abc', 'fft', 'axc', { lost: 1 }],
  ['a shorter list uses only the indexes below its length', 'abc', 'ttt', 'c', { pathIndexes: [0], replaced: [0] }],
  ['a longer list gets new indexes', 'ab', 'tt', 'xba', { pathIndexes: [2, 1, 0], replaced: [] }],
])('%s', (_, before, progress, now, expected) => {
  const matching = match(before, progress, now);
  // Which of two equal values has which index makes no difference.
  const valuesOf = ({ pathIndexes, ...rest }: any) => ({
    ...rest,
    byPathIndex: pathIndexes?.map((_, index) => now[pathIndexes.indexOf(index)]),
  });
  expect(valuesOf(matching)).toEqual(valuesOf(expected));
});

test('items that depend on their position do not move', () => {
  expect(match('abc', 'fft', 'cab', false)).toEqual({ lost: 0 });
  expect(match('abc', 'ftt', 'acb', false)).toEqual({ pathIndexes: [0, 1, 2], replaced: [1, 2] });
});
