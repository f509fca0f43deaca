import { Ajv, type ErrorObject, type Options, type ValidateFunction } from 'ajv';
import formats from 'ajv-formats';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { RE2JS } from 're2js';
import { truncate, jsonBytes, messageOf, type JsonObject } from '../../core/json.js';
import { LIMITS } from '../../core/limits.js';
import { nearest } from '../../core/suggest.js';
import { OverBudget, SchemaCheck, useBoundedKeywords } from './json-schema-keywords.js';
import { loopingRef } from './json-schema-loops.js';

/** Patterns run on data that is not trusted, so they must not backtrack. */
const regExp = Object.assign(
  (pattern: string) => {
    const compiled = RE2JS.compile(RE2JS.translateRegExp(pattern));
    // Ajv tells patterns apart by their string form.
    return { test: (text: string) => compiled.test(text), toString: () => pattern };
  },
  { code: 'RE2' },
);

function isOlderDraft({ $schema }: JsonObject): boolean {
  return typeof $schema === 'string' && $schema.includes('draft-0');
}

function createAjv(schema: JsonObject, validateSchema: boolean, more: Options = {}): Ajv | Ajv2020 {
  const options: Options = {
    strict: false,
    allErrors: true,
    logger: false,
    ownProperties: true,
    // Otherwise each use of a definition compiles it again.
    inlineRefs: false,
    code: { regExp },
    validateSchema,
    meta: validateSchema,
    ...more,
  };
  const ajv = isOlderDraft(schema) ? new Ajv(options) : new Ajv2020(options);
  formats.default(ajv);
  return ajv;
}

function describe({ instancePath, message = 'is invalid', params, keyword }: ErrorObject, root: string): string {
  const where = root + instancePath.replaceAll('/', '.');
  if (keyword === 'additionalProperties') return `${where} has the unknown key "${String(params.additionalProperty)}"`;
  if (keyword === 'enum') return `${where} must be one of ${JSON.stringify(params.allowedValues)}`;
  return `${where} ${message}`;
}

const MAX_REPORTED = 8;

/** Collecting every error tries every branch to its end, which can take exponential time. Past this, the first error will do. */
const OPERATIONS_FOR_ALL_ERRORS = 200_000;

const validators = {
  allErrors: new WeakMap<JsonObject, ValidateFunction>(),
  firstError: new WeakMap<JsonObject, ValidateFunction>(),
};

function compile(schema: JsonObject, allErrors: boolean): ValidateFunction {
  const ajv = createAjv(schema, false, { allErrors, passContext: true });
  useBoundedKeywords(ajv);
  // With Ajv's own `$async`, a validator would return a promise, which is truthy and is later rejected.
  return ajv.compile(schema.$async === undefined ? schema : { ...schema, $async: false });
}

function errorsOf(schema: JsonObject, value: unknown, isPatched: () => boolean): readonly ErrorObject[] {
  function run(mode: keyof typeof validators, budget: number): readonly ErrorObject[] {
    const validate = validators[mode].get(schema) ?? compile(schema, mode === 'allErrors');
    validators[mode].set(schema, validate);
    return validate.call(new SchemaCheck(budget, isPatched), value) ? [] : (validate.errors ?? []);
  }
  try {
    return run('allErrors', OPERATIONS_FOR_ALL_ERRORS);
  } catch (error) {
    if (!(error instanceof OverBudget)) throw error;
    return run('firstError', LIMITS.schemaOperations + LIMITS.schemaOperationsPerByte * jsonBytes(value));
  }
}

function whyUnchecked(error: unknown): string {
  if (error instanceof OverBudget) return 'that takes too much work. Send less, or give the schema fewer alternatives';
  // The stack overflowed.
  if (error instanceof RangeError) return 'a $ref leads back to itself, or the value is too long for its format';
  return truncate(messageOf(error), 300);
}

/**
 * Why a value does not match a schema or cannot be checked, or undefined when it matches.
 * @param root Names the value in the message.
 * @param isPatched For workflow code. It is called only where earlier releases answered differently, and false gives
 * their answer.
 */
