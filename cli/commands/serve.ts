import { SteptrailError } from '../../core/errors.js';
import { consoleUrlOf } from '../../core/web-url.js';
import { Adapter } from '../../mcp-adapter/adapter.js';
import { parseToolSets } from '../../mcp-adapter/catalog/tool-sets.js';
import { createLogger } from '../../platform/log.js';
import { openProject } from '../../project/project.js';
import { serveHttp } from '../../server/serve.js';
import { hasWatchFlag, watchOptionsOf, type WatchFlags } from '../../watcher/options.js';
import { EXIT, print, stopRequested, type CommonOptions, type ExitCode } from '../output.js';

export async function serve(
  options: CommonOptions &
    WatchFlags & {
      readonly watch?: boolean;
      readonly host: string;
      readonly port: number;
      readonly readOnly?: boolean;
      readonly tools?: string;
    },
): Promise<ExitCode> {
  const stopped = stopRequested();
  const project = openProject(options.dir);
  const adapter = new Adapter(project);
  // Wrong settings should stop a deployment, and not fail its first call. A Temporal that is down should not.
  project.settings();
  if (!options.watch && hasWatchFlag(options))
    throw new SteptrailError('INVALID_INPUT', 'A watcher flag needs --watch. Add that, or leave the flag out.');
  const toWatch = options.watch
    ? { ...watchOptionsOf(options, project.env()), isReadOnly: options.readOnly }
    : undefined;
  if ((await adapter.target()).connection) await adapter.temporal();
  const service = await serveHttp(adapter, {
    host: options.host,
    port: options.port,
    isReadOnly: options.readOnly,
    toolSets: parseToolSets(options.tools),
    log: createLogger(),
  });
  print(`Serving MCP at ${service.url}`);
  print(`The console is at ${consoleUrlOf(project.env().STEPTRAIL_PUBLIC_URL ?? service.url)}`);
  const watcher = toWatch && (await (await import('./watch.js')).startWatching(adapter, toWatch));
  await stopped;
  await Promise.all([service.stop(), watcher?.stop()]);
  return EXIT.ok;
}
