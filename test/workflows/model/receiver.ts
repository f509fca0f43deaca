/** The server that generated flows call. It fails calls as a case's history says, and keeps the case's ledger. */
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { onCleanup } from '../../support/cleanup.js';
import type { Flow } from './flow.js';
import type { History } from './history.js';
import type { Entry, Ledger, Role } from './ledger.js';
import { hashOf, randomFrom } from './random.js';

export interface Case {
  seed: number;
  /** The flow's. */
  name: string;
  flow: Flow;
  history: History;
  ledger: Ledger;
}

/** Comes after a call has had its effect. The answer waits for it, and is lost if it says so in the entry. */
export type BeforeAnswer = (entry: Entry) => Promise<void>;

/** It depends on how often this call has come, and not on the order in which branches get here. */
export function faultOf({ seed, flow, history, ledger }: Case, at: string, role: Role) {
  const { failRate, failsAtEnd } = history.rounds[ledger.round];
  const earlier = ledger.entries.filter((entry) => entry.at === at && entry.role === role);
  const random = randomFrom('fault', seed, ledger.round, at, role, earlier.length);
  const fails = (failsAtEnd && at === flow.steps.at(-1)!.id) || (role !== 'took' && random.chance(failRate));
  return fails ? random.weighted({ final: 2, passing: 2, lost: 1 }) : undefined;
}

function answerTo({ seed, history, ledger }: Case, at: string, input: string, key: string | undefined) {
  if (key === undefined) return hashOf(seed, at, input, history.rounds[ledger.round].world);
  const earlier = ledger.entries.filter((entry) => entry.at === at && entry.key && entry.answer);
  const known = history.honoursKeys ? ledger.entries.find((entry) => entry.key === key && entry.answer) : undefined;
  return known?.answer ?? hashOf(seed, at, earlier.length);
}

/** Whether to answer 401. The worker should then send the call again with a new token, and that counts as no attempt. */
function refusesToken(
  { seed, history, ledger }: Case,
  call: Pick<Entry, 'at' | 'role' | 'input' | 'key'>,
  mayExpire: boolean,
): boolean {
  const { at, role, key } = call;
  const last = ledger.entries.findLast((entry) => entry.at === at && entry.role === role);
  if (last?.hasExpired && last.round === ledger.round && last.key === key) {
    ledger.remove(last);
    return false;
  }
  const isTroubled = history.rounds[ledger.round].failRate > 0 && role !== 'took';
  const expires = mayExpire && isTroubled && randomFrom('expiry', seed, ledger.round, at, role).chance(0.4);
  if (expires) ledger.add({ ...call, outcome: 'refused', hasExpired: true });
  return expires;
}

const JSON_TYPE = { 'content-type': 'application/json' };

/** The API of the connection is under /api, and its token endpoint is /token. */
export async function startLedgerServer() {
  const cases = new Map<string, [Case, BeforeAnswer]>();
  /** By the header of each token that was issued: how many calls with it have been answered. */
  const answers = new Map<string | undefined, number>();

  function issueToken(response: ServerResponse) {
    const token = randomUUID();
    answers.set(`Bearer ${token}`, 0);
    return response.writeHead(200, JSON_TYPE).end(JSON.stringify({ access_token: token }));
  }

  async function receive(url: URL, { headers }: IncomingMessage, response: ServerResponse) {
    if (url.pathname === '/token') return issueToken(response);
    const [played, beforeAnswer] = cases.get(url.pathname.split('/').at(-1)!) ?? [];
    if (!played || !beforeAnswer) return response.writeHead(410).end();
    const { at, role, input } = Object.fromEntries(url.searchParams) as { at: string; role: Role; input: string };
    if (url.searchParams.get('role') === 'rival') {
      played.ledger.addRivalRun(input);
      return response.end();
    }
    const started = url.searchParams.get('started');
    const key = started ?? (headers['idempotency-key'] as string | undefined);
    if (url.pathname.startsWith('/api/')) {
      const token = headers.authorization;
      if (!answers.has(token)) played.ledger.unauthorized.push(at);
      // A worker does not replace a new token until it has seen that work.
      const hasWorked = answers.get(token)! > 1;
      if (refusesToken(played, { at, role, input, key }, hasWorked)) return response.writeHead(401).end();
      response.on('finish', () => answers.set(token, answers.get(token)! + 1));
    }
    // A flow that has been started cannot be refused.
    const fault = faultOf(played, at, role) && started ? 'lost' : faultOf(played, at, role);
    if (fault === 'final' || fault === 'passing') {
      played.ledger.add({ at, role, input, key, outcome: 'refused' });
      return response.writeHead(fault === 'final' ? 404 : 503).end();
    }
    const answer = answerTo(played, at, input, key);
    const entry = played.ledger.add({ at, role, input, key, answer, outcome: fault ?? 'answered' });
    await beforeAnswer(entry);
    if (entry.outcome === 'lost') return response.destroy();
    return response.writeHead(200, JSON_TYPE).end(JSON.stringify({ v: answer }));
  }

  const server = createServer((request, response) => {
    // A kept connection that the server closes just as it is used again would be a failure that no ledger has.
    response.shouldKeepAlive = false;
    void receive(new URL(request.url!, 'http://ledger'), request, response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onCleanup(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${(server.address() as { port: number }).port}`, cases };
}
