import { condition } from '@temporalio/workflow';
import { Evaluator } from '../place.js';
import { openWait, pause, type Leaf } from './form.js';

export const wait: Leaf<'wait'> = async (visit, trail, role) => {
  const { node, place, open } = visit;
  const signal = new Evaluator(node, place).text(node.wait.signal);
  const { label } = await openWait(visit, trail, role, { for: 'signal', signal, until: open.deadline?.at }, { signal });
  const { signals } = place.run.state;
  const position = (): number => signals.findIndex(({ name }) => name === signal);
  // Several steps can wake for one signal. Only the first gets it.
  while (position() === -1) await pause(visit, () => condition(() => position() !== -1));
  const [received] = signals.splice(position(), 1);
  return trail.instant(label, undefined, () => received?.payload ?? null);
};
