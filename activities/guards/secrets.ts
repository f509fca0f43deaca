import { fillSecrets, knownSecrets, SECRET_PREFIX } from '../../project/secrets/known.js';
import type { Env } from '../../project/project.js';
import { SCRUB_ALWAYS_FROM, Scrubber, type Secret } from '../../project/secrets/scrub.js';
import type { Settings } from '../../project/settings/index.js';
import { ActionError } from '../action.js';

/** A worker's secrets, for one call: gives them to the action, and scrubs them from what it returns. */
export class Secrets {
  /** Their names, by their values. */
  readonly #names = new Map<string, string>();

  /** @param ofConnections Called at each scrub, since another call may have fetched a token meanwhile. */
  constructor(
    private readonly env: Env,
    settings: Settings,
    private readonly ofConnections: () => readonly Secret[] = () => [],
  ) {
    for (const secret of knownSecrets(env, settings)) this.add(secret);
  }

  get(name: string): string {
    return this.variable(SECRET_PREFIX + name, `The secret ${name}`);
  }

  /** An environment variable that holds a secret. */
  variable(name: string, what: string): string {
    const value = this.env[name];
    if (value === undefined) {
      // What is in .env would reach the other environments too.
      const file = this.env.STEPTRAIL_ENV === undefined ? '.env' : `.env.${this.env.STEPTRAIL_ENV}`;
      throw new ActionError(`${what} is not set. Set ${name} in the worker's environment or in ${file}.`);
    }
    this.add({ name: name.replace(SECRET_PREFIX, ''), value });
    return value;
  }

  /** Makes a value a secret for this call, such as a token that it has fetched. */
  add({ name, value }: Secret): void {
    if (!this.#names.has(value)) this.#names.set(value, name);
  }

  /** Fills the `${{ secrets.NAME }}` of a text from steptrail.yaml. Never call it on data. */
  fillSetting(text: string): string {
    return fillSecrets(text, (name) => this.get(name));
  }

  /** Scrubs a message or a log. */
  scrubText(text: string): string {
    return this.#scrubber().message(text);
  }

  /** Scrubs what a program wrote, which a flow may go on to use. If unfinished, it may end in the start of a secret. */
  scrubStream(text: string, { hasFinished }: { readonly hasFinished: boolean }): string {
    return hasFinished ? this.#scrubber().text(text) : this.#scrubber().unfinishedText(text);
  }

  appearsIn(text: string): boolean {
    return this.#scrubber().appearsIn(text);
  }

  /** Scrubs a JSON value that a flow may go on to use. */
  scrub(value: unknown): unknown {
    return this.#scrubber().data(value);
  }

  #scrubber(): Scrubber {
    return new Scrubber([
      ...[...this.#names].map(([value, name]) => ({ name, value })),
      ...this.ofConnections().filter(({ value }) => value.length >= SCRUB_ALWAYS_FROM && !this.#names.has(value)),
    ]);
  }
}
