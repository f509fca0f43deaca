import { join } from 'node:path';
import { SteptrailError } from '../../core/errors.js';
import { searchableText } from '../../platform/files.js';
import type { InvalidFile, ProjectFlow } from '../../project/flows/flow.js';
import { loadFlows } from '../../project/flows/index.js';
import type { Project } from '../../project/project.js';
import { hooksOf, secretNameOf, type Webhook } from '../../workflows/language/definition/triggers/webhook.js';

export interface ServedHook {
  readonly flow: ProjectFlow;
  readonly hook: Webhook & { readonly path: string };
  readonly secret: string;
}

function hookOf(flow: ProjectFlow, path: string): ServedHook['hook'] | undefined {
  return hooksOf(flow.name, flow.on?.webhook).find((hook) => hook.path === path);
}

/** A file that does not load has no parsed hooks, so its text is searched. */
function mayHaveHook(project: Project, { file, name }: InvalidFile, path: string): boolean {
  const text = searchableText(join(project.dir, file));
  return text.includes('webhook') && (name === path || text.split(/[\s'"`,{}]+/).includes(path));
}

function unavailable(path: string, why: string): SteptrailError {
  return new SteptrailError('UNAVAILABLE', `/hooks/${path} is not served: ${why}`);
}

/** The value of a hook's `secret` or `verifyToken`. Throws UNAVAILABLE if it is not set. */
export function secretOf(project: Project, path: string, reference: string): string {
  const variable = `STEPTRAIL_SECRET_${secretNameOf(reference)}`;
  const secret = project.env()[variable];
  if (secret?.trim()) return secret;
  throw unavailable(path, `its secret is not set. Set ${variable} in this process, or in .env.`);
}

/** The hook at a path, if there is one. Throws UNAVAILABLE if it cannot be served now, so that its sender tries again. */
export async function findHook(project: Project, path: string): Promise<ServedHook | undefined> {
  const flows = await loadFlows(project);
  // Which of two clashing flows wins depends only on file order, and a delivery must not start the wrong one.
  const rival = flows.clashing.find((flow) => hookOf(flow, path));
  if (rival) throw unavailable(path, `${rival.file} clashes with another flow. Run \`steptrail validate\`.`);

  for (const flow of flows.valid.values()) {
    const hook = hookOf(flow, path);
    if (hook) return { flow, hook, secret: secretOf(project, path, hook.secret) };
  }
  const broken = flows.invalid.find((file) => mayHaveHook(project, file, path));
  if (broken) throw unavailable(path, `${broken.file} does not load. Run \`steptrail validate\`.`);
  return undefined;
}
