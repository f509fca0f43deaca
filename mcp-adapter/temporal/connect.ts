/** The clients of one namespace. This module loads Temporal's SDK, which is slow, so others import only its types. */
import { Client } from '@temporalio/client';
import { defaultFailureConverter, type LoadedDataConverter } from '@temporalio/common';
import { Payloads } from '../../project/payloads/index.js';
import type { Project } from '../../project/project.js';
import type { Settings } from '../../project/settings/index.js';
import type { Endpoint } from '../../project/temporal/target.js';
import { failureConverter as privateFailureConverter } from '../../workflows/private-failures.js';
import { Callbacks } from './callbacks.js';
import { PayloadDecoder } from './decode.js';
import { Executions } from './executions.js';
import { Firings } from './firings.js';
import { Gateway } from './gateway.js';
import { Histories } from './histories.js';
import { Launcher } from './launcher.js';
import { Locks } from './locks.js';
import { Messages } from './messages.js';
import { NamespaceContents } from './namespace-contents.js';
import { ListPace } from './pace.js';
import { exactPayloadConverter } from './payload-converter.js';
import { Repairs } from './repairs.js';
import { Schedules } from './schedules.js';
import type { SdkClients } from './sdk-clients.js';
import { TaskQueues } from './task-queues.js';
import { Visibility } from './visibility.js';

/** An operation names the ones that it needs, with `Pick`. */
export interface Temporal {
  readonly endpoint: Endpoint;
  /** `expect` in the project's steptrail.yaml, as it is now. Throws if that file is not valid. */
  readonly expectations: () => Settings['expect'];
  readonly gateway: Gateway;
  readonly payloads: Payloads;
  readonly decoder: PayloadDecoder;
  readonly histories: Histories;
  readonly executions: Executions;
  readonly visibility: Visibility;
  readonly taskQueues: TaskQueues;
  readonly messages: Messages;
  readonly launcher: Launcher;
  readonly schedules: Schedules;
  readonly repairs: Repairs;
  readonly locks: Locks;
  readonly callbacks: Callbacks;
  readonly firings: Firings;
  readonly contents: NamespaceContents;
}

export interface ConnectionLimits {
  /** The most calls that it may make to Temporal. */
  readonly callsPerSecond: number;
  /** The size of its cache of histories, unless the environment gives one. */
  readonly cacheMb: number;
}

/** Connects at the first call. */
export function connectTemporal(project: Project, endpoint: Endpoint, limits?: ConnectionLimits): Temporal {
  const payloads = new Payloads(project, endpoint);
  const gateway = new Gateway(endpoint, limits?.callsPerSecond);
  payloads.markValuesWith(() => gateway.describeNamespace(3000));
  const decoder = new PayloadDecoder(payloads);
  const histories = new Histories(gateway, decoder, project.env(), limits?.cacheMb);
  const pace = new ListPace(project.env(), endpoint);
  const options = { connection: gateway.connection, namespace: endpoint.namespace };
  // Given a converter's path, the SDK would load it from outside the CLI's bundle, with a second copy of itself.
  const dataConverter: LoadedDataConverter = {
    payloadConverter: exactPayloadConverter,
    failureConverter: payloads.encodesFailures ? privateFailureConverter : defaultFailureConverter,
    payloadCodecs: [...payloads.codecs],
    externalStorage: payloads.dataConverter.externalStorage,
  };
  const clients: SdkClients = {
    offloading: new Client({ ...options, dataConverter }),
    inline: new Client({ ...options, dataConverter: { ...dataConverter, externalStorage: undefined } }),
  };
  return {
    endpoint,
    expectations: () => project.settings().expect,
    gateway,
    payloads,
    decoder,
    histories,
    executions: new Executions(gateway, decoder, histories),
    visibility: new Visibility(gateway, decoder, pace),
    taskQueues: new TaskQueues(gateway, pace),
    messages: new Messages(gateway, clients, payloads, decoder),
    launcher: new Launcher(gateway, clients, payloads),
    schedules: new Schedules(gateway, clients.offloading, decoder, pace),
    repairs: new Repairs(gateway, clients),
    locks: new Locks(gateway),
    firings: new Firings(gateway, clients.inline, payloads, pace),
    contents: new NamespaceContents(gateway, pace, payloads),
    callbacks: new Callbacks(gateway, clients, payloads),
  };
}
