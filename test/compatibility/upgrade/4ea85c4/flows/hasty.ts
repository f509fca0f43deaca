import { step } from 'steptrail/workflow';

export async function hasty(url: string) {
  const request = { method: 'POST', url: `${url}/hasty/slow` };
  await step('charge', { uses: 'http', with: request, timeout: '2s', retry: { attempts: 2 } });
}
