/**
 * Signing in to the console. The server stores nothing: the cookie holds the token, which is checked on each request.
 */
import type { Context } from 'hono';
import { asRecord, asText } from '../../core/loose.js';
import type { Session } from '../../core/session.js';
import { iso } from '../../core/time.js';
import { mayCall } from '../../mcp-adapter/catalog/call.js';
import { CATALOG } from '../../mcp-adapter/catalog/index.js';
import { serverNow } from '../../project/temporal/server-clock.js';
import { cookieToken, MAX_TOKEN_BYTES, ownOrigin, tokenCookie } from '../auth/cookie.js';
import { readJsonBody } from '../guards/body.js';
import { HttpRefusal } from '../refusal.js';
import { jsonReply, type CallerEnv, type RequestEnv, type Services } from '../route.js';

interface SessionHandlers {
  readonly signIn: (c: Context<RequestEnv>) => Promise<Response>;
  readonly signOut: (c: Context<RequestEnv>) => Response;
  readonly describe: (c: Context<CallerEnv>) => Promise<Response>;
}

export function sessionHandlers({ adapter, authenticator, namespace, settings }: Services): SessionHandlers {
  function assertFromConsole(c: Context<RequestEnv>): void {
    if (ownOrigin(c.env.incoming, settings) === undefined)
      throw new HttpRefusal(403, 'Only the console signs in. A program sends `Authorization: Bearer TOKEN`.');
  }

  return {
    async signIn(c) {
      assertFromConsole(c);
      const { incoming } = c.env;
      const token = asText(asRecord(await readJsonBody(incoming, settings.maxBodyBytes)).token)?.trim() ?? '';
      if (!/^\S+$/.test(token)) throw new HttpRefusal(400, 'That is not a token. Paste one token, with no other text.');
      if (token.length > MAX_TOKEN_BYTES)
        throw new HttpRefusal(
          413,
          `A cookie holds a token of at most ${MAX_TOKEN_BYTES} characters. Use a shorter one, or have a proxy send it.`,
        );
      await authenticator.authenticate(`Bearer ${token}`, c.var.baseUrl);
      return jsonReply(200, {}, { 'set-cookie': tokenCookie(incoming, token) });
    },

    signOut(c) {
      assertFromConsole(c);
      return jsonReply(200, {}, { 'set-cookie': tokenCookie(c.env.incoming) });
    },

    async describe({ env: { incoming }, var: { caller } }) {
      // Without Temporal the console must still open, to say so.
      const temporal = await adapter.temporal().catch(() => undefined);
      await temporal?.gateway.readClock();
      const token = cookieToken(incoming, settings);
      const session: Session = {
        name: caller.name,
        namespace,
        tools: CATALOG.filter((tool) => mayCall(caller, tool)).map(({ name }) => name),
        canSignOut: token !== undefined && incoming.headers.authorization === `Bearer ${token}`,
        now: iso(serverNow()),
      };
      return jsonReply(200, session);
    },
  };
}
