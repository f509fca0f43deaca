/** What all cases share: a worker, the receiver, a model's stand-in, and two MCP clients, of which one can lose Temporal's answers. */
import { renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { countingProxy } from '../../../bench/support/grpc-proxy.js';
import { MODEL_ENV, startModelServer } from '../../activities/model/model-server.js';
import { onCleanup } from '../../support/cleanup.js';
import { connectStdio } from '../../support/mcp.js';
import { QUICK_HEARTBEATS, startStack } from '../../support/stack.js';
import { definitionsOf } from './definitions.js';
import type { Flow } from './flow.js';
import { startLedgerServer } from './receiver.js';

/** About two steps fit in a run. */
const FEW_EVENTS = 16;

export async function startStage() {
  const receiver = await startLedgerServer();
  const model = await startModelServer();
  const auth = { type: 'oauth2', tokenUrl: `${receiver.url}/token`, clientId: 'model', clientSecret: 'made-up-secret' };
  const settings = {
    worker: { ...QUICK_HEARTBEATS, heartbeatTimeout: '60s' },
    vars: { LEDGER: receiver.url },
    connections: { ledger: { baseUrl: `${receiver.url}/api`, auth } },
    models: { default: model.models.default },
  };
  const stack = await startStack({ settings, env: MODEL_ENV });
  const proxy = await countingProxy(stack.env.TEMPORAL_ADDRESS);
  onCleanup(proxy.close);
  const distant = await connectStdio(stack.dir, { ...stack.env, TEMPORAL_ADDRESS: proxy.address });
  let turn: Promise<unknown> = Promise.resolve();

  return {
    mcp: stack.mcp,
    cases: receiver.cases,
    model,

    /** A client that will not get Temporal's next answer to this gRPC method. */
    losing(method: string) {
      proxy.loseNextAnswer(method);
      return distant;
    },

    /** Cases take turns to have their files in the project, since each change has all its flows read again. */
    withFiles<T>(name: string, flow: Flow, work: () => Promise<T>): Promise<T> {
      const done = turn.then(async () => {
        // The worker must never read half a file.
        stack.write({ next: { ...settings, history: flow.continuesAsNew ? { maxEvents: FEW_EVENTS } : {} } });
        renameSync(join(stack.dir, 'next'), join(stack.dir, 'steptrail.yaml'));
        const names = Object.entries(definitionsOf(name, flow)).map(([each, keys]) => stack.flow(each, keys));
        try {
          return await work();
        } finally {
          for (const each of names) rmSync(join(stack.dir, 'flows', `${each}.yaml`));
        }
      });
      turn = done.catch(() => undefined);
      return done;
    },
  };
}

export type Stage = Awaited<ReturnType<typeof startStage>>;
