import { patched } from '@temporalio/workflow';
import type { JsonObject } from '../../core/json.js';
import { maskedValueMessage, secretMaskedIn, withPlainMasks } from '../../core/masks.js';
import { PATCHES } from '../../core/patches.js';
import { StepFailure } from './failure.js';
import type { SubstepSpec } from './lifecycle.js';

function rejection(message: string): StepFailure {
  return new StepFailure('VERIFICATION', message, { retryable: true });
}

/** Why a value does not match a JSON Schema. The validator is evaluated only in the runs that need it. */
export async function whySchemaRejects(schema: JsonObject, value: unknown, root: string): Promise<string | undefined> {
  const { schemaMismatch } = await import(/* webpackMode: "eager" */ '../language/json-schema.js');
  const reason = schemaMismatch(schema, value, root, () => patched(PATCHES.exactSchemas));
  const secretName = reason === undefined ? undefined : secretMaskedIn(value);
  if (reason === undefined || secretName === undefined) return reason;
  return `${withPlainMasks(reason)}. ${maskedValueMessage('It', secretName).slice(0, -1)}`;
}

/** A check made in workflow code. `reject` returns the reason why an output is rejected, if it is. */
export function inlineCheck(
  name: string,
  shown: unknown,
  reject: (output: unknown) => string | undefined | Promise<string | undefined>,
): SubstepSpec {
  return {
    name,
    run: (trail, role, output) =>
      trail.instant(role, shown, async () => {
        while (trail.journal.isTaskBudgetSpent) await trail.journal.nextTask();
        const reason = await reject(output);
        if (reason !== undefined) throw rejection(reason);
        return true;
      }),
  };
}

export function schemaCheck(schema: JsonObject, message: (output: unknown) => string | undefined): SubstepSpec {
  return inlineCheck('schema', { schema }, async (output) => {
    const reason = await whySchemaRejects(schema, output, 'output');
    return reason && `${message(output) ?? 'The output does not fit its schema:'} ${reason}`;
  });
}

/** A check made by an action. It passes unless the action fails or returns false. */
export function actionCheck(call: SubstepSpec, message: (output: unknown) => string | undefined): SubstepSpec {
  return {
    name: call.name,
    async run(trail, { last, ...role }, output) {
      let verdict: unknown;
      try {
        verdict = await call.run(trail, role, output);
      } catch (error) {
        if (!(error instanceof StepFailure)) throw error;
        throw rejection([message(output), error.message].filter(Boolean).join(' ')).markRecorded();
      }
      if (verdict === false) throw rejection(message(output) ?? `${call.name} rejected the output.`);
      if (last && !trail.isNested) await trail.end({ status: 'COMPLETED' });
    },
  };
}
