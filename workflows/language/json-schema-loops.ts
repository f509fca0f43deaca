/**
 * Finds a `$ref` that comes back to itself with the same value, so that no check could end. Ajv compiles one silently.
 */
import { isList, isRecord } from '../../core/json.js';
import { asRecord } from '../../core/loose.js';
import { valueAt } from './definition/problems.js';

type Schema = Readonly<Record<string, unknown>>;

/** Their schemas apply to the value itself, where those of `properties` or `items` apply to a part of it. */
const IN_PLACE = ['allOf', 'anyOf', 'oneOf', 'not', 'if', 'then', 'else'];
/** These hold data, in which a key `$ref` means nothing. */
const DATA = ['const', 'enum', 'default', 'examples'];

function target(root: Schema, ref: unknown): unknown {
  if (typeof ref !== 'string' || !/^#(\/|$)/.test(ref)) return undefined;
  const keys = ref.split('/').slice(1);
  return valueAt(
    root,
    keys.map((key) => decodeURIComponent(key).replaceAll('~1', '/').replaceAll('~0', '~')),
  );
}

/** Follows JSON pointers only. A loop through an anchor or an `$id` is met when a value is checked. */
export function loopingRef(root: Schema): string | undefined {
  const open = new Set<Schema>();
  const cleared = new Set<Schema>();
  const sharesBase = (node: unknown): node is Schema => isRecord(node) && (node === root || node.$id === undefined);

  function loopFrom(schema: unknown, lastRef?: string): string | undefined {
    if (!sharesBase(schema) || cleared.has(schema)) return undefined;
    if (open.has(schema)) return lastRef;
    open.add(schema);
    const inPlace = [...IN_PLACE.flatMap((key) => schema[key]), ...Object.values(asRecord(schema.dependentSchemas))];
    const found =
      loopFrom(target(root, schema.$ref), schema.$ref as string) ??
      inPlace.map((inner) => loopFrom(inner, lastRef)).find(Boolean);
    open.delete(schema);
    cleared.add(schema);
    return found;
  }

  function loopWithin(node: unknown): string | undefined {
    if (isList(node)) return node.map(loopWithin).find(Boolean);
    if (!sharesBase(node)) return undefined;
    return loopFrom(node) ?? loopWithin(Object.keys(node).flatMap((key) => (DATA.includes(key) ? [] : [node[key]])));
  }

  return loopWithin(root);
}
