import { defineWorkflow, step } from 'steptrail/workflow';
import { z } from 'zod';
import type upperCase from '../actions/upper-case.js';

export default defineWorkflow({
  description: 'Say something loudly.',
  input: z.object({ text: z.string().default('hello') }),
  async run({ text }) {
    const loud = await step<typeof upperCase>('shout', { uses: 'upper-case', with: { text } });
    return `${loud.text}!`;
  },
});
