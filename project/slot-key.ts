import { SteptrailError } from '../core/errors.js';
import { codeSlotKey } from '../workflows/slots/code-flow.js';
import { slotKeyOf } from '../workflows/slots/definition-key.js';
import { BadSlotKey } from '../workflows/slots/key.js';
import type { ProjectFlow } from './flows.js';
import type { Settings } from './settings.js';

/** Throws INVALID_INPUT when a run with this checked input would fail for want of its concurrency key. */
export function checkSlotKey(flow: ProjectFlow, input: unknown, { vars }: Settings): void {
  try {
    if (flow.kind === 'yaml') {
      if (flow.definition.concurrency) slotKeyOf(flow.definition, input, vars);
    } else if (flow.concurrency) {
      codeSlotKey(flow.name, flow.concurrency, (flow.input ? flow.input.parse(input ?? {}) : input) as never);
    }
  } catch (error) {
    if (!(error instanceof BadSlotKey)) throw error;
    throw new SteptrailError('INVALID_INPUT', `${error.message.replace(/\.?$/, '.')} No run was started.`, {
      cause: error,
    });
  }
}
