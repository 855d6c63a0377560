// A real Chromium for the test file that imports this.
import { execFileSync } from 'node:child_process';
import { chromium, type Browser } from 'playwright-core';

let browser: Browser;

beforeAll(async () => {
  const executablePath = execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim();
  browser = await chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
});

afterAll(() => browser.close());

afterEach(() => Promise.all(browser.contexts().map((context) => context.close())));

export async function openPage(options = {}) {
  const page = await browser.newPage(options);
  const [problems, requests] = [[], []];
  page.setDefaultTimeout(60_000);
  page.on('pageerror', (error) => problems.push(error.message));
  page.on('console', (message) => problems.push(message.text()));
  page.on('request', (request) => requests.push(request.url()));
  const shows = (selector: string, text: string) => page.locator(selector, { hasText: text }).first().waitFor();
  return { page, problems, requests, shows };
}
