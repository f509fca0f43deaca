import { SteptrailError } from '../core/errors.js';
import { messageOf } from '../core/json.js';
import { LIMITS } from '../core/limits.js';
import { decodeText, readLimited } from '../platform/files.js';
import { formatProblems, parseYaml } from '../project/yaml/index.js';

/** V8 gives an offset, or quotes several lines. */
function reasonFor(text: string, message: string): string {
  if (text.trim() === '') return 'it is empty';
  return message
    .replace(/\s+/g, ' ')
    .replace(/ is not valid JSON$/, '')
    .replace(
      / at position (\d+).*/,
      (_, offset: string) => ` on line ${text.slice(0, Number(offset)).split('\n').length}`,
    );
}

function checkedJson(text: string, where: string, flag: string): string {
  try {
    JSON.parse(text);
    return text.trim();
  } catch (error) {
    throw new SteptrailError(
      'INVALID_INPUT',
      `${where} is not JSON: ${reasonFor(text, messageOf(error))}. Give JSON, as in ${flag} '{"name": "Ada"}', or a file, as in ${flag} @input.json.`,
    );
  }
}

/** The JSON text of a flag such as `--input`, whose value is JSON, or `@` and the path of a JSON or YAML file. */
export function readInput(option: string | undefined, flag = '--input'): string | undefined {
  if (option === undefined) return undefined;
  if (!option.startsWith('@')) return checkedJson(option, flag, flag);
  const path = option.slice(1);
  const text = decodeText(readLimited(path, 2 * LIMITS.offloadedValueBytes));
  if (!/\.ya?ml$/i.test(path)) return checkedJson(text, path, flag);
  const yaml = parseYaml(text);
  if (yaml.problems) throw new SteptrailError('INVALID_INPUT', formatProblems(path, yaml.problems));
  return JSON.stringify(yaml.value ?? null);
}
