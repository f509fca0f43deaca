import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { watchGroup } from '../activities/command/program.js';
import { isAlive } from '../platform/processes.js';
import { Project, type Env } from '../project/project.js';
import type { Endpoint } from '../project/temporal/target.js';
import { startEmbedded, type Embedded } from '../worker/embedded.js';
import { choosePort } from '../worker/ports.js';
import { findTemporal } from '../worker/temporal-binary.js';

export type Stop = () => Promise<void>;

/** Holds a test's payloads. It has no environment, so no codec server, bucket or Temporal of a team is ever reached. */
class ScratchProject extends Project {
  override env(): Env {
    return {};
  }
}

export interface ThrowAwayTemporal {
  readonly scratch: Project;
  readonly server: Embedded;
  readonly endpoint: Endpoint;
}

/** Starts a Temporal that keeps nothing, and does not wait for it to answer. What must be stopped is added to `stops`. */
export async function startThrowAwayTemporal(
  project: Project,
  stops: Stop[],
  notify: (text: string) => void,
): Promise<ThrowAwayTemporal> {
  const binary = await findTemporal(project.env(), notify);
  const scratch = new ScratchProject(mkdtempSync(join(tmpdir(), 'steptrail-test-')));
  // Not one of `stops`, which a crash or a third Ctrl-C skips.
  process.once('exit', () => {
    rmSync(scratch.dir, { recursive: true, force: true });
  });
  scratch.makeStateDir();
  const namespace = 'default';
  const port = await choosePort({ flag: 'the port', asked: 0, usual: 0 }, notify);
  const server = startEmbedded(scratch, { binary, namespace, port });
  stops.push(() => server.stop());
  // The server has its own process group, so no later command would find and stop it.
  if (isAlive(server.process)) void server.ended.catch(watchGroup(server.process.pid));
  const connection = { address: server.address };
  return {
    scratch,
    server,
    endpoint: { connection, namespace, taskQueue: 'steptrail', uiUrl: null, consoleUrl: null, isEmbedded: true },
  };
}
