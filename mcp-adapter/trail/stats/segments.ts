/**
 * Cuts a series where its level changes, by circular binary segmentation: find the window that stands out most from
 * the rest, cut it out if chance does not explain it, and do the same in each piece.
 */
import { logChanceOfAtLeast } from './fisher.js';
import type { Measurement } from './samples.js';

/** At most this share of steady series are cut, however many windows are tried in each. */
const SIGNIFICANCE = 0.005;
/** For two given pieces. It is stricter, since the search chose their ends to make them differ. */
const SIGNIFICANCE_OF_PIECES = SIGNIFICANCE / 10;
const MIN_PIECE = 3;
const EVEN_CUTS = 16;

/** From which value up a measurement counts as high, given all values in descending order and the size of the window. */
export type Threshold = (descending: readonly number[], windowSize: number) => number;

interface Window {
  readonly start: number;
  readonly end: number;
}

type WindowTest = (window: Window) => number;

/** Gives the logarithm of the chance that a window has so many of the high values. */
function windowTest(series: readonly Measurement[], thresholdOf: Threshold): WindowTest {
  const values = series.map(({ value }) => value);
  const descending = values.toSorted((a, b) => b - a);
  const countAtLeast = new Map(descending.map((value, index) => [value, index + 1]));
  return ({ start, end }) => {
    const size = end - start;
    if (start < 0 || end > values.length || Math.min(size, values.length - size) < MIN_PIECE) return 0;
    const threshold = thresholdOf(descending, size);
    let marked = 0;
    for (let index = start; index < end; index++) if ((values[index] ?? 0) >= threshold) marked++;
    return logChanceOfAtLeast({ size, marked }, { size: values.length, marked: countAtLeast.get(threshold) ?? 0 });
  };
}

/** Even cuts, and closer ones towards both ends, since what has just begun is a small part of a series. */
function cutsFor(length: number): number[] {
  const cuts = Array.from({ length: EVEN_CUTS }, (_, index) => Math.round((index * length) / EVEN_CUTS));
  for (let size = MIN_PIECE; size < length / 2; size = Math.ceil(size * 1.5)) cuts.push(size, length - size);
  return [...new Set(cuts)].filter((cut) => cut >= MIN_PIECE && cut <= length - MIN_PIECE);
}

function significantWindow(series: readonly Measurement[], thresholdOf: Threshold): Window | undefined {
  const { length } = series;
  const test = windowTest(series, thresholdOf);
  const cuts = cutsFor(length);
  const atEnds = cuts.flatMap((cut) => [
    { start: 0, end: cut },
    { start: cut, end: length },
  ]);
  const inside = cuts.flatMap((start) => cuts.filter((end) => end > start).map((end) => ({ start, end })));
  // Bonferroni's correction. The windows at the ends are few and matter most, so they have half of the allowance.
  const significant = [atEnds, inside].flatMap((windows) => {
    const limit = Math.log(SIGNIFICANCE / 2 / windows.length);
    return windows.map((window) => ({ window, chance: test(window) })).filter(({ chance }) => chance < limit);
  });
  return significant.sort((a, b) => a.chance - b.chance)[0]?.window;
}

function cut<Item extends Measurement>(series: readonly Item[], thresholdOf: Threshold): (readonly Item[])[] {
  const window = significantWindow(series, thresholdOf);
  if (!window) return series.length === 0 ? [] : [series];
  const pieces = [series.slice(0, window.start), series.slice(window.start, window.end), series.slice(window.end)];
  return pieces.flatMap((piece) => cut(piece, thresholdOf));
}

/** Whether chance does not explain how much higher one piece is than another. */
export function isHigher(
  piece: readonly Measurement[],
  other: readonly Measurement[],
  thresholdOf: Threshold,
): boolean {
  const test = windowTest([...piece, ...other], thresholdOf);
  return test({ start: 0, end: piece.length }) < Math.log(SIGNIFICANCE_OF_PIECES);
}

/**
 * Refines a cut: the length of the prefix that differs most from the rest. The first search tried only some positions.
 */
function bestPrefix(series: readonly Measurement[], nearSize: number, thresholdOf: Threshold): number {
  const values = series.map(({ value }) => value);
  const threshold = thresholdOf(
    values.toSorted((a, b) => b - a),
    nearSize,
  );
  const whole = { size: values.length, marked: values.filter((value) => value >= threshold).length };
  let best = { size: nearSize, chance: 0 };
  let marked = 0;
  for (const [index, value] of values.entries()) {
    if (value < threshold) continue;
    const chance = logChanceOfAtLeast({ size: index + 1, marked: ++marked }, whole);
    if (chance < best.chance) best = { size: index + 1, chance };
  }
  return best.size;
}

/** Two neighbours with the cut between them at its best place, or as one piece if they do not differ. */
function recut<Item extends Measurement>(
  earlier: readonly Item[],
  later: readonly Item[],
  thresholdOf: Threshold,
): (readonly Item[])[] {
  const both = [...earlier, ...later];
  const cutAt = (index: number): Item[][] => [both.slice(0, index), both.slice(index)];
  if (isHigher(earlier, later, thresholdOf)) return cutAt(bestPrefix(both, earlier.length, thresholdOf));
  if (isHigher(later, earlier, thresholdOf))
    return cutAt(both.length - bestPrefix(both.toReversed(), later.length, thresholdOf));
  // A few lucky runs at the end of a bad stretch are not a recovery.
  return [both];
}

/** The series in pieces, in order. A steady one is one piece. */
export function segmentsOf<Item extends Measurement>(
  series: readonly Item[],
  thresholdOf: Threshold,
): (readonly Item[])[] {
  let pieces = cut(series, thresholdOf);
  // Moving one cut can leave a piece that is like the one before it, so this is done twice.
  for (let pass = 0; pass < 2; pass++) {
    const segments: (readonly Item[])[] = [];
    for (const piece of pieces) {
      const last = segments.pop();
      segments.push(...(last ? recut(last, piece, thresholdOf) : [piece]));
    }
    pieces = segments;
  }
  return pieces;
}
