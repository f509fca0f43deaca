import { existsSync, mkdirSync, statSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { SteptrailError } from '../core/errors.js';
import { messageOf } from '../core/json.js';
import { parseDotenv } from './settings/dotenv.js';
import { decodeText, listFiles, readIfPresent } from '../platform/files.js';
import { parseSettings, type Settings } from './settings/index.js';

export type Env = Readonly<Record<string, string | undefined>>;

/** Gives a file's parsed content, and parses again only when its bytes have changed. */
function cachedReader<T>(parse: (file: string, text: string) => T): (folder: string, file: string) => T {
  let last: { bytes: Buffer; value: T } | undefined;
  return (folder, file) => {
    const bytes = readIfPresent(join(folder, file)) ?? Buffer.alloc(0);
    if (last?.bytes.equals(bytes)) return last.value;
    let text: string;
    try {
      text = decodeText(bytes);
    } catch (error) {
      throw new SteptrailError('INVALID_DEFINITION', `${file}: ${messageOf(error)}`);
    }
    last = { bytes, value: parse(file, text) };
    return last.value;
  };
}

/** Compose and shells leave an unset variable empty. */
function withoutEmpty(env: Env): Env {
  return Object.fromEntries(Object.entries(env).filter(([, value]) => value !== ''));
}

/** A user's folder. Its settings and .env are read as they are now, so an edit needs no restart. */
export class Project {
  readonly dir: string;
  readonly #settings = cachedReader((file, text) => parseSettings(file, text, this.environment));
  readonly #dotenv = cachedReader(parseDotenv);
  readonly #dotenvOfEnvironment = cachedReader(parseDotenv);
  #env: { readonly base: Env; readonly over: Env | undefined; readonly value: Env } | undefined;
  #environment: { readonly name: string | undefined } | undefined;

  /** @param environment In place of the one that STEPTRAIL_ENV names. */
  constructor(dir: string, environment?: string) {
    this.dir = resolve(dir);
    if (environment !== undefined) this.#environment = { name: environment };
  }

  /**
   * The entry of `environments` in use. It is read once: a process must not switch environments when .env is edited.
   */
  get environment(): string | undefined {
    this.#environment ??= {
      name: withoutEmpty(process.env).STEPTRAIL_ENV ?? withoutEmpty(this.#dotenv(this.dir, '.env')).STEPTRAIL_ENV,
    };
    return this.#environment.name;
  }

  settings(): Settings {
    const [file = 'steptrail.yaml', second] = listFiles(this.dir, /^steptrail\.ya?ml$/i);
    if (second !== undefined)
      throw new SteptrailError('INVALID_DEFINITION', `Both ${file} and ${second} exist. Keep one.`);
    return this.#settings(this.dir, file);
  }

  /** The process's variables, over `.env.NAME`, over `.env`. An empty value in `.env.NAME` unsets that of `.env`. */
  env(): Env {
    const { environment } = this;
    const base = this.#dotenv(this.dir, '.env');
    const over = environment === undefined ? undefined : this.#dotenvOfEnvironment(this.dir, `.env.${environment}`);
    if (this.#env?.base !== base || this.#env.over !== over) {
      const ofFiles = { ...base, ...over };
      // A command may be run from any folder, but a path in these files is relative to the project's.
      if (ofFiles.NODE_EXTRA_CA_CERTS) ofFiles.NODE_EXTRA_CA_CERTS = resolve(this.dir, ofFiles.NODE_EXTRA_CA_CERTS);
      const value = withoutEmpty({ ...ofFiles, ...withoutEmpty(process.env), STEPTRAIL_ENV: environment ?? '' });
      this.#env = { base, over, value };
    }
    return this.#env.value;
  }

  /** A path inside .steptrail/. */
  statePath(...parts: string[]): string {
    return join(this.dir, '.steptrail', ...parts);
  }

  /** Makes .steptrail/, private to the user and ignored by git. */
  makeStateDir(): void {
    mkdirSync(this.statePath(), { recursive: true, mode: 0o700 });
    if (!existsSync(this.statePath('.gitignore'))) writeFileSync(this.statePath('.gitignore'), '*\n');
  }
}

export function openProject(dir: string): Project {
  if (!statSync(dir, { throwIfNoEntry: false })?.isDirectory())
    throw new SteptrailError(
      'INVALID_INPUT',
      `${resolve(dir)} is not a folder. Check --dir, or run \`steptrail init\`.`,
    );
  const project = new Project(dir);
  // This refuses an unknown environment, for which a command would otherwise go to the Temporal that .env names.
  if (project.environment !== undefined) project.settings();
  return project;
}

/** A variable's value, or the content of the file that NAME_FILE names, as containers supply secrets. */
export function valueOrFile(env: Env, name: string): string | undefined {
  const path = env[`${name}_FILE`];
  if (env[name] !== undefined || path === undefined) return env[name];
  const bytes = readIfPresent(path);
  if (!bytes) throw new SteptrailError('INVALID_INPUT', `${name}_FILE names ${path}, which is not a file.`);
  return decodeText(bytes).trim();
}
