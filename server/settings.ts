import { SteptrailError } from '../core/errors.js';
import type { Env } from '../project/project.js';

export interface HttpSettings {
  /** Where clients reach the server, when that is through a proxy. */
  readonly publicUrl?: URL;
  /** The web pages that may call MCP, besides the server's own. */
  readonly allowedOrigins: readonly string[];
  readonly maxBodyBytes: number;
  /** How many waits one caller may have open. */
  readonly maxWaits: number;
}

function urlSetting(name: string, text: string): URL {
  if (!/^https?:\/\//.test(text) || !URL.canParse(text))
    throw new SteptrailError('INVALID_INPUT', `${name} must hold http or https URLs, and "${text}" is not one.`);
  return new URL(text);
}

function countSetting(env: Env, name: string, defaultCount: number): number {
  const count = Number(env[name] ?? defaultCount);
  if (!Number.isInteger(count) || count < 1)
    throw new SteptrailError('INVALID_INPUT', `${name} must be a whole number of 1 or more.`);
  return count;
}

export function httpSettings(env: Env): HttpSettings {
  const { STEPTRAIL_PUBLIC_URL: publicUrl, STEPTRAIL_ALLOWED_ORIGINS: origins = '' } = env;
  return {
    publicUrl: publicUrl === undefined ? undefined : urlSetting('STEPTRAIL_PUBLIC_URL', publicUrl),
    allowedOrigins: origins
      .split(/[\s,]+/)
      .filter(Boolean)
      .map((origin) => urlSetting('STEPTRAIL_ALLOWED_ORIGINS', origin).origin),
    maxBodyBytes: countSetting(env, 'STEPTRAIL_MAX_BODY_BYTES', 4_000_000),
    maxWaits: countSetting(env, 'STEPTRAIL_MAX_WAITS', 500),
  };
}
