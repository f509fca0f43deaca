import { credentialsOf } from '../settings/connections.js';
import type { Env } from '../project.js';
import { SCRUB_ALWAYS_FROM, type Secret } from './scrub.js';
import type { Settings } from '../settings/index.js';

export const SECRET_PREFIX = 'STEPTRAIL_SECRET_';
const REFERENCE = /\$\{\{\s*secrets\.(\w+)\s*\}\}/g;

/** Fills the `${{ secrets.NAME }}` of a text from steptrail.yaml. Never call it on data. */
export function fillSecrets(text: string, valueOf: (name: string) => string): string {
  return text.replace(REFERENCE, (_, name: string) => valueOf(name));
}

/** The secrets that this process looks for in any data: its variables, its models' keys and its connections' credentials. */
export function knownSecrets(env: Env, { models, connections }: Settings): Secret[] {
  const modelKeys = Object.values(models).map(({ apiKeyEnv }) => apiKeyEnv);
  const ofVariables = Object.entries(env)
    .filter(([variable]) => variable.startsWith(SECRET_PREFIX) || modelKeys.includes(variable))
    .map(([variable, value = '']) => ({ name: variable.replace(SECRET_PREFIX, ''), value }));
  const ofConnections = Object.entries(connections).flatMap(([connection, { auth }]) =>
    credentialsOf(auth)
      .filter(({ value }) => [...value.matchAll(REFERENCE)].every(([, name = '']) => SECRET_PREFIX + name in env))
      .map(({ at, value }) => ({
        name: [connection, ...at].join('_'),
        value: fillSecrets(value, (name) => env[SECRET_PREFIX + name] ?? ''),
      })),
  );
  return [...ofVariables, ...ofConnections].filter(({ value }) => value.length >= SCRUB_ALWAYS_FROM);
}
