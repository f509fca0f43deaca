import { mkdtempSync, realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Project } from '../../dist/project/project.js';
import { startEmbedded } from '../../dist/worker/embedded.js';
import { choosePort } from '../../dist/worker/ports.js';
import { findTemporal } from '../../dist/worker/temporal-binary.js';

/** Starts the one real Temporal that test files share. Each works in a namespace of its own. */
export default async function setup() {
  for (const name of Object.keys(process.env)) {
    if (/^(AWS_|TEMPORAL_|STEPTRAIL_(?!TEMPORAL_CLI|CACHE_DIR))/.test(name)) delete process.env[name];
  }
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'steptrail-test-')));
  const project = new Project(scratch);
  project.makeStateDir();
  const binary = await findTemporal(process.env, console.log);
  const [port, uiPort] = [await choosePort({ asked: 0 }), await choosePort({ asked: 0 })];
  const server = startEmbedded(project, { binary, namespace: 'default', port, uiPort });
  globalThis.shared = { server, scratch };
  await server.ready();
  Object.assign(process.env, {
    STEPTRAIL_TEMPORAL_CLI: binary,
    // A developer's own Temporal profile must not be found.
    TEMPORAL_CONFIG_FILE: join(scratch, 'no-profiles.toml'),
    // Nor their AWS profile, nor the role of the machine that runs the tests.
    AWS_CONFIG_FILE: join(scratch, 'no-aws-config'),
    AWS_SHARED_CREDENTIALS_FILE: join(scratch, 'no-aws-credentials'),
    AWS_EC2_METADATA_DISABLED: 'true',
    TEST_ADDRESS: server.address,
    TEST_UI_URL: server.uiUrl,
    TEST_SCRATCH: scratch,
  });
}
