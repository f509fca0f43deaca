/** Counts a group's executions by a label or a search attribute. */
import { isList } from '../../../core/json.js';
import { truncateLine } from '../../../core/text.js';
import { shownAttributes, shownLabels } from '../shown-attributes.js';
import { tally, type Group, type Tally } from './groups.js';
import type { Member } from './member.js';

/** A label goes before a search attribute of its name. */
const fieldsOf = ({ row }: Member): Readonly<Record<string, unknown>> => ({
  ...shownAttributes(row),
  ...shownLabels(row),
});

/** An execution counts once for each item of a list. */
function valuesOf(member: Member, name: string): string[] {
  const fields = fieldsOf(member);
  if (!Object.hasOwn(fields, name)) return [];
  const value = fields[name];
  return (isList(value) ? value : [value]).filter((item) => item !== null && item !== undefined).map(String);
}

export function breakdownOf({ members }: Group, name: string): Tally[] {
  return tally(members, (member) => valuesOf(member, name));
}

/** A misspelt name must not read as faults that belong to nobody. */
export function unknownAttributeNotice(groups: readonly Group[], name: string): string | undefined {
  const members = groups.flatMap((group) => group.members);
  const names = new Set(members.flatMap((member) => Object.keys(fieldsOf(member))));
  if (members.length === 0 || names.has(name)) return undefined;
  const known = names.size === 0 ? 'They have none.' : `They have ${truncateLine([...names].sort().join(', '), 500)}.`;
  return `No execution of these groups has the label or search attribute "${truncateLine(name, 100)}". ${known}`;
}
