/** The server that the console came from. The browser adds the cookie, so no token is held here. */
import { createClient } from 'steptrail/client';
import { post } from '#client/request';
import type { Session } from '../../core/session.js';
import { setClock } from '../ui/time.js';

const server = { url: new URL('..', document.baseURI).href };

export const client = createClient(server);

export async function readSession(): Promise<Session> {
  const session = (await post(server, 'session', {})) as Session;
  setClock(session.now);
  return session;
}

export async function signIn(token: string): Promise<void> {
  await post(server, 'sign-in', { token });
}

export async function signOut(): Promise<void> {
  await post(server, 'sign-out', {});
  // Nothing that was read must stay on the screen.
  location.reload();
}
