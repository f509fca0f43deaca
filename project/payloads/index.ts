import { resolve } from 'node:path';
import { ExternalStorage, type DataConverter, type Payload, type PayloadCodec } from '@temporalio/common';
import { SteptrailError } from '../../core/errors.js';
import { packageFile } from '../package.js';
import { valueOrFile, type Project } from '../project.js';
import { resolveCodecServer, type Endpoint } from '../temporal/target.js';
import { folderStore, s3Store } from './blob-stores.js';
import { encryptionCodec } from './encryption.js';
import { InlineBudget, MIN_BUDGETED_BYTES } from './inline-budget.js';
import { fetchOffloaded, offloadedHash, storageDriver } from './offload.js';
import { cachedNamespaceId } from './origin.js';
import { remoteCodec } from './remote-codec.js';
import type { BlobStore } from './store.js';

/** What a worker and its bundle convert failures with, unless a codec calls for the private one. */
export const FAILURE_CONVERTER = packageFile('dist/workflows/failure-converter.js');
const PRIVATE_FAILURE_CONVERTER = packageFile('dist/workflows/private-failures.js');

const DEFAULT_THRESHOLD = 256 * 1024;
const THRESHOLD_RANGE = [4096, 1_000_000] as const;

function storeOf(project: Project, isEmbedded: boolean): BlobStore | undefined {
  const location = project.env().STEPTRAIL_PAYLOAD_STORE ?? (isEmbedded ? project.statePath('payloads') : 'off');
  if (location === 'off') return undefined;
  if (location.startsWith('s3://')) return s3Store(location, () => project.env());
  if (location.includes('://'))
    throw new SteptrailError('INVALID_INPUT', 'STEPTRAIL_PAYLOAD_STORE must be a folder, s3://BUCKET/PREFIX or off.');
  return folderStore(resolve(project.dir, location));
}

function thresholdOf(project: Project): number {
  const threshold = Number(project.env().STEPTRAIL_PAYLOAD_THRESHOLD ?? DEFAULT_THRESHOLD);
  const [least, most] = THRESHOLD_RANGE;
  if (Number.isInteger(threshold) && threshold >= least && threshold <= most) return threshold;
  throw new SteptrailError(
    'INVALID_INPUT',
    `STEPTRAIL_PAYLOAD_THRESHOLD must be a number of bytes from ${least} to ${most}.`,
  );
}

/** How payloads are encrypted and offloaded. A team's workers and adapters must agree on it. */
export class Payloads {
  readonly dataConverter: DataConverter;
  readonly offloadAbove: number | undefined;
  readonly codecs: readonly PayloadCodec[];
  readonly store: BlobStore | undefined;
  #namespaceId = (): Promise<string | undefined> => Promise.resolve(undefined);

  constructor(project: Project, { namespace, isEmbedded }: Pick<Endpoint, 'namespace' | 'isEmbedded'>) {
    const env = project.env();
    const keys = valueOrFile(env, 'STEPTRAIL_ENCRYPTION_KEYS');
    const remote = resolveCodecServer(env);
    this.codecs = [
      ...(keys === undefined ? [] : [encryptionCodec(keys)]),
      ...(remote === undefined ? [] : [remoteCodec(remote, namespace, env)]),
    ];
    this.store = storeOf(project, isEmbedded);
    this.offloadAbove = this.store && thresholdOf(project);
    this.dataConverter = {
      payloadCodecs: [...this.codecs],
      failureConverterPath: this.encodesFailures ? PRIVATE_FAILURE_CONVERTER : undefined,
      externalStorage:
        this.store &&
        new ExternalStorage({
          drivers: [storageDriver(this.store, () => this.#namespaceId())],
          payloadSizeThreshold: this.offloadAbove,
        }),
    };
  }

  /** Whether a failure's message and stack go into a payload, so that the codecs cover them too. */
  get encodesFailures(): boolean {
    return this.codecs.length > 0;
  }

  /** Sets how to get the namespace's id, which each stored value is marked with. */
  markValuesWith(describeNamespace: () => Promise<{ namespaceInfo?: { id?: string | null } | null }>): void {
    this.#namespaceId = cachedNamespaceId(async () => (await describeNamespace()).namespaceInfo?.id);
  }

  /** For a worker, before it runs an action whose output it could not store. */
  async checkStore(): Promise<void> {
    await this.store?.check();
  }

  /** A worker's converter, which also keeps each YAML run to its `InlineBudget`. */
  workerConverter(codeFlows: readonly string[]): DataConverter {
    const { offloadAbove } = this;
    const { failureConverterPath = FAILURE_CONVERTER } = this.dataConverter;
    const converter = { ...this.dataConverter, failureConverterPath };
    if (!this.store || offloadAbove === undefined) return converter;
    const driver = storageDriver(this.store, () => this.#namespaceId());
    const budget = new InlineBudget(new Set(codeFlows));
    const externalStorage = new ExternalStorage({
      drivers: [driver],
      payloadSizeThreshold: Math.min(offloadAbove, MIN_BUDGETED_BYTES),
      driverSelector({ target }, payload) {
        const bytes = payload.data?.length ?? 0;
        return bytes < offloadAbove && budget.admits(target, bytes) ? null : driver;
      },
    });
    return { ...converter, externalStorage };
  }

  /** Undoes the codecs. A reference to an offloaded payload stays a reference. */
  async decode(payloads: Payload[]): Promise<Payload[]> {
    let decoded = payloads;
    for (const codec of this.codecs.toReversed()) decoded = await codec.decode(decoded);
    return decoded;
  }

  /** Given a decoded reference, gives the payload that it stands for, as it is stored. Any other passes through. */
  async retrieve(payload: Payload): Promise<Payload> {
    const hash = offloadedHash(payload);
    if (hash === undefined) return payload;
    if (this.store) return fetchOffloaded(this.store, hash);
    // A codec server may reach the store where this process does not.
    const [resolved = payload] = await this.decode([payload]);
    if (offloadedHash(resolved) === undefined) return resolved;
    throw new Error('A payload is offloaded, and this process has no store.');
  }

  /** Like `retrieve`, and decodes what it finds. */
  async fetch(payload: Payload): Promise<Payload> {
    const stored = await this.retrieve(payload);
    const wasOffloaded = stored !== payload;
    if (!wasOffloaded) return payload;
    const [decoded = stored] = await this.decode([stored]);
    return decoded;
  }

  /** A payload from history, as it was written. */
  async open(payload: Payload): Promise<Payload> {
    const [decoded = payload] = await this.decode([payload]);
    return this.fetch(decoded);
  }
}
