import type { Said } from './wire-formats.js';

/** A block as its start and its deltas. */
function partsOf({ text, thinking, signature, input, ...block }): [object, object[]] {
  if (block.type === 'text') return [{ ...block, text: '' }, [{ type: 'text_delta', text }]];
  if (block.type === 'tool_use')
    return [{ ...block, input: {} }, [{ type: 'input_json_delta', partial_json: JSON.stringify(input) }]];
  const deltas = [
    { type: 'thinking_delta', thinking },
    { type: 'signature_delta', signature },
  ];
  return [{ ...block, thinking: '' }, deltas];
}

/** A reply of the Messages API as server-sent events. The count of output comes only at the end. */
export function anthropicStream({ content, stop_reason, usage, ...message }, breaksOff: Said['breaksOff']): string {
  const { output_tokens, output_tokens_details, ...input } = usage;
  // The last event need not repeat the counts of input.
  const unrepeated = Object.keys(input).flatMap((name) => (name.endsWith('input_tokens') ? [[name, null]] : []));
  const events: any[] = [
    { type: 'message_start', message: { ...message, content: [], usage: { ...input, output_tokens: 1 } } },
    { type: 'ping' },
    ...content
      .map(partsOf)
      .flatMap(([start, deltas], index) => [
        { type: 'content_block_start', index, content_block: start },
        ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
        { type: 'content_block_stop', index },
      ]),
    {
      type: 'message_delta',
      delta: { stop_reason },
      usage: { ...Object.fromEntries(unrepeated), output_tokens, output_tokens_details },
    },
    { type: 'message_stop' },
  ];
  const end = events.findIndex(({ type }) => type === breaksOff?.before);
  const sent = breaksOff ? events.slice(0, end).concat(breaksOff.with ?? []) : events;
  return sent.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join('');
}
