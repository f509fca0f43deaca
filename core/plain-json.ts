/** Finds what `JSON.stringify` would silently drop or change in a value from a user's code. */
import { LIMITS } from './limits.js';

interface NonJsonValue {
  readonly path: string[];
  readonly what: string;
}

const hasToJson = (value: object): value is { toJSON: () => unknown } =>
  typeof (value as { toJSON?: unknown }).toJSON === 'function';

/** Undefined for a list, a plain object, and an instance of a class that keeps its data in ordinary fields. */
function nonJsonClassOf(value: object): string | undefined {
  // Unlike `instanceof`, the tag also knows values from outside a workflow's sandbox.
  const tag = Object.prototype.toString.call(value).slice('[object '.length, -1);
  if (tag !== 'Object') return tag === 'Array' ? undefined : tag;
  const name = (Object.getPrototypeOf(value) as { constructor?: { name?: string } } | null)?.constructor?.name;
  return name !== undefined && name !== 'Object' && Object.keys(value).length === 0 ? name : undefined;
}

function findNonJson(given: unknown, levels: number): NonJsonValue | undefined {
  const here = (what: string): NonJsonValue => ({ path: [], what });
  if (given instanceof Date && Number.isNaN(given.getTime())) return here('an invalid Date');
  const value = typeof given === 'object' && given !== null && hasToJson(given) ? given.toJSON() : given;
  if (typeof value === 'number') return Number.isFinite(value) ? undefined : here(String(value));
  if (typeof value === 'bigint') return here('a BigInt');
  if (typeof value === 'function' || typeof value === 'symbol') return here(`a ${typeof value}`);
  if (typeof value !== 'object' || value === null) return undefined;
  const className = nonJsonClassOf(value);
  if (className !== undefined) return here(`an instance of ${className}`);
  if (levels === 0) return here(`circular, or nested deeper than the limit of ${LIMITS.valueLevels} levels`);
  for (const [key, item] of Object.entries(value)) {
    const found = findNonJson(item, levels - 1);
    if (found) return { ...found, path: [key, ...found.path] };
  }
  return undefined;
}

/**
 * Why JSON cannot hold a value, or undefined if it can. `undefined` counts as absent, and `toJSON` is honoured.
 *
 * @param name What the value is called, as `output`.
 */
export function whyNotJson(value: unknown, name: string): string | undefined {
  const found = findNonJson(value, LIMITS.valueLevels);
  if (!found) return undefined;
  const place = [name, ...found.path.slice(0, 10)].join('.');
  return `${place} is ${found.what}. Convert it to plain objects, lists, text, finite numbers, booleans and null`;
}
