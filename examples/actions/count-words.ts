import { defineAction } from 'steptrail/action';
import { z } from 'zod';

export default defineAction({
  description: 'Counts how often each word occurs in a text.',
  input: z.object({ text: z.string() }),
  run({ text }) {
    const counts = new Map<string, number>();
    for (const word of text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []) counts.set(word, (counts.get(word) ?? 0) + 1);
    return [...counts].map(([word, count]) => ({ word, count }));
  },
});
