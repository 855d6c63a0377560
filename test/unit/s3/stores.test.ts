import { setTimeout as sleep } from 'node:timers/promises';
import { jest } from '@jest/globals';
import { storage } from '../../../services/lib/storage/index.js';
import { patiently } from '../../../services/lib/storage/s3/patience.js';
import { s3Error, startFakeS3 } from '../../support/fake-s3.js';
import { awsSettings } from '../../support/minio.js';
import { folder, mr } from '../../support/mr.js';

const text = Buffer.from('a b\n');
let store: Awaited<ReturnType<typeof startFakeS3>>;

beforeAll(async () => {
  store = await startFakeS3();
  Object.assign(process.env, awsSettings(store.endpoint));
});
afterEach(() => {
  jest.useRealTimers();
  store.intercept = () => {};
  store.objects.clear();
});
afterAll(() => store.stop());

test('keys with doubled slashes are read, and the markers of folders are not', async () => {
  for (const key of ['in/a', 'in//a', 'in///b', 'in/sub//c']) store.objects.set(key, text);
  for (const key of ['in/', 'in//']) store.objects.set(key, Buffer.alloc(0));
  const { stdout, stderr } = await mr(['run', 'wc', 's3://test/in'], { cwd: folder() });
  expect({ stdout, stderr }).toMatchObject({ stdout: 'a 4\nb 4\n' });
});

test('an empty page that is not the last does not end a listing', async () => {
  store.objects.set('in/a', text);
  const truncated = (rest: string) => ({
    status: 200,
    body: `<ListBucketResult><IsTruncated>true</IsTruncated>${rest}</ListBucketResult>`,
  });
  store.intercept = ({ url }) =>
    /list-type/.test(url!) && !/token/.test(url!) && truncated('<NextContinuationToken>2</NextContinuationToken>');
  expect(await storage.stat('s3://test/in')).toMatchObject({ isFolder: true });
  expect(await storage.list('s3://test/in')).toMatchObject([{ name: 'a' }]);
  expect(await storage.stat('s3://test/none')).toBeUndefined();
  store.intercept = () => truncated('');
  await expect(storage.list('s3://test/in')).rejects.toThrow('cut a listing short');
});

test('a slow store with no conditional delete and no CRC-32 gets the result, and keeps no claim', async () => {
  store.intercept = async ({ method, headers }) => {
    if (Object.keys(headers).some((name) => name.includes('checksum'))) return s3Error(400, 'InvalidArgument');
    if (method === 'DELETE' && headers['if-match']) return s3Error(501, 'NotImplemented');
    if (headers['x-amz-meta-millrace-upload']) await sleep(4500);
  };
  const args = ['run', 'wc', 'in', '-o', 's3://test/out', '--stall-timeout', '3s', '--max-attempts', '1'];
  const env = { XDG_STATE_HOME: folder() };
  expect(await mr(args, { cwd: folder({ in: text }), env })).toMatchObject({ code: 0 });
  expect([...store.objects.keys()].sort()).toEqual(['out/_SUCCESS', 'out/mr-out-0']);
});

test.each([
  ['header', { status: 400, headers: { 'x-amz-bucket-region': 'af-south-1' } }],
  ['message', s3Error(400, 'IllegalLocationConstraintException', 'The af-south-1 location constraint is incompatible')],
  ['redirect', { status: 301, headers: { 'x-amz-bucket-region': 'af-south-1' } }],
])("a bucket's region is learnt once, from a %s", async (bucket, refusal) => {
  let refusals = 0;
  store.objects.set('a', text);
  store.intercept = ({ headers }) => !headers.authorization!.includes('/af-south-1/') && (refusals++, refusal);
  expect(await storage.stat(`s3://${bucket}/a`)).toMatchObject({ bytes: text.length });
  refusals = 0;
  expect(await storage.readWhole(`s3://${bucket}/a`)).toEqual(text);
  expect(refusals).toBe(0);
});

test('a bare HTTP 400 is given its cause', async () => {
  store.intercept = () => s3Error(400, 'ExpiredToken', 'The provided token has expired.');
  await expect(storage.stat('s3://test/a')).rejects.toThrow('token has expired');
});

test('a job goes on through failed lookups of credentials and HTTP 500', async () => {
  let [lookups, requests] = [0, 0];
  const keys = { AccessKeyId: 'a', SecretAccessKey: 'b', Token: 'c', Expiration: '2999-01-01T00:00:00Z' };
  store.objects.set('in', text);
  store.intercept = ({ url }) => {
    if (url === '/credentials')
      return ++lookups % 3 > 0 ? { status: 500 } : { status: 200, body: JSON.stringify(keys) };
    return ++requests <= 8 && s3Error(500, 'InternalError');
  };
  const cwd = folder();
  const env = {
    HOME: cwd,
    AWS_ACCESS_KEY_ID: '',
    AWS_SECRET_ACCESS_KEY: '',
    AWS_CONTAINER_CREDENTIALS_FULL_URI: `${store.endpoint}/credentials`,
  };
  expect(await mr(['run', 'wc', 's3://test/in', '--max-attempts', '1'], { cwd, env })).toMatchObject({
    stdout: 'a 1\nb 1\n',
  });
  expect(lookups).toBeGreaterThanOrEqual(6);
});

test.each([
  [{ $metadata: { httpStatusCode: 500 } }, 70, 'done'],
  [{ name: 'CredentialsProviderError' }, 70, 'done'],
  [{ code: 'ECONNREFUSED' }, 70, 'done'],
  [{ $metadata: { httpStatusCode: 500 } }, 100, 'failed'],
  [{ $metadata: { httpStatusCode: 403 } }, 1, 'failed'],
])('after a first answer, %j for %i s leaves a request %s', async (error, seconds, outcome) => {
  await patiently(async () => {});
  jest.useFakeTimers();
  const endMs = Date.now() + seconds * 1000;
  const request = patiently(() => (Date.now() < endMs ? Promise.reject(error) : Promise.resolve('done')));
  const settled = request.catch(() => 'failed');
  await jest.runAllTimersAsync();
  expect(await settled).toBe(outcome);
});
