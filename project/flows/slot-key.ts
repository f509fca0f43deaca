import type { DebounceSettings } from '../../core/debounce.js';
import { SteptrailError } from '../../core/errors.js';
import { codeDebounceSettings } from '../../workflows/debounce/code-flow.js';
import { debounceSettings } from '../../workflows/debounce/settings.js';
import { codeSlotKey } from '../../workflows/slots/code-flow.js';
import { keyOfDefinition } from '../../workflows/slots/definition-key.js';
import { BadSlotKey } from '../../workflows/slots/key.js';
import type { ProjectFlow } from './flow.js';
import type { Settings } from '../settings/index.js';

export interface StartLimits {
  readonly hasConcurrency: boolean;
  readonly debounce?: DebounceSettings;
}

function limitsOf(flow: ProjectFlow, input: unknown, { vars }: Settings): StartLimits {
  if (flow.kind === 'yaml') {
    const { definition } = flow;
    const { concurrency, debounce } = definition;
    if (concurrency) keyOfDefinition('concurrency', definition, input, vars);
    return {
      hasConcurrency: concurrency !== undefined,
      debounce: debounce && debounceSettings(debounce, keyOfDefinition('debounce', definition, input, vars)),
    };
  }
  const { name, concurrency, debounce } = flow;
  const parsed = (): never => (flow.input ? flow.input.parse(input ?? {}) : input) as never;
  if (concurrency) codeSlotKey(name, concurrency, parsed());
  return {
    hasConcurrency: concurrency !== undefined,
    debounce: debounce && codeDebounceSettings(name, debounce, parsed()),
  };
}

/**
 * Throws INVALID_INPUT when this checked input gives no valid concurrency or debounce key, so that the run would fail.
 */
export function checkSlotKey(flow: ProjectFlow, input: unknown, settings: Settings): StartLimits {
  try {
    return limitsOf(flow, input, settings);
  } catch (error) {
    if (!(error instanceof BadSlotKey)) throw error;
    throw new SteptrailError('INVALID_INPUT', `${error.message.replace(/\.?$/, '.')} No run was started.`, {
      cause: error,
    });
  }
}
