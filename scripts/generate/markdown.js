/** An enum with more values than this is too long for a table's cell. */
export const MAX_LISTED_VALUES = 12;

export const code = (text) => `\`${text}\``;

export const number = (value) => value.toLocaleString('en-US');

export function table(headings, rows) {
  const line = (cells) => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
  return [headings, headings.map(() => '---'), ...rows].map(line).join('\n');
}
