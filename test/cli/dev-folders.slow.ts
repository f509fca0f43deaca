/** What `dev` does when its project is copied, linked or moved, or its state is deleted or has no room. */
import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, existsSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isAlive } from '../../platform/processes.js';
import { onCleanup } from '../support/cleanup.js';
import { startDev, stateOf } from '../support/dev.js';
import { connectHttp, connectStdio } from '../support/mcp.js';
import { cli, freePort, steptrail } from '../support/processes.js';
import { makeProject, writeFiles } from '../support/project.js';
import { until } from '../support/until.js';

const FILES = {
  'flows/quick.yaml': { name: 'quick', steps: [{ id: 'a', set: 1 }], output: 'done' },
  'flows/waits.yaml': { name: 'waits', steps: [{ id: 'a', wait: { signal: 'go' } }] },
};
const NO_TEMPORAL = { code: 1, stderr: expect.stringContaining('No Temporal is running') };
const stop = (dir: string) => cli(['dev', '--stop', '--dir', dir]);
const list = (dir: string) => cli(['list', '--dir', dir]);

test("a copy neither uses nor stops the original's dev, a link does both, and a move keeps the runs", async () => {
  const dir = makeProject(FILES);
  const [copy, link, moved] = ['copy', 'link', 'moved'].map((name) => `${dir}-${name}`);
  const original = await startDev(dir);
  const mcp = await connectHttp(original.state.ready.mcpUrl);

  cpSync(dir, copy, { recursive: true });
  onCleanup(() => stop(copy));
  expect(await list(copy)).toMatchObject(NO_TEMPORAL);
  expect((await stop(copy)).stdout).toContain('not running');
  const { code, stdout } = await cli(['run', 'quick', '--id', 'in-copy', '--dir', copy]);
  expect([code, stdout]).toEqual([0, expect.stringContaining(stateOf(copy).ready.uiUrl)]);
  expect(await mcp.refusal('workflow_status', { executionId: 'in-copy' })).toMatch(/^NOT_FOUND/);
  expect((await stop(copy)).stdout).toContain('Stopped');

  const sharing = makeProject(FILES);
  symlinkSync(join(dir, '.steptrail'), join(sharing, '.steptrail'));
  expect(await list(sharing)).toMatchObject(NO_TEMPORAL);
  expect((await stop(sharing)).stdout).toContain('not running');
  expect((await cli(['dev', '--dir', sharing])).stderr).toContain(`shares its .steptrail/ with ${dir}`);

  symlinkSync(dir, link);
  const executionId = await mcp.start('waits');
  expect((await cli(['show', executionId, '--dir', link])).stdout).toContain(executionId);
  expect((await cli(['dev', '--dir', link])).stderr).toContain('already running for this project');

  renameSync(dir, moved);
  const next = await startDev(moved);
  expect([await original.exited, original.stderr]).toEqual([1, expect.stringContaining('was deleted or moved')]);
  expect([isAlive(original.state.temporal), existsSync(dir)]).toEqual([false, false]);
  expect(await (await connectHttp(next.state.ready.mcpUrl)).status(executionId)).toBe('RUNNING');

  rmSync(link);
  symlinkSync(moved, link);
  expect((await stop(link)).stdout).toContain('Stopped');
}, 240_000);

test.each(['.steptrail', '.steptrail/temporal.db'])('when %s is deleted, dev takes no run, and ends', async (path) => {
  const dir = makeProject(FILES);
  const dev = await startDev(dir);
  const mcp = await connectHttp(dev.state.ready.mcpUrl);
  rmSync(join(dir, path), { recursive: true });
  await expect(mcp.start('quick')).rejects.toThrow();
  expect([await dev.exited, dev.stderr]).toEqual([
    1,
    expect.stringMatching(/UNAVAILABLE: .*\.steptrail.* was deleted/),
  ]);
  expect(isAlive(dev.state.temporal)).toBe(false);
});

test("once dev is killed, neither its commands nor its worker follow the port to another project's", async () => {
  const [dir, port] = [makeProject(FILES), await freePort()];
  const dev = await startDev(dir, port);
  const worker = steptrail(['worker', '--dir', dir]);
  await worker.waitFor(/Worker ready/);
  await dev.kill();
  process.kill(dev.state.temporal.pid, 'SIGKILL');
  await worker.waitFor(/Stopping/);

  const other = await startDev(makeProject(FILES), port);
  expect(await list(dir)).toMatchObject(NO_TEMPORAL);
  expect([await worker.exited, worker.stderr]).toEqual([
    1,
    expect.stringContaining('that this worker served has stopped'),
  ]);
  await other.kill('SIGTERM');
}, 240_000);

const disk = makeProject();
// Only root on Linux may mount one.
const hasDisk = spawnSync('mount', ['-t', 'tmpfs', '-o', 'size=24m', 'tmpfs', disk]).status === 0;
if (hasDisk) onCleanup(() => execFileSync('umount', ['--lazy', disk]));

(hasDisk ? test : test.skip)(
  'a full disk is named, at the start and later, and dev goes on once it has room',
  async () => {
    const FULL = /The disk that holds .* is full/;
    const filler = join(disk, 'filler');
    const fill = () => expect(() => writeFileSync(filler, Buffer.alloc(30_000_000))).toThrow(/ENOSPC/);
    writeFiles(disk, FILES);
    fill();
    for (const args of [['dev'], ['run', 'quick']]) expect((await cli([...args, '--dir', disk])).stderr).toMatch(FULL);

    rmSync(filler);
    const dev = await startDev(disk);
    const mcp = await connectStdio(disk);
    fill();
    await dev.waitFor(FULL);
    expect(await dev.readiness()).toBe(503);
    // The database may have room left in its own files for the first few.
    const refusal = await until(() => mcp.refusal('workflow_execute', { workflowIdentifier: 'quick' }));
    expect(refusal).toMatch(FULL);

    rmSync(filler);
    expect(await dev.readiness()).toBe(200);
    expect((await until(() => mcp.run('quick'))).result).toBe('done');
    await dev.kill('SIGTERM');
  },
  240_000,
);
