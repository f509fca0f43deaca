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

/** The median of each of two samples. They take turns, and turns at going first, so that drift falls on both alike. */
export async function interleave(rounds, ours, baseline) {
  const sides = [ours, baseline].map((sample) => ({ sample, values: [] }));
  for (let round = 0; round < rounds; round++) {
    for (const { sample, values } of round % 2 === 0 ? sides : sides.toReversed()) values.push(await sample());
  }
  return sides.map(({ values }) => median(values));
}

export const figure = (value) => value.toLocaleString('en-US', { maximumSignificantDigits: 3 });

export const whole = (value) => value.toLocaleString('en-US', { maximumFractionDigits: 0 });

export const time = (ms) => (ms < 1000 ? `${figure(ms)} ms` : `${figure(ms / 1000)} s`);

/** The cells of a row whose time may be `most` times its baseline's. */
export function atMost(most, [ours, baseline]) {
  return {
    ours: time(ours),
    baseline: time(baseline),
    result: `${figure(ours / baseline)}×`,
    target: `at most ${most}×`,
    isMet: ours / baseline <= most,
  };
}
