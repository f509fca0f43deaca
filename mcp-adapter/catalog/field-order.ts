/** The order of a reply's fields. Some clients show a model only the structured reply, and cut a long one at its end. */
import { isList } from '../../core/json.js';

/** The fields in which the tools say what is wrong, and what they leave out. */
const FIRST = ['summary', 'error', 'failures', 'problems', 'invalid', 'hazards', 'diagnosis', 'notices'];

/** Lists come last, so that truncation keeps the totals and the offset of the next page. */
function rankOf([name, value]: [string, unknown]): number {
  return FIRST.includes(name) ? FIRST.indexOf(name) : FIRST.length + Number(isList(value));
}

export function mostImportantFirst<Reply extends object>(reply: Reply): Reply {
  return Object.fromEntries(Object.entries(reply).sort((a, b) => rankOf(a) - rankOf(b))) as Reply;
}
