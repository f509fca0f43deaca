/** Temporal as it is run in production: four partitions, no eager activities, and ids no longer than a SQL store holds. */
import { freePort, launch } from './processes.js';

/** A server for one test file alone, with these dynamic settings too. Gives the environment that points at it. */
export async function startStockServer(settings: string[] = []) {
  const port = String(await freePort());
  const dynamic = ['limit.maxIDLength=255', ...settings].flatMap((setting) => ['--dynamic-config-value', setting]);
  const flags = ['server', 'start-dev', '--headless', '--ip', '127.0.0.1', '--port', port, ...dynamic];
  // Collecting garbage less often saves CPU, and changes nothing that Temporal does.
  await launch(process.env.STEPTRAIL_TEMPORAL_CLI!, flags, { env: { GOGC: '300' } }).waitFor(/Server:/);
  return { TEMPORAL_ADDRESS: `127.0.0.1:${port}`, TEMPORAL_NAMESPACE: 'default' };
}

/** As a file's first `beforeAll`, puts its stacks and namespaces on such a server. Each file has its own `process.env`. */
export async function useStockServer() {
  process.env.TEST_ADDRESS = (await startStockServer()).TEMPORAL_ADDRESS;
}
