/** From a JSON Schema to a form's fields. */
import { canonicalJson, isList, isRecord, ownValue } from '../../core/json.js';
import { asRecord, asRecords, asText, type Loose } from '../../core/loose.js';
import { escapeReordering } from '../ui/words.js';
import { numberText } from './numbers.js';
import { isDate, isMoment, localTimeOf } from './times.js';

export interface Field {
  readonly name: string;
  readonly label: string;
  /** `group` is an object with named members. `json` is for whatever the others cannot hold. */
  readonly kind: 'text' | 'number' | 'choice' | 'date' | 'moment' | 'list' | 'group' | 'json';
  readonly schema: Loose;
  /** The value that it shows at first, and sends unless it is changed. */
  readonly proposed: unknown;
  readonly isNullable: boolean;
  /** Whether it may be left out. One with a default may not, since it would silently take that default again. */
  readonly mayBeAbsent: boolean;
}

/** What has been entered: text for one control, items for a list, and members for a group. Undefined until it is touched. */
export type Draft = string | readonly Item[] | Members | undefined;

export interface Members {
  readonly [name: string]: Draft;
}

export interface Item {
  /** Stays with the item when another is removed. */
  readonly key: number;
  readonly proposed?: unknown;
  readonly draft?: Draft;
}

/** A schema allows null by a second type, or by a second alternative. */
function withoutNull(given: Loose): { schema: Loose; isNullable: boolean } {
  const alternatives = asRecords(given.anyOf ?? given.oneOf);
  const others = alternatives.filter(({ type }) => type !== 'null');
  if (alternatives.length === 2 && others.length === 1) {
    const merged = { ...others[0], ...given, anyOf: others[0]?.anyOf, oneOf: others[0]?.oneOf };
    return { schema: withoutNull(merged).schema, isNullable: true };
  }
  const types = [given.type].flat();
  const ownTypes = types.filter((type) => type !== 'null');
  const isNullable =
    ownTypes.length < types.length || given.default === null || (isList(given.enum) && given.enum.includes(null));
  return { schema: ownTypes.length === 1 ? { ...given, type: ownTypes[0] } : given, isNullable };
}

export function choicesOf(schema: Loose): readonly unknown[] {
  if (isList(schema.enum)) return schema.enum.filter((choice) => choice !== null);
  return schema.type === 'boolean' ? [true, false] : [];
}

const isText = (value: unknown): value is string => typeof value === 'string';

/** A control is used only if it can show all of the proposed value, since that is what a person approves. */
function kindOf(schema: Loose, proposed: unknown): Field['kind'] {
  const shows = (fits: (value: unknown) => boolean): boolean => (proposed ?? null) === null || fits(proposed);
  const { type, format, properties, additionalProperties, patternProperties, items, prefixItems } = schema;
  const choices = choicesOf(schema).map(canonicalJson);
  if (choices.length > 0 && shows((value) => choices.includes(canonicalJson(value)))) return 'choice';
  if (type === 'string' && format === 'date' && shows((value) => isText(value) && isDate(value))) return 'date';
  if (type === 'string' && format === 'date-time' && shows((value) => isText(value) && isMoment(value)))
    return 'moment';
  if (type === 'string' && shows((value) => isText(value) && value === escapeReordering(value))) return 'text';
  if ((type === 'number' || type === 'integer') && shows((value) => typeof value === 'number')) return 'number';
  if (type === 'array' && isRecord(items) && prefixItems === undefined && shows(isList)) return 'list';

  const names = Object.keys(asRecord(properties));
  const takesOtherNames = Boolean(additionalProperties ?? patternProperties);
  const hasOnlyNamed = (value: unknown): boolean =>
    isRecord(value) && Object.keys(value).every((key) => names.includes(key));
  return type === 'object' && names.length > 0 && !takesOtherNames && shows(hasOnlyNamed) ? 'group' : 'json';
}

/** @param inherited This field's part of an enclosing field's value. It overrides the field's own default. */
export function fieldOf(
  name: string,
  given: Loose,
  isRequired: boolean,
  inherited?: { readonly value: unknown },
): Field {
  const { schema, isNullable } = withoutNull(given);
  const proposed = inherited ? inherited.value : schema.default;
  // A null that the schema does not allow must be seen, and an empty control would hide it.
  const kind = proposed === null && !isNullable ? 'json' : kindOf(schema, proposed);
  const mayBeAbsent = !isRequired && (schema.default === undefined || proposed === undefined);
  return { name, label: asText(schema.title) ?? name, kind, schema, proposed, isNullable, mayBeAbsent };
}

/** A whole form. As in a flow's `inputs`, each field is required unless it has a default, or `required` leaves it out. */
export function formOf(schemas: Loose, required: readonly unknown[] = Object.keys(schemas)): Field {
  return { ...fieldOf('', { properties: schemas, required }, true), kind: 'group' };
}

export function membersOf({ schema, proposed, mayBeAbsent, isNullable }: Field): Field[] {
  // An optional group is not sent until something is entered in it, so it must not show its members' defaults.
  const hasOwnValue = isRecord(proposed) || mayBeAbsent || isNullable;
  const required = isList(schema.required) ? schema.required : [];
  return Object.entries(asRecord(schema.properties)).map(([name, member]) =>
    fieldOf(
      name,
      asRecord(member),
      required.includes(name),
      hasOwnValue ? { value: ownValue(asRecord(proposed), name) } : undefined,
    ),
  );
}

export function itemFieldOf({ schema, label }: Field, { proposed }: Item, index: number): Field {
  const field = fieldOf(
    String(index),
    asRecord(schema.items),
    true,
    proposed === undefined ? undefined : { value: proposed },
  );
  return { ...field, label: `${asText(field.schema.title) ?? label} ${index + 1}` };
}

// A flow's file may change while its form is open, so each of these ignores a draft made for another kind of field.

export function itemsOf({ proposed }: Field, draft: Draft): readonly Item[] {
  if (isList(draft)) return draft;
  return isList(proposed) ? proposed.map((value, key) => ({ key, proposed: value })) : [];
}

export function memberDraftsOf(draft: Draft): Members {
  return typeof draft === 'object' && !isList(draft) ? draft : {};
}

export function textOf({ kind, proposed, isNullable }: Field, draft: Draft): string {
  if (isText(draft)) return draft;
  if (proposed === undefined || (proposed === null && isNullable)) return '';
  if (kind === 'json') return escapeReordering(JSON.stringify(proposed, null, 2));
  if (kind === 'choice') return canonicalJson(proposed);
  if (kind === 'moment') return localTimeOf(proposed as string);
  return typeof proposed === 'number' ? numberText(proposed) : (asText(proposed) ?? '');
}
