/** Hints for habits that people bring from GitHub Actions. */
import type { ValuePath } from '../../../core/action-call.js';
import { ownValue } from '../../../core/json.js';

const KEY_HINTS: Readonly<Record<string, string>> = {
  outputs: 'Write `output`. A step has one output, which others read as steps.ID.output.',
  needs: 'Steps run in the order written, so leave it out. To run some side by side, put them under `parallel`.',
  run: 'There is no shell. Write `uses: command` with `with: { argv: [program, argument] }`, and list the program under commands.allow.',
  jobs: 'Write `steps` at the top. To run some side by side, put them under `parallel`.',
  'runs-on': 'Leave it out. Steps run on your workers.',
  env: 'Put plain values under `vars` in steptrail.yaml, and secrets in .env as STEPTRAIL_SECRET_NAME.',
  strategy: 'Write `forEach` with a list.',
  group: 'Under `concurrency`, write `key`, and `limit: 1`.',
  'cancel-in-progress': 'Under `concurrency`, write `onFull: replace`.',
  'continue-on-error': 'Write `continueOnError`.',
  'timeout-minutes': 'Write `timeout`, as in `timeout: 10m`.',
};

export function keyHint(key: string, at: ValuePath): string | undefined {
  if (key === 'id' && (at.at(-1) === 'recover' || at.at(-1) === 'undo'))
    return `A \`${String(at.at(-1))}\` has no id. Leave it out.`;
  return ownValue(KEY_HINTS, key);
}

export const FUNCTION_HINTS: Readonly<Record<string, string>> = {
  failure:
    "Put steps that follow a failure under the top-level `onFailure` or a step's `recover`, or set `continueOnError` and test steps.ID.status == 'FAILED'.",
  success: 'A step runs only when those before it succeeded, so leave it out.',
  always: 'Set `continueOnError: true` on the steps that may fail, or use `onFailure`.',
  cancelled: 'Give the steps that need cleaning up an `undo`, which runs on cancellation.',
  greatest: 'Write max(a, b) or max(list).',
  least: 'Write min(a, b) or min(list).',
  unique: 'Write distinct(list).',
  avg: 'Write sum(list) / size(list).',
  toFixed: "Write '%.2f'.format([x]).",
  strftime: "Write time.format('%Y-%m-%d').",
  parseCSV: 'Write fromCSV(text).',
  length: 'Write size(x).',
  len: 'Write size(x).',
  now: 'An expression gives the same value on replay, so use execution.startedAt.',
};

export const VARIABLE_HINTS: Readonly<Record<string, string>> = {
  needs: "Read an earlier step's output as steps.ID.output.",
  env: 'Use vars.NAME for plain values, and secrets.NAME for secrets.',
  matrix: 'Inside a `forEach`, use `item`.',
  output: "It is in scope in `verify`, `write` and `undo`. Elsewhere, read an earlier step's as steps.ID.output.",
  error: 'It is in scope in `recover` and `onFailure`. Elsewhere, read steps.ID.error.',
  item: 'It is in scope inside a `forEach`, under the name that `as` gives it.',
  index: 'It is in scope inside a `forEach`.',
  previous: 'It is in scope inside a `loop`.',
  args: "It is in scope in the `with` of an agent's tool.",
};

export const OR_DEFAULT_HINT =
  "|| takes only true and false. For a missing key write a.?b.orValue('default'), and for null write a != null ? a : 'default'.";

export const REQUIRED_HINT =
  'Leave "required" out. An input is required unless it has a default, and `default: null` makes any input optional.';

export const UNQUOTED_HINT =
  'Inside { } or [ ], YAML reads the braces of ${{ }} as its own. Put the value in quotes: "${{ … }}".';

export const JSON_NUMBER_HINT =
  "jsonNumber() belongs in an action's `with`, or inside toJSON(). Keep the id as text until it is sent.";
