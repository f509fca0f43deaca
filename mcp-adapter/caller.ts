import { userInfo } from 'node:os';

export const SCOPES = ['read', 'run', 'approve', 'operate'] as const;
export type CallerScope = (typeof SCOPES)[number];

export interface Caller {
  /** Recorded in the audit log, and in an approval's `by`. */
  readonly name: string;
  readonly scopes: readonly CallerScope[];
  /** Whether it came over HTTP. */
  readonly isRemote: boolean;
}

function systemUser(): string {
  try {
    return userInfo().username;
  } catch {
    // A container's user may have no name.
    return process.env.USER ?? `uid ${process.getuid?.() ?? 'unknown'}`;
  }
}

/** Where nothing authenticates a caller, it is the user who runs the process. */
export function localCaller(isRemote: boolean): Caller {
  return { name: systemUser(), scopes: SCOPES, isRemote };
}

export function readOnly(caller: Caller): Caller {
  return { ...caller, scopes: caller.scopes.filter((scope) => scope === 'read') };
}
