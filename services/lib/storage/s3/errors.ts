import { errorCode, errorMessage, MillraceError } from '../../job/failure.js';

const SETTINGS_HINT =
  'S3 is reached with the usual AWS settings, on every machine of the job: ' +
  'AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY or AWS_PROFILE, AWS_REGION, and AWS_ENDPOINT_URL for other stores.';
const REGION_HINT = "If the bucket is in another region, set AWS_REGION to the bucket's.";
const NETWORK_CODES = /^E(CONN(RESET|REFUSED|ABORTED)|PIPE|TIMEDOUT|(HOST|NET)(UNREACH|DOWN)|NOTFOUND|AI_AGAIN)$/;

interface SdkError extends Error {
  $metadata?: { httpStatusCode?: number };
  $response?: { headers?: Record<string, string | undefined> };
  /** Of an `AuthorizationHeaderMalformed`. */
  Region?: string;
}

export function statusOf(error: unknown): number | undefined {
  return (error as SdkError | undefined)?.$metadata?.httpStatusCode;
}

function nameOf(error: unknown): string | undefined {
  return (error as Error | undefined)?.name;
}

export function lacksCredentials(error: unknown): boolean {
  return nameOf(error) === 'CredentialsProviderError' || nameOf(error) === 'ProviderError';
}

/** Whether the same request may succeed later. */
export function mayPass(error: unknown): boolean {
  const status = statusOf(error) ?? 0;
  if (status >= 500) return status !== 501;
  // 409 answers a conditional write that met another in flight.
  if ([408, 409, 429].includes(status) || lacksCredentials(error)) return true;
  // A copy that fails after its headers were sent has the status 200.
  const isPassing = /^(TimeoutError|RequestTimeout|SlowDown|InternalError)$/.test(nameOf(error) ?? '');
  return isPassing || NETWORK_CODES.test(errorCode(error) ?? '');
}

/** The reply to a HEAD request has no body, and so no message. */
export function isWordless(error: unknown): boolean {
  return /^(Unknown(Error)?)?$/.test(errorMessage(error));
}

/** Where the bucket is, if the error says that it was looked for elsewhere. An opt-in region answers 400, not 301. */
export function regionNamedBy(error: unknown): string | undefined {
  if (![301, 307, 400].includes(statusOf(error) ?? 0)) return undefined;
  const { $response, Region, message } = error as SdkError;
  return (
    $response?.headers?.['x-amz-bucket-region'] ?? Region ?? /^The (\S+-\d+) location constraint/.exec(message)?.[1]
  );
}

/** Undefined if there is no such key. A missing bucket stays an error, where the reply tells the two apart. */
export async function unlessMissing<Reply>(request: Promise<Reply>): Promise<Reply | undefined> {
  try {
    return await request;
  } catch (error) {
    if (statusOf(error) === 404 && nameOf(error) !== 'NoSuchBucket') return undefined;
    throw error;
  }
}

/** Words an error of the SDK. One that no retry can mend fails the job at once. */
export function explain(error: unknown, location: string): MillraceError {
  if (error instanceof MillraceError) return error;
  const status = statusOf(error);
  const cannotReach = (reason: string, hint = SETTINGS_HINT): MillraceError =>
    new MillraceError('path-unreachable', `cannot reach ${location}: ${reason}`, { hint });
  if (nameOf(error) === 'NoSuchBucket') return cannotReach('there is no such bucket');
  if (lacksCredentials(error)) return cannotReach(`no AWS credentials were found (${errorMessage(error)})`);
  const reason = isWordless(error) ? (errorCode(error) ?? `HTTP ${status}`) : errorMessage(error);
  if (status === 401 || status === 403) return cannotReach(`access is denied (${reason})`);
  if (status === 301 || nameOf(error) === 'IllegalLocationConstraintException') return cannotReach(reason, REGION_HINT);
  const hint = status === undefined ? SETTINGS_HINT : status === 400 && isWordless(error) ? REGION_HINT : '';
  return new MillraceError('storage-error', `S3 failed on ${location}: ${reason}`, { hint });
}
