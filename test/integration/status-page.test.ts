import { openPage } from '../support/browser.js';
import { ask, selfSigned } from '../support/http.js';
import { folder, freeAddress, start } from '../support/mr.js';
import { GATE, standingCluster } from '../support/standing-cluster.js';

const markup = (place: string) => `<img src=${place} onerror=alert(1)>"'&amp;`;

test('HTML in a file name, job name, key, counter, error or log stays text', async () => {
  const [input, plugin] = [`${markup('file')}.txt`, `${markup('job')}.mjs`];
  const cluster = await standingCluster({
    [input]: `${markup('key')}\n`.repeat(3),
    [plugin]: `export default {
      map(line, { emit, count, task }) {
        console.log(line.replace('key', 'log'));
        if (task.attempt === 1) throw new Error(line.replace('key', 'error'));
        count(line.replace('key', 'counter'));
        count('constructor');
        emit(line, 1);
      },
      reduce: (key, values) => [...values].length,
    };`,
  });
  cluster.addWorker(1);
  expect(await cluster.mr('run', plugin, input, '-o', markup('output'))).toMatchObject({ code: 0 });
  const { page, problems, requests, shows } = await openPage();
  await page.goto(`http://${cluster.http}/`);

  await shows('h1', markup('job'));
  await shows('article > header', markup('output'));
  await shows('.hot-keys', '<img src=key onerror=alert(1)>');
  await shows('.counters', markup('counter'));
  await shows('.counters', 'constructor');
  await shows('.failures pre', markup('error'));
  await shows('.failures .log', markup('log'));
  await page.click('.lane .bar.failed');
  await shows('.attempt', markup('file'));
  await shows('.attempt .log', markup('log'));

  expect(await page.locator('.lane .bar.retry').count()).toBe(1);
  expect(await page.locator('img').count()).toBe(1);
  expect(problems).toEqual([]);
  expect(new Set(requests.map((url) => new URL(url).host))).toEqual(new Set([cluster.http]));
});

test('with the token as its password, the page follows a job live, and says when the coordinator is gone', async () => {
  const files = { 'in.txt': 'a\n', 'held.mjs': `${GATE} export default { map: () => gate('go') };` };
  const cluster = await standingCluster(files, { env: { MR_TOKEN: 'open-sesame' } });
  const { page, requests, shows } = await openPage({ httpCredentials: { username: 'me', password: 'open-sesame' } });
  await page.goto(`http://${cluster.http}/`);
  await shows('h1', 'No jobs yet');

  cluster.start('run', 'held.mjs', 'in.txt', '-o', 'out');
  await shows('.verdict', 'No worker is connected');
  cluster.addWorker(1);
  await page.click('.lane .bar.running');
  await shows('.attempt', 'in.txt');
  cluster.open('go');
  await shows('.title .badge', 'succeeded');
  await shows('.attempt', 'accepted');

  cluster.coordinator.kill('SIGKILL');
  await shows('.offline', 'Cannot refresh');
  expect(await page.textContent('h1')).toContain('held');
  expect(requests.join() + cluster.coordinator.output.stderr).not.toContain('open-sesame');
});

test('the TLS flags cover the page', async () => {
  const { cert, certPath, keyPath } = selfSigned();
  const [listen, http] = [await freeAddress(), await freeAddress()];
  const flags = ['--listen', listen, '--http', http, '--tls-cert', certPath, '--tls-key', keyPath];
  await start(['coordinator', '--state', 'state', ...flags], { cwd: folder() }).says(/https:\/\//);

  await expect(ask(`http://${http}/metrics`)).rejects.toThrow();
  expect((await ask(`https://${http}/metrics`, { ca: cert })).body).toContain('millrace_workers 0');
});
