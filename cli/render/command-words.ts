import { ownValue } from '../../core/json.js';
import { findTool } from '../../mcp-adapter/catalog/index.js';
import { shellWord } from '../output.js';

/** A refusal or an offer may end with an argument to add, and a person must be able to paste it. */
export function withFlagsToAdd(text: string): string {
  return text
    .replace(/\baccept \[([\w",]+)\]/g, (_, codes: string) => `--accept ${codes.replaceAll('"', '')}`)
    .replace(/\b(repeat|keep) \["([^"]+)"\]/g, (_, choice: string, path: string) => `--${choice} ${shellWord(path)}`)
    .replace(/\bgive questionId\b/, 'give --question-id')
    .replace(', then add their decision as `approved`', '. This approves, unless you add --reject')
    .replace(/(?<=--reject), and(?:, if they approve,)? (.*)`values`/, '. Add $1--values');
}

/** A tool's text names tools and arguments, and a person needs the commands and their flags. */
export function inCommandWords(text: string, flags: Readonly<Record<string, string>> = {}): string {
  return withFlagsToAdd(text).replace(/(?<!--)\b\w+/g, (word) => {
    const command = findTool(word)?.command;
    return command ? `\`steptrail ${command.name}\`` : (ownValue(flags, word) ?? word);
  });
}
