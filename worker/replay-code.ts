/** The code that `steptrail replay` tries on open runs. */
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { SteptrailError } from '../core/errors.js';
import { loadProjectActions } from '../project/code/actions.js';
import { formatInvalid, loadFlows, type Flows } from '../project/flows/index.js';
import type { Payloads } from '../project/payloads/index.js';
import type { Project } from '../project/project.js';
import { bundleWhatCanBe, plainBundle } from './bundle.js';
import { withHeartbeatTimeout } from './heartbeats.js';

export interface ReplayCode {
  readonly bundle: string;
  /** Absent for a plain module. */
  readonly flows?: Flows;
}

/** The project's code, as its worker would load it. Throws where that worker would not start, or would lack a file. */
export async function projectCode(project: Project, payloads: Payloads): Promise<ReplayCode> {
  const [flows, actions] = await Promise.all([loadFlows(project), loadProjectActions(project)]);
  const { code, invalid } = await bundleWhatCanBe(
    project,
    flows.typeScript(),
    payloads.dataConverter.failureConverterPath,
  );
  const broken = [...actions.invalid, ...flows.invalid.filter(({ file }) => file.endsWith('.ts')), ...invalid];
  if (broken.length > 0) throw new SteptrailError('INVALID_DEFINITION', formatInvalid(broken));
  return { bundle: withHeartbeatTimeout(code, flows.settings), flows };
}

export interface PlainModules {
  readonly workflows: string;
  readonly interceptors?: readonly string[];
  readonly payloadConverter?: string;
  readonly failureConverter?: string;
}

function existing(path: string): string {
  if (path !== '' && existsSync(path)) return resolve(path);
  throw new SteptrailError('INVALID_INPUT', `"${path}" does not exist in ${process.cwd()}. Give the path of a module.`);
}

export async function plainCode(project: Project, modules: PlainModules): Promise<ReplayCode> {
  const { workflows, interceptors = [], payloadConverter, failureConverter } = modules;
  const bundle = await plainBundle(project, existing(workflows), {
    payloadConverterPath: payloadConverter === undefined ? undefined : existing(payloadConverter),
    failureConverterPath: failureConverter === undefined ? undefined : existing(failureConverter),
    workflowInterceptorModules: interceptors.map(existing),
  });
  return { bundle };
}
