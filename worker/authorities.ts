import { globalAgent } from 'node:https';
import { Agent, setGlobalDispatcher } from 'undici';
import { secureContextFor } from '../project/network/authorities.js';
import type { Env } from '../project/project.js';

/** Applies a NODE_EXTRA_CA_CERTS from .env to the `fetch` and `node:https` of a project's own actions too. */
export function trustExtraAuthorities(env: Env): void {
  const secureContext = secureContextFor(env);
  if (!secureContext) return;
  globalAgent.options.secureContext = secureContext;
  setGlobalDispatcher(new Agent({ connect: { secureContext } }));
}
