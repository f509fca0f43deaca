/** `steptrail/workflow`: what a file in `flows/` may import. */
export { defineWorkflow } from './define-workflow.js';
export { step } from './step.js';
