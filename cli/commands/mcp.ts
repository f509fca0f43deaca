import { Adapter } from '../../mcp-adapter/adapter.js';
import { localCaller, readOnly } from '../../mcp-adapter/caller.js';
import { parseToolSets } from '../../mcp-adapter/catalog/tool-sets.js';
import { serveStdio } from '../../mcp-adapter/protocol/stdio.js';
import { openProject } from '../../project/project.js';
import { backgroundDev } from '../background-dev.js';
import { EXIT, type CommonOptions, type ExitCode } from '../output.js';

/** Leaves a tool time to answer within a client's 60 s. */
const DEV_START_TIMEOUT_MS = 40_000;

export async function mcp(
  options: CommonOptions & { readonly readOnly?: boolean; readonly tools?: string },
): Promise<ExitCode> {
  const adapter = new Adapter(openProject(options.dir), { dev: backgroundDev(DEV_START_TIMEOUT_MS) });
  const caller = localCaller(false);
  await serveStdio(adapter, options.readOnly ? readOnly(caller) : caller, parseToolSets(options.tools));
  return EXIT.ok;
}
