import { ListObjectsV2Command, S3Client, type S3ClientConfig } from '@aws-sdk/client-s3';
import { parseS3 } from '../locations.js';
import { isWordless, regionNamedBy, statusOf } from './errors.js';
import { patiently } from './patience.js';

/** The second is for what the SDK mends by itself: a skewed clock, or credentials that have just expired. */
const SDK_ATTEMPTS = 2;
const CONNECT_TIMEOUT_MS = 5000;
const SILENCE_TIMEOUT_MS = 30_000;

const bucketRegions = new Map<string, string>();
let defaultRegion: Promise<string> | undefined;

/** A client for each region that a bucket turns out to be in. */
export class Clients {
  private readonly byRegion = new Map<string, S3Client>();

  /** The requests of `patient` clients ride out an outage. */
  constructor(private readonly options: { patient: boolean }) {}

  /** Runs `action`, and once more if it went to the wrong region. */
  async use<Result>(location: string, action: (client: S3Client) => Promise<Result>): Promise<Result> {
    const { Bucket, Key } = parseS3(location);
    const region = bucketRegions.get(Bucket) ?? (await (defaultRegion ??= findDefaultRegion()));
    const client = this.in(region);
    try {
      return await action(client);
    } catch (error) {
      const cause = isBareRefusal(error) ? await refusalInWords(client, Bucket, Key, error) : error;
      const home = regionNamedBy(cause);
      if (home === undefined || home === region) throw cause;
      bucketRegions.set(Bucket, home);
      return action(this.in(home));
    }
  }

  private in(region: string): S3Client {
    let client = this.byRegion.get(region);
    if (client) return client;
    this.byRegion.set(region, (client = new S3Client({ ...settings(), region })));
    if (this.options.patient) {
      client.middlewareStack.add((next) => (args) => patiently(() => next(args)), { priority: 'high' });
    }
    return client;
  }
}

function isBareRefusal(error: unknown): boolean {
  return [301, 400].includes(statusOf(error) ?? 0) && isWordless(error) && regionNamedBy(error) === undefined;
}

/** A listing is refused for the same reason as a HEAD request was, and its reply has a body that says why. */
function refusalInWords(client: S3Client, Bucket: string, Prefix: string, bare: unknown): Promise<unknown> {
  return client.send(new ListObjectsV2Command({ Bucket, Prefix, MaxKeys: 1 })).then(
    () => bare,
    (error: unknown) => (statusOf(error) === statusOf(bare) ? error : bare),
  );
}

function isOtherStore(): boolean {
  return Boolean(process.env.AWS_ENDPOINT_URL_S3 || process.env.AWS_ENDPOINT_URL);
}

function settings(): S3ClientConfig {
  const { AWS_MAX_ATTEMPTS, AWS_REQUEST_CHECKSUM_CALCULATION } = process.env;
  return {
    // Other stores seldom have a DNS name for each bucket.
    forcePathStyle: isOtherStore(),
    // Many reject the CRC-32 headers too. The signature's SHA-256 covers each body all the same.
    ...(isOtherStore() &&
      !AWS_REQUEST_CHECKSUM_CALCULATION && {
        requestChecksumCalculation: 'WHEN_REQUIRED',
        responseChecksumValidation: 'WHEN_REQUIRED',
      }),
    ...(!AWS_MAX_ATTEMPTS && { maxAttempts: SDK_ATTEMPTS }),
    requestHandler: { connectionTimeout: CONNECT_TIMEOUT_MS, socketTimeout: SILENCE_TIMEOUT_MS },
  };
}

async function findDefaultRegion(): Promise<string> {
  // The SDK's notice about future Node versions is meant for whoever chose its version, not for a job's user.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
  const named = process.env.AWS_REGION || process.env.AWS_DEFAULT_REGION;
  if (named) return named;
  // Other stores take any region, so the SDK's search for one, which ends at EC2's metadata service, is left out.
  const configured = isOtherStore() ? undefined : await new S3Client().config.region().catch(() => undefined);
  return configured ?? 'us-east-1';
}
