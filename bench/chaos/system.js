import { startTemporal, startWorker, until } from '../support/lab.js';
import { connectStdio } from '../support/mcp.js';

/** The errors that a caller may see while a process is down: Steptrail's own, and the MCP client's. */
const OUTAGE = /^UNAVAILABLE|Connection closed|Not connected|EPIPE/;

/** Temporal, two workers and the adapter. */
export async function startSystem(dir) {
  const temporal = await startTemporal();
  const newWorker = () => startWorker(dir, temporal.env);
  // One after the other, so that the second finds the first's bundle.
  const workers = [await newWorker(), await newWorker()];
  let mcp = await connectStdio(dir, temporal.env);

  const killWorkers = (slots) => ({
    kill: () => Promise.all(slots.map((slot) => workers[slot].kill())),
    revive: () => Promise.all(slots.map(async (slot) => (workers[slot] = await newWorker()))),
  });

  return {
    /** What can be killed. */
    targets: {
      'one worker': killWorkers([0]),
      'both workers': killWorkers([0, 1]),
      'the adapter': { kill: () => mcp.kill(), revive: async () => (mcp = await connectStdio(dir, temporal.env)) },
      Temporal: { kill: temporal.kill, revive: temporal.start },
    },

    /** Calls a tool as a careful client does: again after an outage, and never after another error. */
    async call(name, args) {
      const { reply, error } = await until(`an answer from ${name}`, () =>
        mcp.call(name, args).then(
          (reply) => ({ reply }),
          (error) => (OUTAGE.test(error.message) ? Promise.reject(error) : { error }),
        ),
      );
      if (error) throw error;
      return reply;
    },
  };
}
