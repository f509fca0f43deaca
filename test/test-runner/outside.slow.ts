/** What `steptrail test` does outside its own process. */
import { readdirSync, readFileSync } from 'node:fs';
import { MODEL_ENV, startModelServer } from '../activities/model/model-server.js';
import { isAlive, markOf } from '../../platform/processes.js';
import { steptrail } from '../support/processes.js';
import { makeProject } from '../support/project.js';
import { startReceiver } from '../support/receiver.js';
import { until } from '../support/until.js';
import { failuresIn, runTests } from './support.js';

/** Linux only. */
const descendantsOf = (pid: number): number[] =>
  (readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').match(/\d+/g) ?? [])
    .map(Number)
    .flatMap((child) => [child, ...descendantsOf(child)]);

test('a `real` agent asks its model, and its tools still need stubs', async () => {
  const [models, shop] = [await startModelServer(), await startReceiver()];
  const find = { name: 'find', args: { id: '7' } };
  const conversation = models.script('Sort this.', ({ results }) =>
    results.length === 0 ? { calls: [find] } : { text: `It is ${results[0].text}.` },
  );
  const tool = { name: 'find', input: { id: { type: 'string' } }, uses: 'http', with: { url: `${shop.url}/orders` } };
  const found = { 'classify/find': { output: 'lost' } };
  const afterStubbedTurn = [{ toolCalls: [{ name: 'find', arguments: find.args }] }, 'real'];
  const answered = { output: 'It is lost.' };
  const { problems } = await runTests(
    {
      'steptrail.yaml': { models: models.models },
      'flows/sort.yaml': {
        name: 'sort',
        steps: [{ id: 'classify', agent: { prompt: 'Sort this.', tools: [tool] } }],
        output: '${{ steps.classify.output }}',
      },
      'tests/sort.yaml': {
        flow: 'sort',
        cases: [
          { name: 'two real turns', stubs: { classify: 'real', ...found }, expect: answered },
          { name: 'one real turn', stubs: { classify: afterStubbedTurn, ...found }, expect: answered },
          { name: 'no stub for the tool', stubs: { classify: 'real' } },
        ],
      },
    },
    MODEL_ENV,
  );
  expect(failuresIn(problems)).toEqual([
    ['no stub for the tool', [expect.stringContaining('classify/find has no stub')]],
  ]);
  expect(conversation.requests).toHaveLength(4);
  expect(shop.calls).toEqual([]);
}, 200_000);

test.each(['SIGINT', 'SIGKILL'] as const)(
  'no process outlives a test that gets %s',
  async (signal) => {
    const receiver = await startReceiver();
    const hang = `fetch('${receiver.url}/started'); setInterval(() => {}, 1000)`;
    const temporary = makeProject();
    const dir = makeProject({
      'steptrail.yaml': { commands: { allow: ['node'] } },
      'flows/hang.yaml': {
        name: 'hang',
        steps: [{ id: 'work', uses: 'command', with: { argv: ['node', '-e', hang] } }],
      },
      'tests/hang.yaml': { flow: 'hang', cases: [{ name: 'hangs', stubs: { work: 'real' } }] },
    });
    const running = steptrail(['test'], { cwd: dir, env: { TMPDIR: temporary } });
    await until(() => receiver.calls.length > 0 || running.child.exitCode !== null, 100_000);
    expect(receiver.calls.length > 0 || running.output).toBe(true);
    const children = descendantsOf(running.child.pid!).map(markOf);
    // Temporal, the supervisor and its program.
    expect(children.length).toBeGreaterThanOrEqual(3);

    const code = await running.kill(signal);
    await until(() => !children.some(isAlive));
    expect(readdirSync(dir)).not.toContain('.steptrail');
    if (signal === 'SIGKILL') return;
    expect([code, running.stderr]).toEqual([1, 'Stopped before every case had run.\n']);
    expect(readdirSync(temporary).filter((name) => name.startsWith('steptrail-test-'))).toEqual([]);
  },
  200_000,
);
