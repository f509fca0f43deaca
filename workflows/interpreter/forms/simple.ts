import { StepFailure } from '../../recorder/failure.js';
import { durationMs } from '../../recorder/retry.js';
import { actionPart } from '../parts.js';
import { Evaluator } from '../place.js';
import { openWait, pause, type Leaf } from './form.js';

export const uses: Leaf<'uses'> = (visit, trail, role) =>
  actionPart(visit, visit.node, 'call').run(trail, role, undefined);

export const set: Leaf<'set'> = ({ node, place }, trail, role) =>
  trail.instant(role, undefined, () => new Evaluator(node, place).value(node.set));

export const fail: Leaf<'fail'> = ({ node, place }, trail, role) =>
  trail.instant(role, undefined, () => {
    throw new StepFailure('FAILED', new Evaluator(node, place).text(node.fail), { retryable: true });
  });

export const sleep: Leaf<'sleep'> = async (visit, trail, role) => {
  const duration = new Evaluator(visit.node, visit.place).value(visit.node.sleep);
  const wakeAt = Date.now() + durationMs(duration);
  const { label, until = wakeAt } = await openWait(visit, trail, role, { for: 'sleep', until: wakeAt }, { duration });
  await pause(visit, () => trail.timer(label, until));
  return null;
};