export function schemaMismatch(
  schema: JsonObject,
  value: unknown,
  root: string,
  isPatched: () => boolean = () => true,
): string | undefined {
  let errors: readonly ErrorObject[];
  try {
    errors = errorsOf(schema, value, isPatched);
  } catch (error) {
    if (!isPatched()) throw error;
    return `${root} cannot be checked against its schema: ${whyUnchecked(error)}`;
  }
  if (errors.length === 0) return undefined;
  const more = errors.length > MAX_REPORTED ? `; and ${errors.length - MAX_REPORTED} more` : '';
  return (
    errors
      .slice(0, MAX_REPORTED)
      .map((error) => truncate(describe(error, root), 300))
      .join('; ') + more
  );
}

/**
 * For a schema that the definition did not write, such as an MCP server's. A pattern with a lookahead, as zod writes for
 * an email address, would leave every value unchecked and so refused. The schema's owner still applies that pattern.
 */
export function withoutUncheckablePatterns(schema: JsonObject): JsonObject {
  const compiles = (pattern: string): boolean => {
    try {
      regExp(pattern);
      return true;
    } catch {
      return false;
    }
  };
  const keep = (key: string, value: unknown): unknown =>
    key === 'pattern' && typeof value === 'string' && !compiles(value) ? undefined : value;
  return JSON.parse(JSON.stringify(schema, keep)) as JsonObject;
}

/** JSON Schema ignores what it does not know, so a misspelled `required` would pass everything. Throws if it does not compile. */
function unknownNames(schema: JsonObject): { keywords: string[]; formats: string[] } {
  const messages: string[] = [];
  const warn = (message: unknown): void => void messages.push(String(message));
  const logger = { warn, log: warn, error: warn };
  // With `strictSchema`, an unknown format would be thrown.
  createAjv(schema, false, { strictSchema: 'log', validateFormats: false, logger }).compile(schema);
  if (JSON.stringify(schema).includes('"format"')) createAjv(schema, false, { logger }).compile(schema);
  const named = (pattern: RegExp): string[] => messages.flatMap((message) => pattern.exec(message)?.slice(1) ?? []);
  return {
    keywords: named(/unknown keyword: "(?!x-|\$|example")(.*)"/),
    formats: named(/unknown format "(.*)" ignored/),
  };
}

/**
 * The known format that an unknown one is a misspelling of. Others are annotations, like `markdown`, or too short to
 * tell, like `iri`.
 */
function closestFormat(format: string, known: readonly string[]): string | undefined {
  const close = nearest(format, known);
  if (close === undefined || /^(idn|iri)-/.test(format)) return undefined;
  return format.length > 4 || format.toLowerCase() === close ? close : undefined;
}

/** Compiling a meta-schema is slow, so the schemas of one draft share it. The key is `isOlderDraft`. */
const metaValidators = new Map<boolean, Ajv | Ajv2020>();

/** Throws when a schema is itself invalid. */
export function assertSchema(schema: JsonObject): void {
  const ajv = metaValidators.get(isOlderDraft(schema)) ?? createAjv(schema, true);
  metaValidators.set(isOlderDraft(schema), ajv);
  if (typeof schema.$schema === 'string' && !ajv.getSchema(schema.$schema)) {
    throw new Error(
      '$schema must be https://json-schema.org/draft/2020-12/schema or http://json-schema.org/draft-07/schema#, or be left out',
    );
  }
  if (!ajv.validateSchema(schema)) {
    const [first] = ajv.errors ?? [];
    throw new Error(first ? describe(first, 'schema') : 'it does not fit the meta-schema');
  }
  if (schema.$async) throw new Error('$async is not part of JSON Schema. Leave it out');
  const loop = loopingRef(schema);
  if (loop !== undefined)
    throw new Error(
      `the $ref "${truncate(loop, 200)}" leads back to itself, so a check would never end. A schema can refer to itself only for a part of the value, as under \`properties\` or \`items\``,
    );
  const names = unknownNames(schema);
  for (const format of names.formats) {
    const meant = closestFormat(format, Object.keys(ajv.formats));
    if (meant !== undefined)
      throw new Error(`"${format}" is not a format, so it would check nothing. Write "${meant}"`);
  }
  const [unknown] = names.keywords;
  if (unknown === undefined) return;
  const close = nearest(unknown, Object.keys(ajv.RULES.keywords));
  throw new Error(
    `"${truncate(unknown, 200)}" is not a keyword, so it would check nothing. ${close === undefined ? '' : `Did you mean "${close}"? `}A field goes under \`properties\`, and a note of your own begins with x-`,
  );
}
