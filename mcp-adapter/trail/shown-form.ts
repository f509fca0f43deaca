/** An approval's fields, whose computed defaults may hold credentials. */
import type { ApprovalForm, Values } from '../../core/approval.js';
import { SteptrailError } from '../../core/errors.js';
import { canonicalJson, truncate, mapValues, ownValue, type Json } from '../../core/json.js';
import { hideCredentials, hideCredentialsInText } from './hide-credentials.js';
import { HIDDEN, type KnownCredentials } from './known-credentials.js';

export function shownForm({ fields = {}, unfitDefaults = {} }: ApprovalForm, known?: KnownCredentials): ApprovalForm {
  return {
    fields: mapValues(fields, (schema) =>
      schema.default === undefined ? schema : { ...schema, default: hideCredentials(schema.default, known) as Json },
    ),
    unfitDefaults: mapValues(unfitDefaults, (why) => hideCredentialsInText(why, known)),
  };
}

export function shownValues(values: Values, known: KnownCredentials): Values {
  return mapValues(values, (value) => hideCredentials(value, known));
}

const hasMask = (value: unknown): boolean => JSON.stringify(value ?? null).includes(HIDDEN);

/** Restores a default that a form sent back with its credentials hidden, since a mask must never be used as data. */
export function withRealDefaults({ fields }: ApprovalForm, given: Values, known: KnownCredentials): Values {
  return mapValues(given, (value, name) => {
    const real = ownValue(fields, name)?.default;
    const shown = hideCredentials(real, known);
    if (!hasMask(value) || !hasMask(shown) || hasMask(real)) return value;
    if (canonicalJson(value) === canonicalJson(shown)) return real;
    throw new SteptrailError(
      'INVALID_INPUT',
      `Nothing was decided, since the value of "${truncate(name, 100)}" holds ${HIDDEN}, which only stands for a credential. Leave the field out to take its default, or give the whole value.`,
    );
  });
}
