// The page in the hands of someone who is looking for what is wrong.
import type { Page } from 'playwright-core';
import { openPage } from '../support/browser.js';
import { range } from '../support/ledger-job.js';
import { GATE, standingCluster } from '../support/standing-cluster.js';

const filesOf = (count: number) => Object.fromEntries(range(count).map((n) => [`in/${100 + n}.txt`, `record-${n}\n`]));
const oneMapPerFile = ['in', '-o', 'out', '--split-size', '4KiB'];
const focused = (page: Page, selector: string) => page.locator(`${selector}:focus`).waitFor();

async function pageOf(cluster: { http: string }) {
  const opened = await openPage({ viewport: { width: 1200, height: 700 } });
  await opened.page.goto(`http://${cluster.http}/`);
  return opened;
}

test('a lost worker stays in view with its redone maps, and a slow reduce shows its key and size', async () => {
  const longKey = `hot ${'very-long-key-'.repeat(3)}end`;
  const cluster = await standingCluster({
    ...filesOf(3),
    'job.mjs': `${GATE} export default {
      async map(line, { emit, count }) {
        if (line === 'record-2') await gate('map');
        count('${'a long counter name, '.repeat(6)}end');
        for (let n = 0; n < 500; n++) emit('${longKey}', n);
      },
      reduce: async (key, values) => (await gate('reduce'), [...values].length),
    };`,
  });
  const holder = cluster.addWorker(1);
  const [, holderId] = await holder.says(/worker (\S+) at/);
  const client = cluster.start('run', 'job.mjs', ...oneMapPerFile, '-r', '2');
  await cluster.untilJob('job', ({ job }) => job.passes[0].map.accepted === 2 && job.passes[0].map.running === 1);
  holder.kill('SIGKILL');
  await client.says(new RegExp(`warning: lost worker ${holderId}[^]*lost the output of 2 map tasks`));

  const { page, shows, problems } = await pageOf(cluster);
  await shows('.worker.lost', holderId);
  await shows('.trouble', `lost worker ${holderId}`);
  cluster.addWorker(1);
  cluster.open('map');
  await shows('.tile', '2 redone');
  await shows('.row:has(.badge)', holderId);
  expect(await page.locator('.lane .bar.lost').count()).toBe(2);
  await page.click('.trouble .chip:has-text("map 0")');
  await shows('.attempt', `It redoes #1, whose output on ${holderId} was lost: worker ${holderId} went away`);
  await page.keyboard.press('Escape');

  await shows('.now tr:has-text("KiB")', `reduce on key "${longKey}"`);
  const [slow] = /reduce \d/.exec(await page.innerText('.now tr:has-text("KiB")'))!;
  cluster.open('reduce');
  await shows(`.hot-keys tr:has-text("${longKey}") a`, slow);
  const isCut = (cell: Element) => cell.scrollWidth > cell.clientWidth;
  for (const card of ['.counters', '.hot-keys']) {
    for (const part of ['.wrapped', '.scroll'])
      expect(await page.locator(`${card} ${part}`).evaluate(isCut)).toBe(false);
  }
  expect(problems).toEqual([]);
});

