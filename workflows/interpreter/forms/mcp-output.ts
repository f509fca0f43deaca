/** What a model reads of an MCP tool's result. A message is text, so a part that is not text is named. */
import { isRecord } from '../../../core/json.js';
import { asRecord, asRecords, asText, type Loose } from '../../../core/loose.js';
import { followsCurrentRules } from '../../current-rules.js';

function note(...facts: unknown[]): string {
  return `[${facts.filter(asText).join(' · ')}]`;
}

function textOfPart(part: Loose): string {
  if (typeof part.text === 'string') return part.text;
  if (part.type === 'resource_link') return note('Link', part.uri, part.name, part.mimeType, part.description);
  if (part.type !== 'resource') return note(`Not shown: ${String(part.type)}`, part.mimeType);
  const { uri, mimeType, text } = asRecord(part.resource);
  if (typeof text === 'string') return `${note('Resource', uri, mimeType)}\n${text}`;
  return note('Not shown: binary resource', uri, mimeType);
}

export function mcpOutput(result: unknown): unknown {
  if (!isRecord(result)) return result;
  const { content, structuredContent } = result;
  const parts = asRecords(content);
  const texts = parts.filter(({ text }) => typeof text === 'string');
  // The size of a turn's input decides where a workflow task ends, so an older run must replay with the text alone.
  const shown = (followsCurrentRules() ? parts : texts).map(textOfPart);
  if (shown.length === 0) return structuredContent ?? content;
  const structured = texts.length === 0 && structuredContent !== undefined ? [JSON.stringify(structuredContent)] : [];
  return [...structured, ...shown].join('\n');
}
