import { approval } from 'steptrail/workflow';
import { z } from 'zod';

export async function asking() {
  const fields = { percent: z.int().max(100), region: z.enum(['eu', 'us']).default('eu') };
  return (await approval('gate', { fields })).values;
}