test('one faulty line is one group, and each attempt opens in view by keyboard, with its stack and its log', async () => {
  const cluster = await standingCluster({
    ...filesOf(22),
    'job.mjs': `import { mkdirSync } from 'node:fs';
    export default { map(line) {
      const isFirstTry = mkdirSync(process.env.GATES + '/' + line, { recursive: true });
      if (!isFirstTry) return;
      for (let n = 0; n < 200; n++) console.log('\\x1b[31m' + line + ' says ' + n + '\\x1b[0m');
      throw new Error('503 for ' + line);
    } };`,
  });
  cluster.addWorker(2);
  expect(await cluster.mr('run', 'job.mjs', ...oneMapPerFile, '-r', '1')).toMatchObject({ code: 0 });
  const { page, shows } = await pageOf(cluster);
  await shows('.failure', '22 × plugin-error');
  await shows('.failure', 'and 10 more');
  expect(await page.locator('.failure').count()).toBe(1);

  await page.keyboard.press('Tab');
  await page.keyboard.press('Enter');
  await page.keyboard.press('Tab');
  await focused(page, '.lane .bar');
  await page.keyboard.press('ArrowRight');
  await focused(page, '.lane .bar:nth-child(2)');
  await page.keyboard.press('ArrowLeft');
  await page.keyboard.press('Enter');
  await focused(page, '.attempt');
  await shows('.attempt .error', '503 for record-');
  await shows('.attempt .error', 'at map (job.mjs:6');
  await page.keyboard.press('Escape');
  await focused(page, '.lane .bar');

  await page.click('.failure .chip:has-text("map 7 ")');
  await shows('.attempt .log', 'record-7 says 199');
  const log = await page.locator('.attempt .log pre').evaluate((pre) => ({
    hasCodes: /\[\d+m/.test(pre.textContent!),
    isAtEnd: pre.scrollTop > 0 && pre.scrollTop + pre.clientHeight >= pre.scrollHeight - 2,
    isInView: pre.getBoundingClientRect().top >= 0 && pre.getBoundingClientRect().bottom <= innerHeight,
  }));
  expect(log).toEqual({ hasCodes: false, isAtEnd: true, isInView: true });

  cluster.coordinator.kill('SIGSTOP');
  await page.locator('.failure .chip:has-text("map 8 ")').press('Enter');
  await shows('.attempt h2', 'map 8,');
  expect(await page.innerText('.attempt')).not.toContain('record-7');
  await page.locator('.offline', { hasText: /does not answer\. Last updated \d s ago/ }).waitFor();
  cluster.coordinator.kill('SIGCONT');
  await shows('.attempt .log', 'record-8 says 199');
  await shows('.age', 'Updated');

  await page.goto(page.url().replace(/attempt=\d+/, 'attempt=9999'));
  await page.reload();
  await shows('.attempt', 'This job has no such attempt');
  await shows('.title', 'succeeded');
});

test('a new job takes neither the page nor the focus, rounds have numbers, and wc claims no count', async () => {
  const cluster = await standingCluster({
    'in.txt': 'a b\n',
    'rounds.mjs': `export default { steps: [{
      name: 'grow',
      map(record, { emit, count }) {
        if (typeof record === 'string') count('changed');
        emit('key', 1);
      },
      reduce: (key, values) => [...values].length,
      repeat: { while: 'changed', max: 3 },
    }] };`,
  });
  cluster.addWorker(1);
  expect(await cluster.mr('run', 'wc', 'in.txt', '-o', 'counts')).toMatchObject({ code: 0 });
  const { page, shows } = await pageOf(cluster);
  await shows('.stages tr:has-text("map")', 'not counted');
  expect(await page.innerText('.tiles')).not.toContain('0 records/s');
  await page.focus('a.job');

  expect(await cluster.mr('run', 'rounds.mjs', 'in.txt', '-o', 'rounds')).toMatchObject({ code: 0 });
  await shows('a.job:has-text("rounds")', 'succeeded');
  expect(await page.innerText('h1')).toBe('wc');
  expect(await page.innerText('a.job:focus strong')).toBe('wc');

  await page.click('a.job:has-text("rounds")');
  for (const round of [1, 2]) {
    await shows('.stages', `grow, round ${round}: map`);
    await page.locator(`.lane .bar[aria-label^="grow, round ${round}: reduce 0"]`).waitFor();
  }
});

test('a pipeline is drawn as its stages, with their rows and time, and a slow join names its key', async () => {
  const jsonl = (rows: object[]) => rows.map((row) => `${JSON.stringify(row)}\n`).join('');
  const cluster = await standingCluster({
    'visits.jsonl': jsonl(range(300).map((n) => ({ user: n < 200 ? 'robot' : `user ${n}` }))),
    'users.jsonl': jsonl([
      { user: 'robot', team: 'a' },
      { user: 'user 250', team: 'b' },
    ]),
    'job.mjs': `import { count, read } from 'millrace'; ${GATE}
      let rows = 0;
      export default read.jsonl('visits.jsonl')
        .join(read.jsonl('users.jsonl'), { on: 'user', how: 'full' })
        .mapAsync(async (row) => (row.team === 'a' && ++rows > 100 && (await gate('go')), row), { concurrency: 1 })
        .filter((row) => row.team !== undefined)
        .groupBy('team')
        .aggregate({ visits: count() });`,
  });
  cluster.addWorker(1);
  cluster.start('run', 'job.mjs', '-o', 'out', '-r', '1');
  await cluster.untilJob('job');
  const { page, shows, problems } = await pageOf(cluster);
  await shows('.now tr:has-text("full join")', 'reduce on key "robot"');
  cluster.open('go');
  await shows('.title', 'succeeded');

  const columns = await page
    .locator('.graph .column')
    .evaluateAll((all) =>
      all.map((column) => [...column.children].map((stage) => (stage as HTMLElement).innerText.replace(/\s+/g, ' '))),
    );
  const stage = (text: string) => expect.stringMatching(new RegExp(text.replace('TIME', '[\\d.]+ m?s')));
  expect(columns).toEqual([
    expect.arrayContaining([
      stage('read.jsonl at job.mjs:7 TIME Rows in 300, out 300 .* visits.jsonl read.jsonl 300 → 300'),
      stage('read.jsonl at job.mjs:8 TIME Rows in 2, out 2 .* users.jsonl read.jsonl 2 → 2'),
    ]),
    [stage('full join at job.mjs:8 TIME Rows in 302, out 2 .* full join 302 → 300 .* filter 300 → 201')],
    [stage('aggregate at job.mjs:12 TIME Rows in 2, out 2')],
  ]);
  expect(await page.locator('.graph .edges path').count()).toBe(3);
  expect(problems).toEqual([]);
});
