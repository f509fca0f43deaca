import { ownValue } from '../../core/json.js';
import { findTool } from '../../mcp-adapter/catalog/index.js';

/** A tool's text names tools and arguments, and a person needs the commands and their flags. */
export function inCommandWords(text: string, flags: Readonly<Record<string, string>> = {}): string {
  const withAccept = text.replace(
    /\baccept \[([\w",]+)\]/g,
    (_, codes: string) => `--accept ${codes.replaceAll('"', '')}`,
  );
  return withAccept.replace(/\w+/g, (word) => {
    const command = findTool(word)?.command;
    return command ? `\`steptrail ${command.name}\`` : (ownValue(flags, word) ?? word);
  });
}
