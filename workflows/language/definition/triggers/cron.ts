/**
 * Reads a cron as Temporal does, so that a file can be checked with no server. Libraries read other dialects: they take
 * `L`, `?` and ranges that wrap, and match the day or the weekday where Temporal wants both.
 */

/** The values that each field matches. Sunday is 0. */
export type CronFields = Readonly<Record<'minutes' | 'hours' | 'days' | 'months' | 'weekdays', readonly number[]>>;

interface Field {
  readonly noun: string;
  readonly least: number;
  readonly most: number;
  /** The names of its values, from the lowest. */
  readonly names?: readonly string[];
}

const MONTHS = 'january february march april may june july august september october november december'.split(' ');
const WEEKDAYS = 'sunday monday tuesday wednesday thursday friday saturday'.split(' ');
const MAX_MONTHS = [31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];

const FIELDS: readonly Field[] = [
  { noun: 'minute', least: 0, most: 59 },
  { noun: 'hour', least: 0, most: 23 },
  { noun: 'day', least: 1, most: 31 },
  { noun: 'month', least: 1, most: 12, names: MONTHS },
  { noun: 'weekday', least: 0, most: 7, names: WEEKDAYS },
];

const SHORTHANDS = new Map([
  ['@yearly', '0 0 1 1 *'],
  ['@annually', '0 0 1 1 *'],
  ['@monthly', '0 0 1 * *'],
  ['@weekly', '0 0 * * 0'],
  ['@daily', '0 0 * * *'],
  ['@midnight', '0 0 * * *'],
  ['@hourly', '0 * * * *'],
]);

const RANGE = /^(?:\*|(?<first>\w+)(?:-(?<last>\w+))?)(?:\/(?<step>0*[1-9]\d{0,3}))?$/;

function valueOf(word: string, { least, most, names = [] }: Field): number | undefined {
  const named = word.length >= 3 ? names.findIndex((name) => name.startsWith(word.toLowerCase())) : -1;
  if (named >= 0) return least + named;
  return /^\d+$/.test(word) && Number(word) >= least && Number(word) <= most ? Number(word) : undefined;
}

/** The values of `*`, `5`, `1-5` or `MON`, each perhaps with a step. Undefined for anything else. */
function rangeOf(text: string, field: Field): number[] | undefined {
  const parts: Partial<Record<string, string>> | undefined = RANGE.exec(text)?.groups;
  if (!parts) return undefined;
  const { first, step, last = step === undefined ? first : undefined } = parts;
  const from = first === undefined ? field.least : valueOf(first, field);
  const to = last === undefined ? field.most : valueOf(last, field);
  if (from === undefined || to === undefined || to < from) return undefined;
  const values: number[] = [];
  for (let value = from; value <= to; value += Number(step ?? 1)) values.push(value);
  return values;
}

/** A cron's fields as text, with a shorthand such as `@daily` spelled out. */
export function cronWords(cron: string): string[] {
  return (SHORTHANDS.get(cron.trim()) ?? cron).trim().split(/[ \t]+/);
}

/** Such a cron means "either" to Unix and "both" to Temporal. */
export function hasDayAndWeekday(cron: string): boolean {
  const [, , day, , weekday] = cronWords(cron);
  return [day, weekday].every((word) => word !== undefined && word !== '*' && word !== '*/1');
}

/** A step restarts within its field, so a step of 90 in the minutes fires every hour. */
export function longStepProblem(cron: string): string | undefined {
  const words = cronWords(cron);
  for (const [index, { noun, least, most }] of FIELDS.entries()) {
    const steps = [...(words[index] ?? '').matchAll(/\/(\d+)/g)].map(([, step]) => Number(step));
    const step = steps.find((each) => each > most - least + 1);
    if (step !== undefined)
      return `The cron cannot count ${step} ${noun}s, since a step begins again after ${noun} ${most}. For an interval, use every, as in 90m or 36h.`;
  }
  return undefined;
}

/** A problem's text continues from its subject, as in `"cron" must…`. */
export function parseCron(cron: string): CronFields | { readonly problem: string } {
  const words = cronWords(cron);
  if (words.length !== FIELDS.length)
    return { problem: 'must have five fields, the minute, hour, day, month and weekday, as in "0 9 * * MON-FRI".' };
  const values: number[][] = [];
  for (const [index, field] of FIELDS.entries()) {
    const ranges = (words[index] ?? '').split(',').map((range) => rangeOf(range, field));
    if (!ranges.every((range) => range !== undefined)) {
      const { noun, least, most, names } = field;
      return {
        problem: `has "${words[index] ?? ''}" as its ${noun}. Write *, a number from ${least} to ${most}${names ? ' or a name' : ''}, a rising range such as 1-5, a step such as */2, or a list of those.`,
      };
    }
    values.push(ranges.flat());
  }
  const [minutes = [], hours = [], days = [], months = [], weekdays = []] = values;
  const hasDate = months.some((month) => Math.min(...days) <= (MAX_MONTHS[month - 1] ?? 0));
  if (!hasDate) return { problem: 'matches no date, since none of its months has such a day.' };
  return { minutes, hours, days, months, weekdays: weekdays.map((weekday) => weekday % 7) };
}
