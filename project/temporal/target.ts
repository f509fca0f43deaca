/** Which Temporal to talk to, found as the `temporal` CLI finds it. */
import { loadClientConfigProfile, toClientOptions, type ClientConnectConfig } from '@temporalio/envconfig';
// The package's public functions read a profile's `codec`, and then leave it out of what they return.
import { tomlLoadClientConfigProfile } from '@temporalio/envconfig/lib/envconfig-toml.js';
import { z } from 'zod';
import { SteptrailError } from '../../core/errors.js';
import { messageOf } from '../../core/json.js';
import { consoleUrlOf } from '../../core/web-url.js';
import { runningTemporal } from '../dev/state.js';
import { inEnvironment, withEnvFlag } from '../settings/environments.js';
import type { Env, Project } from '../project.js';

export interface Target {
  /** Undefined when nothing names a server, so that the project's `dev` is meant. */
  readonly connection?: Pick<ClientConnectConfig['connectionOptions'], 'tls' | 'apiKey' | 'metadata'> & {
    readonly address: string;
  };
  readonly namespace: string;
  readonly taskQueue: string;
}

/** A target whose server is known. */
export interface Endpoint extends Required<Target> {
  readonly uiUrl: string | null;
  /** Where Steptrail's console is, ending in `/`. */
  readonly consoleUrl: string | null;
  /** Whether the server is the project's own `dev`. */
  readonly isEmbedded: boolean;
  /** The folder of that server's database. */
  readonly stateDir?: string;
}

function unreadableSettings(error: unknown): SteptrailError {
  // After its first line, a TOML error quotes the file, API key and all.
  const [reason = ''] = messageOf(error).split('\n');
  return new SteptrailError(
    'INVALID_INPUT',
    `Temporal's settings cannot be read: ${reason}. Check the TEMPORAL_* variables and the profile.`,
  );
}

export function resolveTarget(project: Project): Target {
  const env = project.env() as Record<string, string>;
  try {
    const profile = loadClientConfigProfile({ overrideEnvVars: env });
    const { address, namespace = 'default' } = profile;
    const hasHalfOfKeyPair = Boolean(profile.tls?.clientCert) !== Boolean(profile.tls?.clientKey);
    // The SDK would drop the half that is given, and connect with no certificate.
    if (hasHalfOfKeyPair && !profile.tls?.disabled)
      throw new Error('a client certificate needs its key, and a key its certificate');
    const { tls, apiKey, metadata } = toClientOptions(profile).connectionOptions;
    return {
      connection: address ? { address, tls, apiKey, metadata } : undefined,
      namespace,
      taskQueue: env.TEMPORAL_TASK_QUEUE ?? 'steptrail',
    };
  } catch (error) {
    throw unreadableSettings(error);
  }
}

export interface CodecServer {
  readonly endpoint: string;
  /** The Authorization header. */
  readonly auth?: string;
}

const codecTable = z.strictObject({ endpoint: z.string().optional(), auth: z.string().optional() }).optional();

/** A team's codec server, from TEMPORAL_CODEC_ENDPOINT and TEMPORAL_CODEC_AUTH, or else from the profile. */
export function resolveCodecServer(env: Env): CodecServer | undefined {
  try {
    const { codec } = tomlLoadClientConfigProfile({ overrideEnvVars: env as Record<string, string> });
    // Ignoring a misspelled key would mean writing plaintext.
    if (!codecTable.safeParse(codec).success)
      throw new Error("a profile's `codec` holds `endpoint` and `auth`, as text");
    return codec?.endpoint ? { endpoint: codec.endpoint, auth: codec.auth } : undefined;
  } catch (error) {
    throw unreadableSettings(error);
  }
}

function cloudUiUrl(address: string): string | null {
  return /\.(tmprl\.cloud|api\.temporal\.io)(:\d+)?$/.test(address) ? 'https://cloud.temporal.io' : null;
}

export function endpointOf(project: Project, target: Target, dev = runningTemporal(project)): Endpoint {
  const connection = target.connection ?? (dev && { address: dev.address });
  if (!connection) {
    throw new SteptrailError(
      'UNAVAILABLE',
      `No Temporal is running for ${project.dir}. Start it with \`steptrail dev\`, or set TEMPORAL_ADDRESS.`,
    );
  }
  if (!target.connection && dev?.environment !== project.environment) {
    throw new SteptrailError(
      'INVALID_INPUT',
      `The project's \`steptrail dev\` runs ${inEnvironment(dev?.environment)}, and this command ${inEnvironment(project.environment)}. ` +
        `Run the command ${withEnvFlag(dev?.environment)}, or end that dev with \`steptrail dev --stop\`.`,
    );
  }
  const isEmbedded = connection.address.replace(/^localhost:/, '127.0.0.1:') === dev?.address;
  const knownUi = isEmbedded ? dev.uiUrl : cloudUiUrl(connection.address);
  const { STEPTRAIL_UI_URL: uiUrl = knownUi, STEPTRAIL_PUBLIC_URL: publicUrl } = project.env();
  const serverUrl = publicUrl ?? (isEmbedded ? dev.mcpUrl : undefined);
  const consoleUrl = serverUrl === undefined ? null : consoleUrlOf(serverUrl);
  const stateDir = isEmbedded ? project.statePath() : undefined;
  return { ...target, connection, isEmbedded, stateDir, uiUrl, consoleUrl };
}
