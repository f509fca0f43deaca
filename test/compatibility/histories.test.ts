import { join } from 'node:path';
import { LEAF_FORMS } from '../../dist/workflows/language/definition/walk.js';
import { checkTails } from '../mcp-adapter/trail/tails.js';
import { launch, ROOT } from '../support/processes.js';
import { makeProject } from '../support/project.js';
import { historyFile, readStored, storedNames, treeFile, treeOf } from './histories/stored.js';

const names: string[] = storedNames();
const storedTree = (name: string) => JSON.parse(readStored(treeFile(name)));

describe('replay on the current worker', () => {
  let errors: Record<string, string | null>;
  let altered: string;

  beforeAll(async () => {
    const other = readStored(historyFile('resumed.1')).replace(
      '"activityType":{"name":"http"}',
      '"activityType":{"name":"command"}',
    );
    altered = join(makeProject({ 'altered.json': other }), 'altered.json');
    // Temporal's sandbox does not run inside jest's.
    const replay = launch(process.execPath, [
      `${ROOT}test/compatibility/histories/replay.js`,
      ...names.map(historyFile),
      altered,
    ]);
    if ((await replay.exited) !== 0) throw new Error(replay.output);
    errors = JSON.parse(replay.stdout.trim().split('\n').at(-1)!);
  });

  test.each(names)('%s replays', (name) => {
    expect(errors[historyFile(name)]).toBeNull();
  });

  test('a history that the code would not write does not replay', () => {
    expect(errors[altered]).toMatch(/nondeterminism/i);
  });
});

// A field may be added to a step. None may change or go.
test.each(names)('%s gives its stored tree', (name) => {
  expect(treeOf(name)).toMatchObject(storedTree(name));
});

test('the tail of a stored history shows the same open work as all of it', () => {
  // The check's time grows with the cube of a history's length.
  const short = names.map((name) => readStored(historyFile(name))).filter((json) => json.length < 100_000);
  expect(short.filter((json) => checkTails(json).accepted > 0).length).toBeGreaterThan(10);
});

test('the histories cover every form of step, every kind of substep and the ways in which a run ends', () => {
  const trees = names.map(storedTree);
  const steps = trees.flatMap((tree) => tree.steps);
  const forms = LEAF_FORMS.map((form) => (form === 'uses' ? 'http' : form));
  expect(steps.map(({ type }) => type)).toEqual(expect.arrayContaining(forms));
  expect(steps.map(({ path }) => path)).toEqual(
    expect.arrayContaining(['both/each[2]/image', 'count[1]/pass', 'group/recover', 'onFailure/alert', 'fetch[1]']),
  );
  expect(new Set(steps.flatMap(({ substeps }) => substeps.map(({ kind }) => kind)))).toEqual(
    new Set(['tool', 'verification', 'write', 'recovery']),
  );
  expect(new Set(trees.map(({ status }) => status))).toEqual(
    new Set(['COMPLETED', 'FAILED', 'CANCELED', 'TERMINATED', 'TIMED_OUT', 'CONTINUED_AS_NEW']),
  );
});
