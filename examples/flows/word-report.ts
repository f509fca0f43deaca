import { defineWorkflow, step } from 'steptrail/workflow';
import { z } from 'zod';
import type countWords from '../actions/count-words.js';

export default defineWorkflow({
  description: 'Find the commonest words of several texts, and store them.',
  input: z.object({
    texts: z.array(z.string()).min(1).default(['The tide comes in.', 'The tide goes out, and the sand dries.']),
    top: z.int().min(1).default(2),
  }),
  async run({ texts, top }) {
    const counted = await Promise.all(
      texts.map((text) =>
        step<typeof countWords>('count', {
          name: 'Count the words',
          uses: 'count-words',
          with: { text },
          retry: { attempts: 1 },
          verify: [{ that: (words) => words.length > 0, message: 'The text has no word.' }],
        }),
      ),
    );
    const totals = new Map<string, number>();
    for (const { word, count } of counted.flat()) totals.set(word, (totals.get(word) ?? 0) + count);
    const report = Object.fromEntries([...totals].sort(([, a], [, b]) => b - a).slice(0, top));
    await step('store', {
      name: 'Store the report',
      uses: 'file.write',
      with: { path: 'words.json', content: report },
    });
    return report;
  },
});
