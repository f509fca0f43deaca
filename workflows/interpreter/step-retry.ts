import { retryPolicy, type RetryPolicy } from '../recorder/retry.js';
import { Evaluator, type ActiveNode } from './environment.js';

/** The policy that a step's `retry` gives, with its `if` evaluated in the step's environment. */
export function retryPolicyOf({ node, env }: ActiveNode, defaultAttempts: number): RetryPolicy {
  const { if: condition, ...timing } = node.retry ?? {};
  if (condition === undefined) return retryPolicy(timing, defaultAttempts);
  return retryPolicy(
    { ...timing, if: (error) => new Evaluator(node, env, { error }).holds(condition) },
    defaultAttempts,
  );
}
