/** Converts a form's entries to JSON. Nothing is changed silently: a value is kept as it is, or a problem is shown. */
import { isList, messageOf, ownValue, parseJson } from '../../core/json.js';
import { counted } from '../ui/words.js';
import { itemFieldOf, itemsOf, memberDraftsOf, membersOf, textOf, type Draft, type Field } from './fields.js';
import { IS_AMBIGUOUS, readNumber } from './numbers.js';
import { isDate, momentOf } from './times.js';

/** By the field's path, such as `lines.0.amount`. */
export type Problems = ReadonlyMap<string, string>;

export interface Reading {
  /** As text, in which a long number keeps its digits. Undefined for a field that is left out. */
  readonly json?: string;
  /** What the reader might not expect or see. */
  readonly note?: string;
  readonly problem?: string;
}

export const pathBelow = (path: string, { name }: Field): string => (path === '' ? name : `${path}.${name}`);

/** What an empty control means. */
function readEmpty({ kind, isNullable, mayBeAbsent, proposed }: Field): Reading {
  if (mayBeAbsent && proposed === undefined) return {};
  if (isNullable) return { json: 'null' };
  if (kind === 'text' && proposed !== undefined) return { json: '""' };
  return mayBeAbsent ? {} : { problem: kind === 'choice' ? 'Choose one.' : 'Fill this in.' };
}

function readText(field: Field, text: string): Reading {
  const isBlank = text.trim() === '';
  if (isBlank && readEmpty(field).problem !== undefined)
    return { problem: 'Fill this in. It contains only white space.' };
  if (/^\n|\n$/.test(text)) return { problem: 'This begins or ends with a line break. Remove it.' };
  const lines = text.split('\n').length;
  const notes = [
    lines > 1 && `It has ${lines} lines.`,
    /^\s/.test(text) && 'It begins with a space.',
    /\s$/.test(text) && !isBlank && 'It ends with a space.',
  ];
  return { json: JSON.stringify(text), note: notes.filter(Boolean).join(' ') || undefined };
}

const withoutStrings = (json: string): string => json.replace(/"(?:[^"\\]|\\.)*"/g, '""');
const decimalsIn = (json: string): string[] => withoutStrings(json).match(/\d+\.\d+/g) ?? [];

function readJson({ proposed }: Field, text: string): Reading {
  let value: unknown;
  try {
    value = parseJson(text);
  } catch (error) {
    return { problem: `This is not JSON (${messageOf(error)}). Text goes in "quotes".` };
  }
  const outsideText = withoutStrings(text);
  // In `[12,50, 7,25]` the commas that have no space after them were meant as decimal marks.
  const [decimalComma] = /\d+,\d+/.exec(outsideText) ?? [];
  if (decimalComma !== undefined && /\d,\s+-?\d/.test(outsideText))
    return {
      problem: `JSON reads ${decimalComma} as two numbers. Write ${decimalComma.replace(',', '.')} for one, or put a space after the comma.`,
    };
  const significant = (number: string): string => number.replace(/e.*|\D/gi, '').replace(/^0+|0+$/g, '');
  const decimals = decimalsIn(text);
  const rounded = decimals.find((each) => significant(each) !== significant(String(Number(each))));
  if (rounded !== undefined)
    return { problem: `${rounded} has more digits than a number can hold. Put it in "quotes" to keep it as text.` };
  // A number that was proposed is the flow's own, and means what JSON says.
  const notTyped = new Set(decimalsIn(JSON.stringify(proposed ?? null)));
  const inDoubt = decimals.find((each) => IS_AMBIGUOUS.test(each) && !notTyped.has(each));
  if (inDoubt !== undefined)
    return { problem: `${inDoubt} could mean ${inDoubt.replace('.', '')} or ${inDoubt}0. Write one of those.` };
  return { json: text, note: isList(value) ? `Read as a list of ${counted(value.length, 'item')}.` : undefined };
}

/** Reads a field that has one control. */
export function readControl(field: Field, draft: Draft): Reading {
  const { kind, schema, proposed } = field;
  if (typeof draft !== 'string' && proposed !== undefined) return { json: JSON.stringify(proposed) };
  const text = textOf(field, draft);
  if ((kind === 'text' ? text : text.trim()) === '') return readEmpty(field);
  switch (kind) {
    case 'text':
      return readText(field, text);
    case 'number': {
      const read = readNumber(text, schema.type === 'integer');
      return 'problem' in read ? read : { json: JSON.stringify(read.value), note: `Read as ${read.shown}` };
    }
    case 'date':
      return isDate(text)
        ? { json: JSON.stringify(text), note: `Read as ${text}` }
        : { problem: 'There is no such date.' };
    case 'moment': {
      const moment = momentOf(text);
      if (moment === undefined) return { problem: 'There is no such time in your time zone.' };
      return { json: JSON.stringify(moment), note: `Read in your time zone, as ${moment}` };
    }
    default:
      return readJson(field, text);
  }
}

function isBlank(draft: Draft): boolean {
  if (isList(draft)) return draft.length === 0;
  return typeof draft === 'object' ? Object.values(draft).every(isBlank) : !draft;
}

function readField(field: Field, draft: Draft, path: string, problems: Map<string, string>): string | undefined {
  const { kind, proposed, mayBeAbsent, isNullable } = field;
  if (kind !== 'list' && kind !== 'group') {
    const { json, problem } = readControl(field, draft);
    if (problem !== undefined) problems.set(path, problem);
    return json;
  }
  if (draft === undefined && proposed !== undefined) return JSON.stringify(proposed);
  const isUnused = (proposed ?? null) === null && isBlank(draft);
  if (isUnused && (mayBeAbsent || isNullable)) return readEmpty(field).json;

  const read = (part: Field, its: Draft): string | undefined => readField(part, its, pathBelow(path, part), problems);
  if (kind === 'list')
    return `[${itemsOf(field, draft)
      .map((item, index) => read(itemFieldOf(field, item, index), item.draft))
      .join(',')}]`;
  const members = membersOf(field).flatMap((member) => {
    const json = read(member, ownValue(memberDraftsOf(draft), member.name));
    return json === undefined ? [] : `${JSON.stringify(member.name)}:${json}`;
  });
  return `{${members.join(',')}}`;
}

/** The JSON counts only if there are no problems. */
export function readForm(form: Field, draft: Draft): { json: string | undefined; problems: Problems } {
  const problems = new Map<string, string>();
  return { json: readField(form, draft, '', problems), problems };
}
