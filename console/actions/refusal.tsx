import type { VNode } from 'preact';
import { messageOf } from '../../core/json.js';
import { isAnswerLost } from '../data/use-submit.js';
import { Note } from '../ui/note.js';
import { inPageWords } from '../ui/words.js';

/** Why a call changed nothing. A lost response is not a refusal, so the caller reports that itself. */
export function Refusal({ error }: { readonly error: unknown }): VNode | null {
  if (error === undefined || isAnswerLost(error)) return null;
  return <Note tone="bad">{inPageWords(messageOf(error))}</Note>;
}
