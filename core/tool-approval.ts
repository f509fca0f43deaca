/** A tool's arguments as the fields of an approval, and back. */
import type { Fields, Values } from './approval.js';
import { isList, ownValue, type JsonObject } from './json.js';
import { asRecord } from './loose.js';
import { memoized } from './memoized.js';
import { withoutReferences } from './portable-schema.js';

/** The call that an approval is about. */
export interface ProposedCall {
  /** The schema of the whole call, which corrected arguments must match too. */
  readonly schema: JsonObject;
  readonly arguments: Values;
}

const writtenOut = memoized((schema: JsonObject) => withoutReferences(schema));
const propertiesOf = (schema: JsonObject): Values => asRecord(writtenOut(schema).properties);

/** The model's arguments with the defaults that the tool would use, since the person must see those too. */
export function proposeCall(schema: JsonObject, given: Values): ProposedCall {
  const defaults = Object.entries(propertiesOf(schema)).flatMap(([name, property]) => {
    const value = asRecord(property).default ?? null;
    return value === null ? [] : [[name, value] as const];
  });
  return { schema, arguments: { ...Object.fromEntries(defaults), ...given } };
}

/** Whether a person may take an argument out, by giving null. That needs a type which has no null of its own. */
function isRemovable({ schema }: ProposedCall, name: string): boolean {
  const { type, default: fallback } = asRecord(ownValue(propertiesOf(schema), name));
  const { required } = writtenOut(schema);
  const isRequired = isList(required) && required.includes(name);
  return typeof type === 'string' && type !== 'null' && fallback === undefined && !isRequired;
}

/**
 * A field for each argument, with the proposed value as its default. One that the model left out is optional, and one
 * that the schema does not list is shown all the same. Undefined for a call with no arguments.
 */
export function fieldsOfCall(call: ProposedCall): Fields | undefined {
  const properties = propertiesOf(call.schema);
  const fields = Object.keys({ ...properties, ...call.arguments }).map((name) => {
    const property = asRecord(ownValue(properties, name));
    const proposed = ownValue(call.arguments, name) ?? null;
    // A form sends null for an emptied field only if the field takes null. Otherwise the default would apply.
    const nullable = proposed !== null && isRemovable(call, name) && { type: [property.type, 'null'] };
    return [name, { ...property, ...nullable, default: proposed } as JsonObject] as const;
  });
  return fields.length > 0 ? Object.fromEntries(fields) : undefined;
}

/** The arguments that a decision's values stand for. */
export function argumentsOf(call: ProposedCall, values: Values = {}): Values {
  const takesNull = (name: string): boolean => Object.hasOwn(call.arguments, name) && !isRemovable(call, name);
  return Object.fromEntries(Object.entries(values).filter(([name, value]) => value !== null || takesNull(name)));
}
