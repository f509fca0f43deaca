import { condition } from '@temporalio/workflow';
import { Evaluator } from '../environment.js';
import { openWait, pause, type Leaf } from './form.js';

export const wait: Leaf<'wait'> = async (active, trail, role) => {
  const { node, env, open } = active;
  const signal = new Evaluator(node, env).exactText(node.wait.signal, "The signal's name");
  const { label } = await openWait(
    active,
    trail,
    role,
    { for: 'signal', signal, until: open.deadline?.at },
    { signal },
  );
  const { signals } = env.run.state;
  const position = (): number => signals.findIndex(({ name }) => name === signal);
  // Several steps can wake for one signal. Only the first gets it.
  while (position() === -1) await pause(active, () => condition(() => position() !== -1));
  const [received] = signals.splice(position(), 1);
  return trail.instant(label, undefined, () => received?.payload ?? null);
};
