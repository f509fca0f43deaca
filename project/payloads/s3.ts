/** A bucket, through the AWS SDK. */
import { once } from 'node:events';
import {
  DeleteObjectCommand,
  GetObjectCommand,
  HeadObjectCommand,
  ListObjectsV2Command,
  PutObjectCommand,
  S3Client,
  type S3ServiceException,
} from '@aws-sdk/client-s3';
import { UndiciHttpHandler } from '@smithy/undici-http-handler';
import { SteptrailError } from '../../core/errors.js';
import { messageOf } from '../../core/json.js';
import { proxyDispatcher } from '../network/dispatcher.js';
import type { Env } from '../project.js';
import { retryStrategy } from './s3-retries.js';
import type { BlobEntry, BlobStore } from './store.js';

/** For the credentials and all attempts together. */
const TIMEOUT_MS = 50_000;

export interface AccessKeys {
  readonly accessKeyId: string;
  readonly secretAccessKey: string;
  readonly sessionToken?: string;
}

interface BucketSettings {
  /** As the user wrote it, for messages. */
  readonly location: string;
  readonly bucket: string;
  readonly prefix: readonly string[];
  readonly env: Env;
  /** Without it, the SDK looks for a profile or a role. */
  readonly readKeys: (() => AccessKeys) | undefined;
}

function createClient({ env, readKeys }: BucketSettings): S3Client {
  // It warns on Node 20 that its later versions need Node 22. No user could act on that.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
  const endpoint = (env.AWS_ENDPOINT_URL_S3 ?? env.AWS_ENDPOINT_URL)?.replace(/\/+$/, '');
  return new S3Client({
    // The SDK asks again only for credentials that are about to expire.
    credentials: readKeys && (() => Promise.resolve({ ...readKeys(), expiration: new Date(Date.now() + 1000) })),
    profile: env.AWS_PROFILE,
    // Where values are stored must not depend on the ~/.aws/config of whoever runs a command.
    region: env.AWS_REGION ?? 'us-east-1',
    endpoint,
    ignoreConfiguredEndpointUrls: true,
    // These choose among AWS's own hosts. With either in a profile, the SDK would refuse any other endpoint.
    ...(endpoint !== undefined && { useFipsEndpoint: false, useDualstackEndpoint: false }),
    // Not every compatible server knows buckets as host names, or the newer checksums. A value's key is its checksum.
    forcePathStyle: true,
    requestChecksumCalculation: 'WHEN_REQUIRED',
    responseChecksumValidation: 'WHEN_REQUIRED',
    expectContinueHeader: false,
    retryStrategy,
    requestHandler: new UndiciHttpHandler({ dispatcher: proxyDispatcher(env) }),
  });
}

async function download(client: S3Client, command: GetObjectCommand, abortSignal: AbortSignal): Promise<Uint8Array> {
  let bytes: Uint8Array | undefined;
  // The SDK's retries end with the headers. Read within them, a body that breaks off is fetched again too.
  command.middlewareStack.add(
    (next) => async (request) => {
      const answer = await next(request);
      bytes = await answer.output?.Body?.transformToByteArray();
      return answer;
    },
    { step: 'deserialize', priority: 'high' },
  );
  await client.send(command, { abortSignal });
  return bytes ?? new Uint8Array();
}

/** The status and code of a server's refusal. Its message is left out, since some quote the request with its token. */
function refusalOf(error: unknown): string | undefined {
  const { $metadata, Code: code } = error as Partial<S3ServiceException> & { Code?: string };
  const status = $metadata?.httpStatusCode ?? 0;
  return status < 300 ? undefined : [status, code].join(' ').trim();
}

export function openBucket(settings: BucketSettings): BlobStore {
  const { location, bucket, prefix } = settings;
  const client = createClient(settings);
  const objectAt = (key: string): { Bucket: string; Key: string } => ({
    Bucket: bucket,
    Key: [...prefix, key].join('/'),
  });

  /** Left to the SDK, this would outlast the request's timeout, and a refusal by STS would read as the bucket's. */
  async function awaitCredentials(timeout: AbortSignal): Promise<void> {
    const timedOut = once(timeout, 'abort').then(() => Promise.reject(new Error('their source did not answer')));
    await Promise.race([client.config.credentials(), timedOut]).catch((error: unknown) => {
      const refusal = refusalOf(error);
      const reason = refusal === undefined ? messageOf(error) : `their source answered with ${refusal}`;
      throw new SteptrailError(
        'INVALID_INPUT',
        `There are no AWS credentials for ${location} (${reason}). Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or give this machine a role.`,
      );
    });
  }

  async function request<T>(method: string, send: (timeout: AbortSignal) => Promise<T>): Promise<T> {
    const timeout = AbortSignal.timeout(TIMEOUT_MS);
    await awaitCredentials(timeout);
    return send(timeout).catch((error: unknown) => {
      const refusal = refusalOf(error);
      throw new Error(
        refusal === undefined
          ? `${method} failed for ${location}: ${messageOf(error)}`
          : `${location} answered ${method} with ${refusal}.`,
      );
    });
  }

  async function list(): Promise<BlobEntry[]> {
    const { Key: Prefix } = objectAt('');
    const entries: BlobEntry[] = [];
    let ContinuationToken: string | undefined;
    do {
      const command = new ListObjectsV2Command({ Bucket: bucket, Prefix, ContinuationToken });
      const page = await request('LIST', (abortSignal) => client.send(command, { abortSignal }));
      for (const { Key = '', Size = 0, LastModified = new Date() } of page.Contents ?? [])
        entries.push({ key: Key.slice(Prefix.length), bytes: Size, storedAt: LastModified.getTime() });
      ContinuationToken = page.NextContinuationToken;
    } while (ContinuationToken);
    return entries;
  }

  async function removeIfUnchanged({ key, storedAt }: BlobEntry): Promise<boolean> {
    const [head, remove] = [new HeadObjectCommand(objectAt(key)), new DeleteObjectCommand(objectAt(key))];
    const { LastModified } = await request('HEAD', (abortSignal) => client.send(head, { abortSignal }));
    // A header gives whole seconds, and some servers' lists give more.
    if (!LastModified || LastModified.getTime() > storedAt) return false;
    await request('DELETE', (abortSignal) => client.send(remove, { abortSignal }));
    return true;
  }

  return {
    location,
    list,
    removeIfUnchanged,
    getStart(key, bytes) {
      const command = new GetObjectCommand({ ...objectAt(key), Range: `bytes=0-${bytes - 1}` });
      return request('GET', (timeout) => download(client, command, timeout));
    },
    check: () => awaitCredentials(AbortSignal.timeout(TIMEOUT_MS)),
    async put(key, bytes) {
      const command = new PutObjectCommand({ ...objectAt(key), Body: bytes });
      await request('PUT', (abortSignal) => client.send(command, { abortSignal }));
    },
    get: (key) => request('GET', (timeout) => download(client, new GetObjectCommand(objectAt(key)), timeout)),
  };
}
