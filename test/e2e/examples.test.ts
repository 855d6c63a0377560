// Each example plugin runs through the real command, cut into several tasks, against a plain computation.
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { folder, mr, resultFiles, resultLines, ROOT, summaryOf, until } from '../support/mr.js';

const sample = (fields, count) => fc.sample(fc.record(fields, { noNullPrototype: true }), { seed: 7, numRuns: count });
const upTo = (max) => fc.noBias(fc.nat(max));
const jsonl = (records) => records.map((record) => `${JSON.stringify(record)}\n`).join('');
const parsed = (output) => resultLines(output).map((line) => JSON.parse(line));
const csvRows = (output) => Object.values(resultFiles(output)).flatMap((text) => text.split('\n').slice(1, -1));
const inAnyOrder = (records) => records.map((record) => JSON.stringify(record)).sort();

async function runExample(name, files, ...args) {
  const cwd = folder(files);
  const plugin = join(ROOT, 'plugins/examples', `${name}.ts`);
  const result = await mr(['run', plugin, '--split-size', '8KiB', '--slots', '2', '-o', 'out', ...args], { cwd });
  expect(result.code === 0 || result.stderr).toBe(true);
  return join(cwd, 'out');
}

test('top-urls ranks the URLs of each day, from plain and gzipped logs', async () => {
  const requests = sample({ day: fc.constantFrom('09', '10', '11'), page: upTo(11) }, 400);
  const lines = requests.map(
    ({ day, page }, i) =>
      `203.0.113.9 - - [${day}/Mar/2025:10:00:00 +0000] "GET /p${page}?n=${i} HTTP/1.1" 200 5 "-" "curl/8.5"\n`,
  );
  const noRequest = '203.0.113.9 - - [09/Mar/2025:10:00:00 +0000] "\\x16\\x03" 400 0 "-" "-"\n';
  const files = {
    'logs/a.log': lines.slice(0, 300).join('') + noRequest,
    'logs/b.gz': gzipSync(lines.slice(300).join('')),
  };
  const output = await runExample('top-urls', files, 'logs', '-r', '2', '--param', 'top=3');

  const expected = ['09', '10', '11'].flatMap((day) =>
    Array.from({ length: 12 }, (_, page) => [
      `/p${page}`,
      requests.filter((r) => r.day === day && r.page === page).length,
    ])
      .sort(([urlA, a], [urlB, b]) => b - a || (urlA < urlB ? -1 : 1))
      .slice(0, 3)
      .map(([url, hits]) => `2025-03-${day},${url},${hits}`),
  );
  expect(csvRows(output).sort((a, b) => a.slice(0, 10).localeCompare(b.slice(0, 10)))).toEqual(expected);
  expect(summaryOf(output).counters).toMatchObject({ 'lines without a request': 1 });
});

test('sessions ends a session after thirty quiet minutes', async () => {
  const events = sample({ user: fc.constantFrom('ann', 'bo', 'cy'), minute: upTo(5000) }, 500);
  const iso = (minute) => new Date(minute * 60_000).toISOString();
  const input = jsonl(events.map(({ user, minute }) => ({ user, time: iso(minute) })));
  const output = await runExample('sessions', { input }, 'input', '-r', '2');

  const expected = ['ann', 'bo', 'cy'].flatMap((user) => {
    const minutes = events.filter((event) => event.user === user).map(({ minute }) => minute);
    const distinct = [...new Set(minutes)].sort((a, b) => a - b);
    const starts = distinct.filter((at) => !minutes.some((other) => other < at && at - other <= 30));
    const ends = distinct.filter((at) => !minutes.some((other) => other > at && other - at <= 30));
    return starts.map((start, index) => {
      const events = minutes.filter((at) => at >= start && at <= ends[index]).length;
      return { user, start: iso(start), end: iso(ends[index]), events };
    });
  });
  expect(inAnyOrder(parsed(output))).toEqual(inAnyOrder(expected));
});

test('join keeps every order, with its customer if there is one', async () => {
  const orders = sample({ customerId: upTo(24), total: upTo(999) }, 400).map((order, id) => ({ id, ...order }));
  const customers = Array.from({ length: 20 }, (_, id) => `${id};Shop ${id}, Ltd;NZ\r\n`);
  const files = {
    orders: `${jsonl(orders)}{"id":9007199254740993,"customerId":"3","total":1.5}\n`,
    customers: `\ufeffid;name;country\r\n${customers.join('')}`,
  };
  const output = await runExample(
    'join',
    files,
    '--input',
    'orders=orders',
    '--input',
    'customers=customers',
    '-r',
    '3',
  );

  const expected = [...orders, { id: '9007199254740993', customerId: 3, total: 1.5 }].map(
    ({ id, total, customerId }) =>
      `${id},${total},${customerId},${customerId < 20 ? `"Shop ${customerId}, Ltd",NZ` : ','}`,
  );
  expect(csvRows(output).sort()).toEqual(expected.sort());
});

