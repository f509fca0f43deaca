import { badDurationMessage, parseDuration } from '../../core/duration.js';
import { SteptrailError } from '../../core/errors.js';
import { mapValues } from '../../core/json.js';
import { formatBytes } from '../../core/limits.js';
import {
  Pruner,
  type PruneOptions,
  type PrunePlan,
  type StoredValue,
} from '../../mcp-adapter/operations/prune/index.js';
import { lines } from '../../mcp-adapter/replies/outline.js';
import { confirm } from '../confirm.js';
import { EXIT, print, printError, printJson, type CommonOptions, type ExitCode } from '../output.js';
import { Session } from '../session.js';

interface Options extends CommonOptions, Pick<PruneOptions, 'includeUnmarked' | 'ignoreArchive'> {
  readonly dryRun?: boolean;
  readonly yes?: boolean;
  readonly olderThan: string;
  readonly retiredNamespace?: readonly string[];
}

function totalOf(values: readonly StoredValue[]): { values: number; bytes: number } {
  return { values: values.length, bytes: values.reduce((sum, { bytes }) => sum + bytes, 0) };
}

function amount(values: readonly StoredValue[]): string {
  return `${values.length} value(s), ${formatBytes(totalOf(values).bytes)}`;
}

function planLines({ unused, referenced, recent, unmarked }: PrunePlan, { olderThan }: Options): string {
  return lines(
    `  Unused: ${amount(unused)}.`,
    `  In use: ${amount(referenced)}.`,
    recent.length > 0 && `  Kept, as stored within ${olderThan}: ${amount(recent)}.`,
    unmarked.length > 0 &&
      `  Kept, as they do not name their namespace: ${amount(unmarked)}. If no other namespace has ever used this store, give --include-unmarked.`,
  );
}

async function isConfirmed({ yes }: Options, unused: readonly StoredValue[]): Promise<boolean> {
  if (yes || (process.stdin.isTTY && (await confirm(`Remove ${amount(unused)}? This cannot be undone.`)))) return true;
  printError(`Nothing was removed.${process.stdin.isTTY ? '' : ' There is no terminal to confirm in, so give --yes.'}`);
  return false;
}

export async function prune(options: Options): Promise<ExitCode> {
  const olderThanMs = parseDuration(options.olderThan);
  if (olderThanMs === undefined)
    throw new SteptrailError('INVALID_INPUT', `--older-than: ${badDurationMessage(options.olderThan)}`);
  const temporal = await new Session(options).adapter.temporal();
  const pruner = new Pruner(temporal, { ...options, olderThanMs, retiredNamespaces: options.retiredNamespace });
  const [store, { namespace }] = [pruner.store.location, temporal.endpoint];
  // With --json, the plan goes to standard error, so that the person can still see what they are confirming.
  const say = options.json ? printError : print;
  say(`The store ${store}, for the namespace "${namespace}":`);
  const plan = await pruner.plan();
  say(planLines(plan, options));

  const hasWork = !options.dryRun && plan.unused.length > 0;
  const isDeclined = hasWork && !(await isConfirmed(options, plan.unused));
  const { removed = [], error } = hasWork && !isDeclined ? await pruner.remove(plan.unused) : {};
  if (options.json) printJson({ store, namespace, ...mapValues({ ...plan, removed }, totalOf), error: error ?? null });
  else if (!isDeclined)
    print(options.dryRun ? 'This was a dry run, so nothing was removed.' : `Removed ${amount(removed)}.`);
  if (error !== undefined) printError(`The rest could not be removed: ${error}`);
  return isDeclined || error !== undefined ? EXIT.failed : EXIT.ok;
}
