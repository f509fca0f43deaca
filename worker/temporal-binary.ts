import { execFile } from 'node:child_process';
import { accessSync, constants, statSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, rename, rm } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { SteptrailError } from '../core/errors.js';
import { truncate, messageOf } from '../core/json.js';
import { cacheDir } from '../project/package.js';
import type { Env } from '../project/project.js';

const SUFFIX = process.platform === 'win32' ? '.exe' : '';
const INSTALL_TIMEOUT_MS = 10 * 60_000;

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

function onPath(name: string, env: Env): string | undefined {
  return (env.PATH ?? '')
    .split(delimiter)
    .filter(Boolean)
    .map((folder) => join(folder, name + SUFFIX))
    .find(isProgram);
}

/** Each source puts the binary somewhere in a scratch folder, and returns its path. */
type Source = readonly [name: string, install: (scratch: string) => Promise<string | undefined>];

function condaSource(manager: string): Source {
  return [
    'conda-forge',
    async (scratch) => {
      const prefix = join(scratch, 'env');
      await promisify(execFile)(
        manager,
        [
          'create',
          '--yes',
          '--quiet',
          '--prefix',
          prefix,
          '--override-channels',
          '--channel',
          'conda-forge',
          'temporalio-cli',
        ],
        { timeout: INSTALL_TIMEOUT_MS },
      );
      return ['bin', 'Library/bin'].map((folder) => join(prefix, folder, `temporal${SUFFIX}`)).find(isProgram);
    },
  ];
}

const sdkSource: Source = [
  "Temporal's download site",
  async (scratch) => {
    // The SDK downloads only as a part of starting a server.
    const { TestWorkflowEnvironment } = await import('@temporalio/testing');
    const server = await TestWorkflowEnvironment.createLocal({
      server: { executable: { type: 'cached-download', downloadDir: scratch } },
    });
    await server.teardown();
    return (await readdir(scratch)).map((name) => join(scratch, name)).find(isProgram);
  },
];

/** The `temporal` binary: STEPTRAIL_TEMPORAL_CLI, then PATH, then our cache, then conda-forge, then the SDK's download. */
export async function findTemporal(env: Env, tell: (message: string) => void): Promise<string> {
  const chosen = env.STEPTRAIL_TEMPORAL_CLI;
  if (chosen !== undefined && !isProgram(chosen))
    throw new SteptrailError(
      'INVALID_INPUT',
      `STEPTRAIL_TEMPORAL_CLI names ${chosen}, which is not a program. Correct it, or unset it.`,
    );
  const cached = join(cacheDir(), `temporal${SUFFIX}`);
  const found = chosen ?? onPath('temporal', env) ?? (isProgram(cached) ? cached : undefined);
  if (found !== undefined) return found;

  const manager = ['micromamba', 'mamba', 'conda'].map((name) => onPath(name, env)).find(Boolean);
  const failures: string[] = [];
  await mkdir(cacheDir(), { recursive: true });
  for (const [name, install] of [...(manager === undefined ? [] : [condaSource(manager)]), sdkSource]) {
    tell(`Installing Temporal from ${name} into ${cacheDir()} …`);
    const scratch = await mkdtemp(join(cacheDir(), 'install-'));
    try {
      const binary = await install(scratch);
      if (binary === undefined) throw new Error('it gave no binary');
      // The binary is static, and a rename lets two installs race safely.
      await rename(binary, cached);
      return cached;
    } catch (error) {
      failures.push(`  ${name}: ${truncate(messageOf(error).replace(/\s+/g, ' '), 300)}`);
    } finally {
      await rm(scratch, { recursive: true, force: true });
    }
  }
  throw new SteptrailError(
    'UNAVAILABLE',
    `Temporal is not installed, and installing it failed:\n${failures.join('\n')}\nInstall its CLI (\`brew install temporal\`, or see https://docs.temporal.io/cli), then put it on PATH or name it in STEPTRAIL_TEMPORAL_CLI.`,
  );
}