test('dedupe keeps the latest version, and the earlier of two that tie', async () => {
  const versions = sample({ id: upTo(30), day: upTo(8) }, 500).map(({ id, day }, n) => {
    return { id, updatedAt: `2025-01-0${day + 1}T00:00:00Z`, n };
  });
  const output = await runExample('dedupe', { input: jsonl(versions) }, 'input', '-r', '2');

  const oldestFirst = versions.toReversed().sort((a, b) => a.updatedAt.localeCompare(b.updatedAt));
  const expected = new Map(oldestFirst.map((version) => [version.id, version])).values();
  expect(inAnyOrder(parsed(output))).toEqual(inAnyOrder([...expected]));
});

test('global-sort gives one order across all files, and keeps ties in input order', async () => {
  const rows = sample({ cents: upTo(2000) }, 3000).map(({ cents }, id) => [id, (cents - 500) / 100]);
  const output = await runExample('global-sort', { input: `id,amount\n${rows.join('\n')}` }, 'input', '-r', '4');

  expect(csvRows(output)).toEqual(rows.sort((a, b) => b[1] - a[1]).map(String));
  expect(Object.values(resultFiles(output)).filter((text) => text.length > 1000)).toHaveLength(4);
});

test('pagerank converges to the ranks that power iteration finds', async () => {
  const pages = 30;
  // The last five pages link to nothing.
  const links = sample({ from: upTo(pages - 6), to: upTo(pages - 1) }, 200);
  const input = links.map(({ from, to }) => `p${from} p${to}\n`).join('');
  const output = await runExample('pagerank', { input }, 'input', '-r', '2', '--param', 'tolerance=1e-5');

  const all = Array.from({ length: pages }, (_, page) => page);
  const targets = all.map((page) => [...new Set(links.filter(({ from }) => from === page).map(({ to }) => to))]);
  let ranks = all.map(() => 1 / pages);
  for (let round = 0; round < 200; round++) {
    const next = all.map(() => 0.15 / pages);
    for (const page of all) {
      const receivers = targets[page].length > 0 ? targets[page] : all;
      for (const target of receivers) next[target] += (0.85 * ranks[page]) / receivers.length;
    }
    ranks = next;
  }
  const found = Object.fromEntries(
    resultLines(output)
      .map((line) => line.split(' '))
      .map(([k, v]) => [k, Number(v)]),
  );
  expect(found).toEqual(Object.fromEntries(all.map((page) => [`p${page}`, expect.closeTo(ranks[page], 5)])));
});

test('enrich has eight requests open and no more, retries, asks once for each user, and keeps the input order', async () => {
  let [open, mostOpen, asked, wasBusy] = [0, 0, 0, false];
  const server = createServer(async (request, response) => {
    asked++;
    mostOpen = Math.max(mostOpen, ++open);
    await until(() => mostOpen >= 8);
    const user = decodeURIComponent(request.url.slice('/users/'.length));
    const isBusy = user === 'u/5' && !wasBusy;
    wasBusy ||= isBusy;
    open--;
    response.writeHead(isBusy ? 429 : user === 'u/9' ? 404 : 200).end(JSON.stringify({ name: user.toUpperCase() }));
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  try {
    const events = Array.from({ length: 60 }, (_, id) => ({ user: `u/${id % 40}` }));
    const api = `api=http://127.0.0.1:${server.address().port}/users`;
    const output = await runExample('enrich', { input: jsonl(events) }, 'input', '--param', api);

    const profileOf = (user) => (user === 'u/9' ? null : { name: user.toUpperCase() });
    expect(parsed(output)).toEqual(events.map(({ user }) => ({ user, profile: profileOf(user) })));
    expect([mostOpen, asked]).toEqual([8, 41]);
  } finally {
    server.close();
  }
});

test("redact hides secrets, and gives each tenant a folder inside the output's", async () => {
  const folders = { acme: 'tenant=acme', 'a/b': 'tenant=a%2Fb', '..': 'tenant=..' };
  const events = sample({ tenant: fc.constantFrom(...Object.keys(folders)) }, 200).map((event, n) => ({ ...event, n }));
  const secrets = { notes: ['ask zoë.k@mail.example.org.'], auth: { apiToken: 'abc', kind: 'key' } };
  const output = await runExample(
    'redact',
    { input: jsonl(events.map((event) => ({ ...event, ...secrets }))) },
    'input',
  );

  const hidden = { notes: ['ask [email].'], auth: { apiToken: '[secret]', kind: 'key' } };
  for (const [tenant, name] of Object.entries(folders)) {
    const files = readdirSync(join(output, name)).sort();
    const text = files.map((file) => gunzipSync(readFileSync(join(output, name, file)))).join('');
    expect(text).toBe(
      jsonl(events.filter((event) => event.tenant === tenant).map((event) => ({ ...event, ...hidden }))),
    );
  }
});
