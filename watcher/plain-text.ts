/** Keeps a run's text from mentioning a channel or adding a link, in a chat that reads Slack's markup, Markdown or HTML. */
import { truncateLine } from '../core/text.js';

const ZERO_WIDTH_SPACE = '\u200b';
const LOOKALIKES: Readonly<Record<string, string>> = { '<': '‹', '>': '›', '`': "'" };
/** What starts a mention or a link in a chat: for a link, a scheme, a domain's dot, or `[text](target)`. */
const MARKUP = /[@#&](?=\S)|:(?=\/\/)|[.。](?=\p{L})|\](?=[([:])/gu;

/** Puts the text on one line, and breaks its markup with zero-width spaces, so it reads nearly the same. */
export function plainText(text: string, bytes: number): string {
  return truncateLine(
    text
      .toWellFormed()
      .replace(/\p{Cc}/gu, ' ')
      .replace(/\p{Cf}/gu, ''),
    bytes,
  )
    .replace(/[<>`]/g, (character) => LOOKALIKES[character] ?? '')
    .replace(MARKUP, `$&${ZERO_WIDTH_SPACE}`);
}

/** A word of a command. It must stay exact when it is pasted, so it is made harmless by the shell's own escapes. */
export function plainShellWord(word: string): string {
  if (/^[\w/=+-]+$/.test(word)) return word;
  const escaped = word.replace(/[^\p{L}\p{N} _/=+-]/gu, (character) =>
    Buffer.from(character).toString('hex').replace(/../g, '\\x$&'),
  );
  return `$'${escaped}'`;
}
