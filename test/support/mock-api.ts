// A paid API on loopback, which measures texts and keeps the bill.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

const closers: (() => void)[] = [];
afterEach(() => closers.splice(0).forEach((close) => close()));

export interface ApiCall {
  atMs: number;
  texts: string[];
  status: number;
}

export async function mockApi({
  latencyMs = 5,
  textsIn = (body: unknown) => body as string[],
  reply = (texts: string[]): unknown => texts.map((text) => text.length),
} = {}) {
  let inFlight = 0;
  const api = {
    url: '',
    calls: [] as ApiCall[],
    mostInFlight: 0,
    /** Gives each call's status. A promise holds the call. */
    status: (() => 200) as (texts: string[]) => number | Promise<number>,
    /** Every text that was answered, as often as it was. */
    paid: () => api.calls.filter(({ status }) => status === 200).flatMap(({ texts }) => texts),
    paidTwice: () => api.paid().length - new Set(api.paid()).size,
  };
  const server = createServer(async (request, response) => {
    const call = { atMs: performance.now(), texts: [] as string[], status: 0 };
    api.mostInFlight = Math.max(api.mostInFlight, ++inFlight);
    // A caller that is killed may leave half a request.
    call.texts = await json(request).then(textsIn, () => []);
    api.calls.push(call);
    call.status = await api.status(call.texts);
    await sleep(latencyMs);
    inFlight--;
    response.writeHead(call.status, { 'retry-after': '1' }).end(JSON.stringify(reply(call.texts)));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  closers.push(() => server.close().closeAllConnections());
  api.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return api;
}

/** The source of a plugin's service `measure`, with these options. */
export const measureService = (url: string, options: string) => `
  import { defineService } from 'millrace';
  const measure = defineService({
    name: 'lengths',
    ${options},
    async call(texts, { signal }) {
      const response = await fetch('${url}', { method: 'POST', body: JSON.stringify(texts), signal });
      if (response.ok) return response.json();
      const retryAfterMs = response.status === 429 ? 1000 * response.headers.get('retry-after') : undefined;
      throw Object.assign(new Error('status ' + response.status), { retryable: response.status !== 400, retryAfterMs });
    },
  });`;

export const measureJob = (url: string, options: string, fields = 'reducers: 0') => `${measureService(url, options)}
  export default { ${fields}, async map(line, { emit }) { emit(line, await measure(line)); } };`;

/** Files of `perFile` distinct lines each, and the lines that `measureJob` makes of them. */
export function texts(fileCount: number, perFile: number) {
  const lines = Array.from({ length: fileCount }, (_, file) =>
    Array.from({ length: perFile }, (_, line) => `text-${file}-${line}`),
  );
  return {
    files: Object.fromEntries(lines.map((each, file) => [`in/${file}.txt`, `${each.join('\n')}\n`])),
    expected: lines.flat().map((line) => `${line} ${line.length}`),
  };
}
