import { Firing, type Sighting } from '../../watcher/firing.js';
import { Storm } from '../../watcher/storm.js';

/**
 * Plays one character a tick, with `--for` of three ticks, and gives F where the cause fired and R where it resolved.
 * `x` is seen, `s` is a stale record, `.` is gone on a whole scan, and `?` is gone on a scan that is not whole.
 */
function play(ticks: string, forMs = 3) {
  const firing = new Firing(forMs);
  let seenAt = 0;
  let fullScanSince: number | undefined;
  const marks = [...ticks].map((tick, now) => {
    if (tick === 'x') seenAt = now;
    if (tick === 'x' || tick === '.') fullScanSince = now;
    const sightings = tick === 'x' || tick === 's' ? [{ cause: 'a', seenAt }] : [];
    return firing.update({ now, sightings, fullScanSince }).map(({ state }) => state[0].toUpperCase())[0] ?? '-';
  });
  return marks.join('');
}

test.each([
  ['fires once it has lasted, and resolves once it has been gone as long', 'xxxxxx.....', '---F-----R-'],
  ['that is mended in time never fires', 'xxx......', '---------'],
  ['does not fire on a record that was not confirmed', 'xsssss....', '----------'],
  ['fires when a stale record is confirmed', 'xssssx', '-----F'],
  ['does not resolve until a scan is whole', 'xxxx??????.', '---F------R'],
  ['that comes and goes while it fires stays one alert', 'xxxx..x..x...x....', '---F-------------R'],
  ['that is mostly there fires, though never for long', 'xxx.xxx.xxx', '-----F-----'],
  ['that is mostly away does not', 'xx...xx...xx...xx', '-----------------'],
  ['that comes back after it resolved fires anew', 'xxxx....xxxx', '---F---R---F'],
])('a cause %s', (_, ticks, expected) => {
  expect(play(ticks)).toBe(expected);
});

test('with --for 0s a cause fires at first sight, and still resolves only on a whole scan', () => {
  expect(play('x??.', 0)).toBe('F--R');
});

describe('storms', () => {
  const causes = (from: number, to: number) => Array.from({ length: to - from }, (_, n) => `c${from + n}`);

  /** What is told over ten minutes, given the causes that are there in each second. */
  function told(at: (second: number) => string[]) {
    const [firing, storm] = [new Firing<Sighting>(20_000), new Storm<Sighting>()];
    const lines: string[] = [];
    for (let now = 0; now < 600_000; now += 1000) {
      const sightings = at(now / 1000).map((cause) => ({ cause, seenAt: now }));
      const given = firing.update({ now, sightings, fullScanSince: now });
      const { changes, summary } = storm.update(now, given, firing.pendingCount);
      if (summary) lines.push(`summary ${summary}`);
      lines.push(...changes.map(({ state, sighting }) => `${sighting.cause} ${state}`));
    }
    return lines;
  }

  test('ten causes get an alert each', () => {
    expect(told(() => causes(0, 10))).toEqual(causes(0, 10).map((cause) => `${cause} firing`));
  });

  test.each<[string, (second: number) => string[], string[]]>([
    [
      'a thousand at once are one summary',
      (s) => (s < 100 ? causes(0, 1000) : []),
      ['summary firing', 'summary resolved'],
    ],
    [
      'so are a thousand that are found, and mended, five a second',
      (s) => causes(Math.min(1000, Math.max(0, s - 300) * 5), Math.min(1000, s * 5)),
      ['summary firing', 'summary resolved'],
    ],
    [
      'what outlasts a storm gets its own alert',
      (s) => causes(0, s < 100 ? 50 : s < 400 ? 1 : 0),
      ['summary firing', 'summary resolved', 'c0 firing', 'c0 resolved'],
    ],
    ['a lasting storm hides no later cause', (s) => causes(0, s < 200 ? 50 : 51), ['summary firing', 'c50 firing']],
    ['nor a later storm', (s) => causes(0, s < 200 ? 50 : 100), ['summary firing', 'summary firing']],
    [
      'an earlier cause resolves on its own',
      (s) => causes(s < 200 ? 0 : 1, s < 100 ? 1 : 50),
      ['c0 firing', 'summary firing', 'c0 resolved'],
    ],
    [
      'a crowd of brief failures neither hides a cause nor makes a storm',
      (s) => ['a', ...causes(s * 20, s * 20 + 20)],
      ['a firing'],
    ],
    [
      'a cause that resolves while it waits for a crowd is still told',
      (s) => [...(s < 22 ? ['a'] : []), ...causes(s * 20, s * 20 + 20)],
      ['a firing', 'a resolved'],
    ],
  ])('%s', (_, at, expected) => {
    expect(told(at)).toEqual(expected);
  });
});
