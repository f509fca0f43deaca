/** What an approval asks and what it is answered, for the workflow that waits and the tools that show it. */
import { truncate, mapValues, ownValue, type JsonObject } from './json.js';
import { truncateLine } from './text.js';

/** A JSON Schema for each field. As with a flow's inputs, a field needs a value unless it has a default. */
export type Fields = Readonly<Record<string, JsonObject>>;
export type Values = Readonly<Record<string, unknown>>;

export interface ApprovalForm {
  /** Their defaults are already computed. */
  readonly fields?: Fields;
  /** By field: why its computed default does not match its schema. */
  readonly unfitDefaults?: Readonly<Record<string, string>>;
}

export interface Question extends ApprovalForm {
  readonly message: string;
  readonly approvers?: readonly string[];
}

export interface Decision {
  readonly approved: boolean;
  readonly by: string;
  readonly comment: string | null;
  /** Set when a step with fields is approved. */
  readonly values?: Values;
}

/** The argument of the update that decides an approval. */
export interface ApprovalRequest extends Decision {
  readonly path: string;
  /** The id of the question that the person read. */
  readonly questionId?: string;
}

/**
 * The fields to show to a person. An invalid default is removed, which makes its field required, so that the person
 * corrects it.
 */
export function fieldsToFill({ fields = {}, unfitDefaults }: ApprovalForm): Fields {
  return mapValues(fields, (schema, name) => {
    const why = ownValue(unfitDefaults, name);
    if (why === undefined) return schema;
    const { default: proposed, description, ...rest } = schema;
    const note = `The proposed value ${truncate(JSON.stringify(proposed), 300)} does not fit: ${why}.`;
    return { ...rest, description: typeof description === 'string' ? `${description}\n${note}` : note };
  });
}

/** The names of the fields that an approval must give a value for. */
export function requiredFields(form: ApprovalForm): string[] {
  return Object.entries(fieldsToFill(form)).flatMap(([name, schema]) => (schema.default === undefined ? name : []));
}

/** The fields in a line of at most `bytes`, as in `percent (integer, default 10), note (string, required)`. */
export function fieldList({ fields = {}, unfitDefaults }: ApprovalForm, bytes: number): string {
  const each = Object.entries(fields).map(([name, { type, enum: choices, default: proposed }]) => {
    const kind = choices ? `one of ${truncate(JSON.stringify(choices), 80)}` : typeof type === 'string' && type;
    const shown = truncate(JSON.stringify(proposed ?? null), 60);
    const need = proposed === undefined ? 'required' : `default ${shown}`;
    const isUnfit = ownValue(unfitDefaults, name) !== undefined;
    return `${name} (${[kind, isUnfit ? `required, since ${shown} does not fit` : need].filter(Boolean).join(', ')})`;
  });
  return truncateLine(each.join(', '), bytes);
}

export function withDefaultValues(form: ApprovalForm, given: Values | undefined): Values {
  const defaults = Object.entries(fieldsToFill(form)).flatMap(([name, schema]) =>
    schema.default === undefined ? [] : [[name, schema.default] as const],
  );
  return { ...Object.fromEntries(defaults), ...given };
}
