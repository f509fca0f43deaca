import { defineAction } from 'steptrail/action';
import { z } from 'zod';

export default defineAction({
  description: 'Puts a text in upper case.',
  input: z.object({ text: z.string() }),
  run: ({ text }) => ({ text: text.toUpperCase() }),
});
