import type { S3Client } from '@aws-sdk/client-s3';
import { StoreUnavailable, type Register } from '../storage.js';
import { Clients } from './client.js';
import { explain, mayPass, statusOf } from './errors.js';
import { getObject, putIf } from './objects.js';

/** With connections of their own, so that these requests never queue behind a job's copies. */
const clients = new Clients({ patient: false });

export function registerAt(location: string): Register {
  const on = <Result>(action: (client: S3Client) => Promise<Result>): Promise<Result> =>
    clients.use(location, action).catch((error: unknown) => {
      const explained = explain(error, location);
      throw mayPass(error) ? new StoreUnavailable(explained.message) : explained;
    });
  return {
    read: () => on((client) => getObject(client, location)),
    replace: (contents, version) =>
      on((client) =>
        putIf(client, location, contents, version).catch((error: unknown) => {
          // A store that does not know the condition refuses every such write.
          if (statusOf(error) === 501) return undefined;
          throw error;
        }),
      ),
  };
}
