import type { Client, ToolName } from 'steptrail/client';
import { isList } from '../../core/json.js';
import { asRecord, asText, type Loose } from '../../core/loose.js';
import { inPageWords } from '../ui/words.js';
import { titleOf, type Action } from './labels.js';

/** Makes an offered call unchanged, plus any further arguments. */
export async function take(call: Client['call'], action: Action, more: Loose = {}): Promise<Loose> {
  return asRecord(await call(action.tool as ToolName, { ...action.arguments, ...more }));
}

/** The confirmation to show for a call that has changed something, from its reply. */
export function confirmationOf(action: Action, { effect, message, notices }: Loose): string[] {
  const details = [effect, message, ...(isList(notices) ? notices : [])].flatMap((line) => asText(line) ?? []);
  return [`Sent: ${titleOf(action)}.`, ...details.map(inPageWords)];
}
