/** The tools that a project's flows add to the catalog with `on.tool`, as the files are now. */
import { join } from 'node:path';
import { listFiles, searchableText } from '../../platform/files.js';
import { listFlowFiles } from '../../project/flows/files.js';
import type { ProjectFlow } from '../../project/flows/flow.js';
import type { Flows } from '../../project/flows/index.js';
import type { Project } from '../../project/project.js';
import { flowToolName, isFlowToolName } from '../../workflows/language/definition/triggers/tool.js';
import { finishesBefore, withTimeLimit } from '../async.js';
import { runFlowTool } from '../tools/run-flow.js';
import type { Tool } from './tool.js';

/** A TypeScript flow may never finish loading, and a client that gets no list has no tools at all. */
const MAX_LOAD_MS = 20_000;

/** Matches the key `tool`, or a relative import of a value, since the imported file may hold that key. */
const MAY_OFFER_TOOL = /\btool\b|\b(import|export)\s+(?!type\b)[^;'"]*['"]\./;

/** Loading flows takes longer than all the rest of a server's start, so it is skipped if no file could offer a tool. */
function mayOfferTools(project: Project): boolean {
  const code = listFiles(join(project.dir, 'flows'), /\.ts$/i).map((name) => `flows/${name}`);
  return [...listFlowFiles(project).map(({ file }) => file), ...code].some((file) => {
    try {
      return MAY_OFFER_TOOL.test(searchableText(join(project.dir, file)));
    } catch {
      // A file that cannot be read must not hide the tools of the others.
      return false;
    }
  });
}

const built = new WeakMap<Flows, readonly Tool[]>();

async function load(project: Project): Promise<readonly Tool[]> {
  const [{ loadFlows }, { inputSchema }] = await Promise.all([
    import('../../project/flows/index.js'),
    import('../../project/flows/input.js'),
  ]);
  const flows = await loadFlows(project);
  const toolOf = (flow: ProjectFlow): Tool =>
    runFlowTool(flow.name, (flow.kind === 'yaml' ? flow.definition : flow).description, inputSchema(flow));
  const tools = built.get(flows) ?? [...flows.valid.values()].filter(({ on }) => on?.tool).map(toolOf);
  built.set(flows, tools);
  return tools;
}

/** Empty if the project cannot be read, so that the built-in tools, which explain why, are still listed. */
export async function flowTools(project: Project): Promise<readonly Tool[]> {
  try {
    if (!mayOfferTools(project)) return [];
    const loading = load(project);
    const isLoaded = await withTimeLimit(MAX_LOAD_MS, undefined, (late) => finishesBefore(loading, late));
    return isLoaded ? await loading : [];
  } catch {
    return [];
  }
}

export async function findFlowTool(project: Project, toolName: string): Promise<Tool | undefined> {
  if (!isFlowToolName(toolName)) return undefined;
  const tool = (await load(project)).find(({ name }) => name === toolName);
  if (tool) return tool;
  // A client may have listed the tool before its flow broke. Calling it then says what is wrong with the file.
  const { loadFlows } = await import('../../project/flows/index.js');
  const { valid, invalid } = await loadFlows(project);
  const broken = invalid.find(({ name }) => flowToolName(name) === toolName && !valid.has(name));
  return broken && runFlowTool(broken.name, undefined, {});
}
