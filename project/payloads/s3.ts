/** A bucket, through the AWS SDK. */
import { GetObjectCommand, PutObjectCommand, S3Client, type S3ServiceException } from '@aws-sdk/client-s3';
import { UndiciHttpHandler } from '@smithy/undici-http-handler';
import { SteptrailError } from '../../core/errors.js';
import { messageOf } from '../../core/json.js';
import { proxyDispatcher } from '../dispatcher.js';
import type { Env } from '../project.js';
import type { BlobStore } from './blob-stores.js';

const ATTEMPTS = 4;
/** For all attempts together. */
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
  // It warns on Node 20 of its own later versions, which package.json does not admit.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
  return new S3Client({
    // The SDK asks again only for credentials that are about to expire.
    credentials: readKeys && (() => Promise.resolve({ ...readKeys(), expiration: new Date(Date.now() + 1000) })),
    profile: env.AWS_PROFILE,
    // Where values are stored must not depend on the ~/.aws/config of whoever runs a command.
    region: env.AWS_REGION ?? 'us-east-1',
    endpoint: (env.AWS_ENDPOINT_URL_S3 ?? env.AWS_ENDPOINT_URL)?.replace(/\/+$/, ''),
    ignoreConfiguredEndpointUrls: true,
    // Not every compatible server knows buckets as host names, or the newer checksums. A value's key is its checksum.
    forcePathStyle: true,
    requestChecksumCalculation: 'WHEN_REQUIRED',
    responseChecksumValidation: 'WHEN_REQUIRED',
    expectContinueHeader: false,
    maxAttempts: ATTEMPTS,
    requestHandler: new UndiciHttpHandler({ dispatcher: proxyDispatcher(env) }),
  });
}

async function download(client: S3Client, command: GetObjectCommand): Promise<Uint8Array> {
  let bytes: Uint8Array | undefined;
  // The SDK's retries end with the headers. Read within them, a body that breaks off is fetched again too.
  command.middlewareStack.add(
    (next) => async (request) => {
      const answer = await next(request);
      bytes = await answer.output?.Body?.transformToByteArray().catch((cause: unknown) => {
        throw Object.assign(new Error(messageOf(cause), { cause }), { $retryable: {} });
      });
      return answer;
    },
    { step: 'deserialize', priority: 'high' },
  );
  await client.send(command, { abortSignal: AbortSignal.timeout(TIMEOUT_MS) });
  return bytes ?? new Uint8Array();
}

/** A server's own words are left out: some quote the request, with its session token. */
function failureOf(location: string, method: string, error: unknown): Error {
  const { $metadata, Code: code } = error as Partial<S3ServiceException> & { Code?: string };
  const status = $metadata?.httpStatusCode ?? 0;
  if (status < 300) return new Error(`${method} failed for ${location}: ${messageOf(error)}`);
  return new Error(`${location} answered ${method} with ${[status, code].join(' ').trim()}.`);
}

export function openBucket(settings: BucketSettings): BlobStore {
  const { location, bucket, prefix } = settings;
  const client = createClient(settings);
  const objectAt = (key: string): { Bucket: string; Key: string } => ({
    Bucket: bucket,
    Key: [...prefix, key].join('/'),
  });
  return {
    async check() {
      await client.config.credentials().catch((error: unknown) => {
        throw new SteptrailError(
          'INVALID_INPUT',
          `There are no AWS credentials for ${location} (${messageOf(error)}). Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or give this machine a role.`,
        );
      });
    },
    async put(key, bytes) {
      const command = new PutObjectCommand({ ...objectAt(key), Body: bytes });
      await client.send(command, { abortSignal: AbortSignal.timeout(TIMEOUT_MS) }).catch((error: unknown) => {
        throw failureOf(location, 'PUT', error);
      });
    },
    get: (key) =>
      download(client, new GetObjectCommand(objectAt(key))).catch((error: unknown) => {
        throw failureOf(location, 'GET', error);
      }),
  };
}
