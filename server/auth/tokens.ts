/** Bearer tokens. Only a hash of each is kept, in .steptrail/tokens.json or wherever the environment says. */
import { randomBytes } from 'node:crypto';
import { mkdir } from 'node:fs/promises';
import { dirname } from 'node:path';
import pRetry from 'p-retry';
import { z } from 'zod';
import { SteptrailError, systemCode } from '../../core/errors.js';
import { SCOPES, type CallerScope } from '../../mcp-adapter/caller.js';
import { decodeText, readIfPresent, writeAtomically } from '../../platform/files.js';
import { sha256 } from '../../platform/hash.js';
import type { Project } from '../../project/project.js';

export const TOKEN_PREFIX = 'stt_';
const ABANDONED_LOCK_MS = 5000;

const tokenFile = z.object({
  format: z.literal(1),
  tokens: z.array(
    z.object({
      name: z.string(),
      sha256: z.string(),
      scopes: z.array(z.enum(SCOPES)),
      createdAt: z.iso.datetime(),
      expiresAt: z.iso.datetime().optional(),
      /** A revoked token stays listed, so that revoking the last one does not turn authentication off. */
      revokedAt: z.iso.datetime().optional(),
    }),
  ),
});

export type TokenFile = z.infer<typeof tokenFile>;
export type TokenEntry = TokenFile['tokens'][number];

function parseTokens(source: string, text: string | undefined): TokenEntry[] {
  try {
    return text === undefined ? [] : tokenFile.parse(JSON.parse(text)).tokens;
  } catch (cause) {
    throw new SteptrailError(
      'UNAVAILABLE',
      `${source} is not a list of tokens. It should hold what \`steptrail token list --json\` prints.`,
      { cause },
    );
  }
}

function tokenFilePath(project: Project): string {
  return project.env().STEPTRAIL_TOKENS_FILE ?? project.statePath('tokens.json');
}

export function storedTokens(project: Project): TokenEntry[] {
  const bytes = readIfPresent(tokenFilePath(project));
  return parseTokens(tokenFilePath(project), bytes && decodeText(bytes));
}

/** The tokens as they are now, from the file and from STEPTRAIL_TOKENS. */
export function allTokens(project: Project): TokenEntry[] {
  return [...storedTokens(project), ...parseTokens('STEPTRAIL_TOKENS', project.env().STEPTRAIL_TOKENS)];
}

export function stateOf({ revokedAt, expiresAt }: TokenEntry): 'active' | 'revoked' | 'expired' {
  if (revokedAt !== undefined) return 'revoked';
  return expiresAt !== undefined && Date.parse(expiresAt) <= Date.now() ? 'expired' : 'active';
}

/** Waits until no other process holds the file's lock, and takes it. Returns the function that unlocks it. */
async function lock(path: string): Promise<() => Promise<void>> {
  // Loading it hooks the process's signals, which a server that only reads tokens does not need.
  const lockfile = await import('proper-lockfile');
  try {
    await mkdir(dirname(path), { recursive: true });
    // Its own `retries` would also wait on a folder that cannot be written.
    return await pRetry(() => lockfile.lock(path, { realpath: false, stale: ABANDONED_LOCK_MS }), {
      retries: Infinity,
      factor: 1,
      minTimeout: 20,
      shouldRetry: ({ error }) => systemCode(error) === 'ELOCKED',
    });
  } catch (cause) {
    const code = systemCode(cause) ?? 'unknown';
    throw new SteptrailError('UNAVAILABLE', `${path} cannot be written (${code}). Check its folder.`, { cause });
  }
}

/** Two commands at once must not lose each other's change, least of all a revocation. */
async function editTokenFile(project: Project, edit: (tokens: TokenEntry[]) => TokenEntry[]): Promise<void> {
  if (project.env().STEPTRAIL_TOKENS_FILE === undefined) project.makeStateDir();
  const path = tokenFilePath(project);
  const unlock = await lock(path);
  try {
    const file: TokenFile = { format: 1, tokens: edit(storedTokens(project)) };
    // Anyone may read the file, as a container's user must. Its hashes are of 256 random bits, and give nothing away.
    await writeAtomically(path, `${JSON.stringify(file, null, 2)}\n`);
  } finally {
    await unlock();
  }
}

/** Returns the token, which cannot be recovered later. */
export async function createToken(
  project: Project,
  name: string,
  scopes: CallerScope[],
  lifetimeMs?: number,
): Promise<string> {
  if (!/^[\p{L}\p{N}][\p{L}\p{M}\p{N} _.@+-]{0,99}$/u.test(name))
    throw new SteptrailError('INVALID_INPUT', "A token's name is up to 100 letters, digits, spaces and _ . @ + -.");
  const token = TOKEN_PREFIX + randomBytes(32).toString('base64url');
  const expiresAt = lifetimeMs === undefined ? undefined : new Date(Date.now() + lifetimeMs).toISOString();
  await editTokenFile(project, (tokens) => {
    if (tokens.some((entry) => entry.name === name && stateOf(entry) === 'active')) {
      throw new SteptrailError(
        'ALREADY_STARTED',
        `A token named "${name}" exists. Revoke it first, or choose another name.`,
      );
    }
    return [...tokens, { name, sha256: sha256(token), scopes, createdAt: new Date().toISOString(), expiresAt }];
  });
  return token;
}

export async function revokeToken(project: Project, name: string): Promise<void> {
  await editTokenFile(project, (tokens) => {
    const isTarget = (entry: TokenEntry): boolean => entry.name === name && entry.revokedAt === undefined;
    if (!tokens.some(isTarget))
      throw new SteptrailError(
        'NOT_FOUND',
        `${tokenFilePath(project)} has no token named "${name}" to revoke. \`steptrail token list\` shows them.`,
      );
    return tokens.map((entry) => (isTarget(entry) ? { ...entry, revokedAt: new Date().toISOString() } : entry));
  });
}
