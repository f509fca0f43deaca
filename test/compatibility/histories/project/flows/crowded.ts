import { defineSignal, setHandler, sleep } from '@temporalio/workflow';
import { step } from 'steptrail/workflow';

export async function crowded({ url, calls }: { url: string; calls: number }) {
  // Replay compares only the order of commands, so a timer marks which calls had been made by then.
  setHandler(defineSignal('mark'), () => void sleep('1h'));
  const call = () => step('call', { uses: 'http', with: { url } });
  await Promise.all(Array.from({ length: calls }, call));
}
