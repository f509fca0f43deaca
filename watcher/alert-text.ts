/** Writes alerts for a person who reads them on a phone. Every text that is not ours goes through `plainText`. */
import { formatDuration } from '../core/duration.js';
import { iso } from '../core/time.js';
import { runConsoleUrl, webUrl, type UiAddresses } from '../core/web-url.js';
import { findTool } from '../mcp-adapter/catalog/index.js';
import type { Group } from '../mcp-adapter/operations/health/groups.js';
import { nextActionOf } from '../mcp-adapter/replies/next-actions.js';
import { lines } from '../mcp-adapter/replies/outline.js';
import { serverNow } from '../project/temporal/server-clock.js';
import { MANY_CAUSES, UNREACHABLE, type Alert } from './alert.js';
import { plainShellWord, plainText } from './plain-text.js';

const MAX_IN_SUMMARY = 5;

export interface Place extends UiAddresses {
  readonly namespace: string;
}

type AlertText = Pick<Alert, 'text' | 'consoleUrl'>;

const inNamespace = ({ namespace }: Place): string => `namespace ${plainText(namespace, 100)}`;

/** A task queue's fault affects every workflow on the queue. */
function titleOf({ code, workflowName, members }: Group): string {
  const others = new Set(members.map((member) => member.workflowName)).size - 1;
  const more = others > 0 ? ` and ${others} other ${others === 1 ? 'workflow' : 'workflows'}` : '';
  return `${code} in ${plainText(workflowName, 100)}${more}`;
}

function extentOf({ count, scheduleId, firstSeen, beganWith }: Group, isCounted: boolean): string {
  const runs = `${isCounted ? '' : 'At least '}${count} ${count === 1 ? 'run' : 'runs'}`;
  const since = `${iso(firstSeen).slice(0, 16).replace('T', ' ')} UTC (${formatDuration(Math.max(0, serverNow() - firstSeen))} ago)`;
  const build = beganWith === undefined ? '' : ` It began with the build ${plainText(beganWith, 100)}.`;
  return `${scheduleId === undefined ? runs : 'One schedule'}, since ${since}.${build}`;
}

function offerOf({ remedies: [remedy] }: Group): string | undefined {
  const offer = remedy && nextActionOf(remedy);
  const command = offer && findTool(offer.tool)?.command;
  if (!offer || !command?.words) return undefined;
  const words = command.words(offer.arguments).map(plainShellWord).join(' ');
  return `Next (risk: ${offer.risk}): ${plainText(offer.reason, 400)}\n\`steptrail ${command.name} ${words}\``;
}

/** A single run links to its own page. A group links to the console's overview, which has a button for its batch. */
function linksOf(
  { count, executionIds: [executionId] }: Group,
  place: Place,
): [console: string | null, any: string | null] {
  if (executionId === undefined) return [place.consoleUrl, place.consoleUrl];
  const consoleUrl = count === 1 ? runConsoleUrl(place.consoleUrl, executionId) : place.consoleUrl;
  return [consoleUrl, consoleUrl ?? webUrl(place.uiUrl, place.namespace, executionId)];
}

/** The summary quotes one run, and the offered batch acts on all of these. */
function variantLines({ variants }: Group): string[] {
  return variants.length < 2 ? [] : variants.map(({ count, error }) => `${count} × ${plainText(error, 200)}`);
}

/** @param newError Set when the cause fires again because of a new error. */
export function firingText(group: Group, isCounted: boolean, place: Place, newError?: string): AlertText {
  const [consoleUrl, link] = linksOf(group, place);
  const text = lines(
    `Firing: ${titleOf(group)} (${inNamespace(place)})`,
    plainText(group.summary, 600),
    newError === undefined ? undefined : `It now has another error too: ${plainText(newError, 300)}`,
    variantLines(group),
    extentOf(group, isCounted),
    offerOf(group),
    link ?? undefined,
  );
  return { text, consoleUrl };
}

export function resolvedText(group: Group, place: Place): AlertText {
  const [consoleUrl, link] = linksOf(group, place);
  const how =
    group.key?.state === 'closed'
      ? 'Its runs were retried, or failed over an hour ago. Any that nobody retried are still failed.'
      : 'A full scan no longer finds it.';
  const text = lines(
    `Resolved: ${titleOf(group)} (${inNamespace(place)})`,
    `${how} It was: ${plainText(group.summary, 600)}`,
    link ?? undefined,
  );
  return { text, consoleUrl };
}

/** For a watcher that has only the firing text that another watcher wrote. */
export function resolvedTextAfter(firing: string): string {
  const [heading = '', summary = ''] = firing.split('\n');
  return lines(heading.replace(/^Firing/, 'Resolved'), `A full scan no longer finds it. It was: ${summary}`);
}

/** @param why Undefined once Temporal can be read again. */
export function unreachableText(why: string | undefined, place: Place): AlertText {
  const text =
    why === undefined
      ? lines(`Resolved: ${UNREACHABLE} (${inNamespace(place)})`, 'The watcher can read Temporal again.')
      : lines(
          `Firing: ${UNREACHABLE} (${inNamespace(place)})`,
          plainText(why, 600),
          'Until the watcher can read Temporal, it may miss faults, and it resolves none.',
        );
  return { text, consoleUrl: null };
}

/** @param groups The groups that the summary covers. Empty once the storm is over. */
export function stormText(groups: readonly Group[], place: Place): AlertText {
  const largest = groups.toSorted((a, b) => b.count - a.count).slice(0, MAX_IN_SUMMARY);
  const text =
    groups.length === 0
      ? lines(
          `Resolved: ${MANY_CAUSES} (${inNamespace(place)})`,
          'The storm is over. A cause that outlasts it gets its own alert.',
        )
      : lines(
          `Firing: ${MANY_CAUSES} (${inNamespace(place)})`,
          `At least ${groups.length} causes fired together, and have no alerts of their own. The largest:`,
          largest.map((group) => `${titleOf(group)} × ${group.count}: ${plainText(group.summary, 200)}`),
          'Next (risk: none): See them all.\n`steptrail health`',
          place.consoleUrl ?? undefined,
        );
  return { text, consoleUrl: place.consoleUrl };
}
