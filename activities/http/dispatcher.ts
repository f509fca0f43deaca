import type { LookupFunction } from 'node:net';
import type { Dispatcher } from 'undici';
import { messageOf } from '../../core/json.js';
import type { AuthorityFile } from '../../project/network/authorities.js';
import { proxyDispatcher } from '../../project/network/dispatcher.js';
import type { Env } from '../../project/project.js';
import { ActionError } from '../action.js';

/** The dispatcher of an action's requests. A bad proxy or CA setting fails the step, since a retry would not fix it. */
export function dispatcherFor(env: Env, lookup?: LookupFunction, ca?: AuthorityFile): Dispatcher {
  try {
    return proxyDispatcher(env, lookup, ca);
  } catch (error) {
    throw new ActionError(`On the worker, ${messageOf(error)}`);
  }
}
