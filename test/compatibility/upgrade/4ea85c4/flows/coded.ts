import { condition, defineSignal, setHandler } from '@temporalio/workflow';
import { step } from 'steptrail/workflow';

export async function coded({ url, name }: { url: string; name: string }) {
  let isUpgraded = false;
  setHandler(defineSignal('upgraded'), () => void (isUpgraded = true));
  const post = (path: string, body: unknown): Promise<any> =>
    step(path, {
      uses: 'http',
      with: { method: 'POST', url: `${url}/${name}/${path}`, body },
      verify: [{ that: (output: any) => output.status === 200 }],
    });

  const first = await post('before', { n: 1 });
  await condition(() => isUpgraded);
  const second = await post('charge', { n: first.body.echo.n + 1 });
  return second.body.echo.n;
}
