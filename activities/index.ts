/** `steptrail/action`: what a file in `actions/` may import. */
export { ActionError, defineAction, type ActionContext } from './action.js';
