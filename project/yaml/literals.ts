/** YAML reads `3.10` as the number 3.1. Where that is sent as text it goes as written, and elsewhere it is warned of. */
import type { ValuePath } from '../../core/action-call.js';
import { isList, isRecord } from '../../core/json.js';
import { valueAt } from '../../workflows/language/definition/problems.js';
import type { StepBody } from '../../workflows/language/definition/schema.js';
import { notificationsOf } from '../../workflows/language/definition/walk.js';
import type { FileProblem, YamlFile } from './index.js';

interface Call {
  readonly uses?: string;
  readonly with?: unknown;
}

function sendsForm({ headers, files }: Readonly<Record<string, unknown>>): boolean {
  const type = Object.entries(isRecord(headers) ? headers : {}).find(([name]) => /^content-type$/i.test(name));
  return files !== undefined || /x-www-form-urlencoded|multipart\/form-data/i.test(String(type?.[1]));
}

/** The keys of a built-in action's input that it sends as text. A list or a map in `stdin` or `content` is JSON. */
function textKeys(action: string | undefined, input: Readonly<Record<string, unknown>>): string[] {
  const ifScalar = (key: string): string[] => (typeof input[key] === 'object' ? [] : [key]);
  if (action === 'http') return ['query', 'headers', ...(sendsForm(input) ? ['body'] : [])];
  if (action === 'command') return ['argv', 'env', ...ifScalar('stdin')];
  return action === 'file.write' ? ifScalar('content') : [];
}

function callsOf(node: StepBody): [Call, ValuePath][] {
  const listed = (calls: readonly Call[] | undefined, at: ValuePath): [Call, ValuePath][] =>
    (calls ?? []).map((call, index) => [call, [...at, index]]);
  return [
    [node, []],
    ...listed(node.verify, ['verify']),
    ...listed(node.write, ['write']),
    ...listed(node.agent?.tools, ['agent', 'tools']),
    ...notificationsOf(node),
  ];
}

/** Changes the actions' inputs in the step at the position `at` in the file. */
export function keepTextAsWritten(node: StepBody, at: ValuePath, { asWritten }: YamlFile): void {
  for (const [{ uses, with: input }, callAt] of callsOf(node)) {
    if (!isRecord(input)) continue;
    for (const key of textKeys(uses, input)) {
      if (key in input) input[key] = valueAt(asWritten, [...at, ...callAt, 'with', key]);
    }
  }
}

/** A warning for each literal at or under `at` whose text in an expression would differ from how it is written. */
export function respelledLiterals(yaml: YamlFile, at: ValuePath): FileProblem[] {
  const [value, written] = [valueAt(yaml.value, at), valueAt(yaml.asWritten, at)];
  if (value === written) return [];
  if (isList(value)) return value.flatMap((_, index) => respelledLiterals(yaml, [...at, index]));
  if (isRecord(value)) return Object.keys(value).flatMap((key) => respelledLiterals(yaml, [...at, key]));
  const read = JSON.stringify(value);
  const message = `YAML reads ${String(written)} as ${read}. If it is text, such as a version, put it in quotes. Otherwise write ${read}.`;
  return [yaml.locate({ at, message })];
}
