import { getExternalWorkflowHandle, sleep } from '@temporalio/workflow';

export async function halfNamed() {
  try {
    await getExternalWorkflowHandle('Thanks \ud83d'.padStart(50)).signal('go');
  } catch {
    await sleep(1);
  }
}
