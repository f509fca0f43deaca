import { sleep } from '@temporalio/workflow';
import { step } from 'steptrail/workflow';

export async function misspelled({ url }: { url: string }) {
  const options = { uses: 'http', with: { url: `${url}/ok` }, retries: 3 };
  const outcome = await step('call', options).then(
    () => 'called',
    () => 'refused',
  );
  await sleep(1);
  return outcome;
}
