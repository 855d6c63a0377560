// How long a failing request is tried again. The SDK's own retries end within seconds, share a quota that an outage
// uses up, and leave out the search for credentials.
import { isInTask } from '../waiting.js';
import { lacksCredentials, mayPass, statusOf } from './errors.js';

const OUTAGE_MS = 90_000;
/** A store that has never answered is more likely a wrong setting than an outage. */
const FIRST_CONTACT_MS = 4000;
const FIRST_PAUSE_MS = 50;
const MAX_PAUSE_MS = 3000;
const CREDENTIAL_SERVICES = [
  'AWS_CONTAINER_CREDENTIALS_FULL_URI',
  'AWS_CONTAINER_CREDENTIALS_RELATIVE_URI',
  'AWS_EC2_METADATA_SERVICE_ENDPOINT',
  'AWS_WEB_IDENTITY_TOKEN_FILE',
];

let hasAnswered = false;

export async function patiently<Result>(request: () => Promise<Result>): Promise<Result> {
  let failingSinceMs: number | undefined;
  for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(2 * pauseMs, MAX_PAUSE_MS)) {
    try {
      const result = await request();
      hasAnswered = true;
      return result;
    } catch (error) {
      hasAnswered ||= statusOf(error) !== undefined;
      failingSinceMs ??= performance.now();
      if (!mayPass(error) || performance.now() - failingSinceMs >= patienceFor(error)) throw error;
    }
    await new Promise((resolve) => setTimeout(resolve, (pauseMs * (1 + Math.random())) / 2));
  }
}

function patienceFor(error: unknown): number {
  // Whoever sets this has chosen how often to try, and the SDK has done so.
  if (process.env.AWS_MAX_ATTEMPTS) return 0;
  const isServiceDown = lacksCredentials(error) && CREDENTIAL_SERVICES.some((name) => process.env[name]);
  return hasAnswered || isInTask() || isServiceDown ? OUTAGE_MS : FIRST_CONTACT_MS;
}
