import { randomBytes } from 'node:crypto';
import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { CreateBucketCommand, ListObjectsV2Command, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { freePort, launch } from '../support/processes.js';
import { writeFiles } from '../support/project.js';
import { until } from '../support/until.js';

/** `.ci/setup/seaweedfs.sh` sets it. */
export const WEED = process.env.TEST_WEED;

/** A real S3-compatible server on loopback, which checks signatures, with one bucket. */
export async function startSeaweedfs() {
  if (!WEED) throw new Error('TEST_WEED must name the weed binary of SeaweedFS.');
  const dir = mkdtempSync(join(process.env.TEST_SCRATCH!, 'weed-'));
  const [accessKey, secretKey] = ['test-access', 'test-secret-5c8e'];
  writeFiles(dir, {
    's3.json': { identities: [{ name: 'test', credentials: [{ accessKey, secretKey }], actions: ['Admin'] }] },
  });
  const ports: Record<string, number> = {};
  for (const part of ['master', 'volume', 'filer', 's3'])
    for (const flag of [`${part}.port`, `${part}.port.grpc`]) ports[flag] = await freePort();
  const flags = {
    ...ports,
    dir,
    ip: '127.0.0.1',
    'ip.bind': '127.0.0.1',
    'master.telemetry': false,
    'master.peers': 'none',
    'master.volumeSizeLimitMB': 200,
    'volume.minFreeSpace': 0,
    'filer.localSocket': join(dir, 'filer.sock'),
    s3: true,
    's3.config': join(dir, 's3.json'),
    's3.localSocket': join(dir, 's3.sock'),
    's3.port.iceberg': 0,
  };
  launch(WEED, ['server', ...Object.entries(flags).map(([name, value]) => `-${name}=${value}`)], { cwd: dir });

  const url = `http://127.0.0.1:${ports['s3.port']}`;
  const client = new S3Client({
    endpoint: url,
    region: 'us-east-1',
    forcePathStyle: true,
    credentials: { accessKeyId: accessKey, secretAccessKey: secretKey },
    maxAttempts: 1,
  });
  const Bucket = 'payloads';
  await until(async () => {
    // An earlier try may have made it.
    await client.send(new CreateBucketCommand({ Bucket })).catch(() => undefined);
    // A new SeaweedFS can take over 10 s to store its first large object, which would outlast a heartbeat timeout.
    return client.send(new PutObjectCommand({ Bucket, Key: 'ready', Body: randomBytes(20_000_000) }));
  }, 100_000);
  return {
    env: {
      STEPTRAIL_PAYLOAD_STORE: 's3://payloads/team a',
      AWS_ENDPOINT_URL_S3: url,
      AWS_ACCESS_KEY_ID: accessKey,
      AWS_SECRET_ACCESS_KEY: secretKey,
      AWS_SESSION_TOKEN: undefined,
    },
    list: async () => (await client.send(new ListObjectsV2Command({ Bucket }))).Contents!.map(({ Key }) => Key),
  };
}
