/** The model of a case's agents. It calls its tool once, and fails the step unless that gave a value. */
import type { Script } from '../../activities/model/model-server.js';
import { TOOL } from './definitions.js';
import { faultOf, type BeforeAnswer, type Case } from './receiver.js';

export function scriptOf(played: Case, beforeAnswer: BeforeAnswer): Script {
  return async ({ texts: [prompt], results: [result] }) => {
    const [at, input] = prompt.split('\n')[1].split(' ');
    if (!result) return { calls: [{ name: TOOL, args: { input } }] };
    const [, value] = /"v":"([^"]*)"/.exec(result.text) ?? [];
    if (value === undefined) return { status: 400, message: 'The tool failed.' };

    // The tool has had its effect, so a failure here leaves an unfinished agent with finished work.
    const fault = faultOf(played, at, 'turn');
    const entry = played.ledger.add({ at, role: 'turn', input, outcome: fault ? 'refused' : 'answered' });
    if (!fault) await beforeAnswer(entry);
    if (entry.outcome === 'answered') return { text: JSON.stringify({ body: { v: value } }) };
    return { status: fault === 'final' ? 400 : 503 };
  };
}
