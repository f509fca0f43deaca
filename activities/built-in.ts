/** What Steptrail's own actions are given, beyond what a user's are. */
import type { z } from 'zod';
import type { Payloads } from '../project/payloads/index.js';
import type { Project } from '../project/project.js';
import type { Settings } from '../project/settings/index.js';
import type { Action, ActionContext } from './action.js';
import type { ActionLog } from './attempt/watch.js';
import type { Connections } from './connections/connection.js';
import type { Origins } from './guards/origins.js';
import type { Secrets } from './guards/secrets.js';
import type { McpConnections } from './mcp-connections.js';

/** What a worker's actions share. */
export interface Host {
  readonly project: Project;
  readonly payloads: Payloads;
  readonly mcp: McpConnections;
  readonly connections: Connections;
  readonly actions: ReadonlyMap<string, BuiltIn>;
  /** The longest time between an action's heartbeats. */
  readonly heartbeatIntervalMs: number;
  /** Stops running actions, like the end of the SDK's own shutdown grace period. */
  readonly stopping?: AbortSignal;
}

export interface BuiltInContext extends ActionContext {
  readonly host: Host;
  readonly settings: Settings;
  readonly secrets: Secrets;
  readonly origins: Origins;
  /** The most bytes that one value may have. */
  readonly limit: number;
  /** Puts the end of this log in each heartbeat, and in the failure of an action that is told to stop. */
  readonly showLog: (log: ActionLog) => void;
}

export type BuiltIn<Schema extends z.ZodType = z.ZodType> = Action<Schema, unknown, BuiltInContext>;
