/** The server checks a form's values against their schema. This puts what it says at each field, in plain words. */
import { ownValue } from '../../core/json.js';
import { itemFieldOf, itemsOf, memberDraftsOf, membersOf, type Draft, type Field } from './fields.js';
import { numberText } from './numbers.js';
import { pathBelow, type Problems } from './read-form.js';

const FORMATS: Readonly<Record<string, string>> = {
  email: 'an email address, such as name@example.com',
  uri: 'a whole address, such as https://example.com',
  date: 'a date, such as 2030-12-31',
  'date-time': 'a date and a time, such as 2030-12-31T09:00:00Z',
  time: 'a time with its zone, such as 09:00:00Z',
  duration: 'a duration, such as PT30M',
};

const BOUNDS: Readonly<Record<string, string>> = {
  '>=': 'at least',
  '<=': 'at most',
  '>': 'more than',
  '<': 'less than',
};

const bound = (sign = '', limit = ''): string => `${BOUNDS[sign] ?? sign} ${numberText(Number(limit))}`;

/** The first of each pair of alternatives is Ajv's wording, for YAML flows. The second is zod's, for TypeScript. */
const WORDINGS: readonly (readonly [RegExp, (...found: string[]) => string])[] = [
  [/^(?:must be|.*expected number to be) ([<>]=?) ?(\S+)$/, (sign, limit) => `This must be ${bound(sign, limit)}.`],
  [
    /^must NOT have (fewer|more) than (\d+) (\w+)$/,
    (side, count, what) => `This needs at ${side === 'fewer' ? 'least' : 'most'} ${count} ${what}.`,
  ],
  [/expected \w+ to have ([<>]=?)(\d+) (\w+)$/, (sign, count, what) => `This needs ${bound(sign, count)} ${what}.`],
  [/must be (?:a )?multiple of (\S+)$/, (step) => `This must be a multiple of ${numberText(Number(step))}.`],
  [/must match pattern ["/](.*)["/]$/, (pattern) => `This must match the pattern: ${pattern}`],
  [/^must match format "(.*)"$/, (format) => `Write ${ownValue(FORMATS, format) ?? `a valid ${format}`}.`],
  [/^must NOT have duplicate items/, () => 'Two of the items are the same. Remove one.'],
  [/^must have required property '(.*)'$/, (name) => `This needs a value for “${name}”.`],
  [/^must be array$/, () => 'Write a list, such as [1, 2].'],
  [/^must be object$/, () => 'Write names with their values, such as {"name": "value"}.'],
  [/^((?:must|has|is) .*)$/, (said) => `This ${said}.`],
];

function inPlainWords(said: string): string {
  for (const [pattern, words] of WORDINGS) {
    const found = pattern.exec(said);
    if (found) return words(...found.slice(1));
  }
  return `${said}.`;
}

function pathsOf(field: Field, draft: Draft, path: string): string[] {
  const below = (part: Field, its: Draft): string[] => pathsOf(part, its, pathBelow(path, part));
  if (field.kind === 'list')
    return [
      path,
      ...itemsOf(field, draft).flatMap((item, index) => below(itemFieldOf(field, item, index), item.draft)),
    ];
  const members = field.kind === 'group' ? membersOf(field) : [];
  return [path, ...members.flatMap((member) => below(member, ownValue(memberDraftsOf(draft), member.name)))];
}

/**
 * Reads a refusal such as `input.amount must be >= 1; input.note must match pattern "^ok". No run was started.`
 * It gives nothing unless each part is about a field, so that the caller shows any other refusal whole.
 */
export function problemsInRefusal(message: string, form: Field, draft: Draft): Problems {
  const list = message
    .replace(/^.*? is still waiting\. /, '')
    .replace(/(; and \d+ more)?\.( No run was started\..*)?$/, '');
  const longestFirst = pathsOf(form, draft, '')
    .filter(Boolean)
    .sort((a, b) => b.length - a.length);
  const problems = new Map<string, string>();
  for (const part of list.split(/; (?=(?:input|values)\b)/)) {
    const rest = /^(?:input|values)\.(.*)$/s.exec(part)?.[1] ?? '';
    const path = longestFirst.find((each) => rest.startsWith(each) && /^[ :.]/.test(rest.slice(each.length)));
    if (path === undefined) return new Map();
    const [, inside, said = ''] = /^(?:\.(\S+?))?:? (.*)$/s.exec(rest.slice(path.length)) ?? [];
    // For an optional field, Ajv goes on to say that the value is not null either.
    if (problems.has(path) || /^must (be null|match a schema in anyOf)$/.test(said)) continue;
    problems.set(path, `${inside === undefined ? '' : `At “${inside}”: `}${inPlainWords(said)}`);
  }
  return problems;
}
