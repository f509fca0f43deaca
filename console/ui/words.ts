import type { TokenUsage } from '../data/replies.js';

/** `STEP_FAILED` as `Step failed`. */
export function sentenceCase(code: string): string {
  const words = code.replaceAll('_', ' ').toLowerCase();
  return words.charAt(0).toUpperCase() + words.slice(1);
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}

export function tokensText(usage: TokenUsage): string | undefined {
  if (usage === null) return undefined;
  const tokens = usage.totalTokens === null ? 'Unknown' : usage.totalTokens.toLocaleString('en');
  if (typeof usage.costUsd !== 'number') return tokens;
  const digits = usage.costUsd < 1 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 2 };
  return `${tokens} · $${usage.costUsd.toLocaleString('en', digits)}`;
}

export const LATEST_FILE_LABEL = 'Use the file as it is now';

/** Advice names a tool's arguments. On a page, each is a control. */
const PAGE_WORDS = [
  [/\b(?:Add|Give) useLatestDefinition\b/g, `Tick “${LATEST_FILE_LABEL}”`],
  [/\b(?:add|give) fromStep\b/g, 'choose a step and retry from it'],
  [/\bA retry needs fromStep\b/g, 'To retry, choose the step to go back to'],
  [/\bOnly if a person agrees to that, add accept \[.*?\]\./g, 'You will be asked to accept that.'],
  [/ reapplySignals delivers its own signals again\./g, ''],
  [/\bThen add atMost to act\./g, ''],
  [/\bworkflow_batch is not offered/g, 'No batch is offered'],
  [/\bworkflow_execution_(repair|retry|stop) is not offered/g, 'No $1 is offered'],
  [/\bworkflow_approve is not offered/g, 'No decision is offered'],
  [/\bworkflow_health gives\b/g, 'The overview has'],
] as const;

export function inPageWords(advice: string): string {
  return PAGE_WORDS.reduce((text, [phrase, words]) => text.replace(phrase, words), advice);
}
