export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** Makes a sample of `work`: the milliseconds that it takes. */
export function timed(work) {
  return async () => {
    const began = performance.now();
    await work();
    return performance.now() - began;
  };
}

/** Takes samples of two sides in pairs. They take turns at going first, so that drift falls on both alike. */
export async function interleave(rounds, ours, baseline) {
  const sides = [ours, baseline].map((sample) => ({ sample, values: [] }));
  for (let round = 0; round < rounds; round++) {
    for (const { sample, values } of round % 2 === 0 ? sides : sides.toReversed()) values.push(await sample());
  }
  return sides.map(({ values }) => values);
}

/** Where the true median lies, with about 95% confidence. It assumes nothing of how the values are spread. */
export function medianInterval(values) {
  const sorted = values.toSorted((a, b) => a - b);
  const leftOut = Math.max(0, Math.round((sorted.length - 1.96 * Math.sqrt(sorted.length)) / 2) - 1);
  return [sorted[leftOut], sorted.at(-1 - leftOut)];
}

export const figure = (value) => value.toLocaleString('en-US', { maximumSignificantDigits: 3 });

export const whole = (value) => value.toLocaleString('en-US', { maximumFractionDigits: 0 });

export const time = (ms) => (ms < 1000 ? `${figure(ms)} ms` : `${figure(ms / 1000)} s`);

const ratiosOf = ([ours, baseline]) => ours.map((value, index) => value / baseline[index]);

/** The cells of a row with no target, from what `interleave` gives. */
export function beside(samples) {
  const ratios = ratiosOf(samples);
  const [ours, baseline] = samples.map((values) => time(median(values)));
  return { ours, baseline, result: `${figure(median(ratios))}× (${medianInterval(ratios).map(figure).join(' to ')})` };
}

/** The cells of a row whose time may be `most` times its baseline's. It has no verdict while the interval holds the target. */
export function atMost(most, samples) {
  const [low, high] = medianInterval(ratiosOf(samples));
  const isDecided = high <= most || low > most;
  return { ...beside(samples), target: `at most ${most}×`, isMet: isDecided ? high <= most : undefined };
}

export const printRow = (...cells) => console.log(`| ${cells.join(' | ')} |`);

/** Begins a Markdown table. */
export function printHeadings(...headings) {
  printRow(...headings);
  printRow(...headings.map(() => '---'));
}
