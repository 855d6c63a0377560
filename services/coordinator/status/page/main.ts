import { errorMessage } from '../../../lib/job/failure.js';
import type { StatusView } from '../view.js';
import { h, patchChildren } from './dom.js';
import { freshness, type Contact } from './freshness.js';
import { drawEdges } from './graph-card.js';
import { jobPanel } from './job-panel.js';
import { followDetails, listenToKeys, skipButton } from './keyboard.js';
import { hashOf, readSelection } from './selection.js';
import { sidebar } from './sidebar.js';

const REFRESH_MS = 1000;
const TIMEOUT_MS = 30_000;

const app = document.getElementById('app')!;
const contact: Contact = { heardAtMs: performance.now() };
/** The latest answer, and the job that it was asked about. */
let known: { view: StatusView; jobId: string } | undefined;
let request: AbortController | undefined;
let timer: number | undefined;

async function fetchView(signal: AbortSignal): Promise<StatusView> {
  const { jobId, attemptId } = readSelection();
  // Unlike a relative URL, this one never inherits a user name and password, which fetch would refuse.
  const url = new URL(`api/status?${hashOf(jobId, attemptId).slice(1)}`, location.origin + location.pathname);
  const response = await fetch(url, { signal: AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]) });
  if (!response.ok) throw new Error(await response.text());
  return (await response.json()) as StatusView;
}

async function refresh(): Promise<void> {
  clearTimeout(timer);
  request?.abort();
  const { signal } = (request = new AbortController());
  const answer = await fetchView(signal).catch(errorMessage);
  if (signal.aborted) return;
  if (typeof answer === 'string') contact.problem = answer;
  else accept(answer);
  render();
  if (!document.hidden) timer = window.setTimeout(() => void refresh(), REFRESH_MS);
}

function accept(view: StatusView): void {
  const { jobId, attemptId } = readSelection();
  // The newest job becomes the chosen one, or the next to be submitted would replace it in mid-read.
  if (jobId === '' && view.selected) history.replaceState(null, '', hashOf(view.selected.job.jobId, attemptId));
  known = { view, jobId: readSelection().jobId };
  Object.assign(contact, { heardAtMs: performance.now(), problem: undefined });
}

function render(): void {
  const selection = readSelection();
  const view = known?.jobId === selection.jobId ? known.view : undefined;
  const focused = document.activeElement;
  const isAtEnd = (log: Element): boolean => log.scrollTop + log.clientHeight >= log.scrollHeight - 2;
  const beingRead = new Set([...app.querySelectorAll('.log pre')].filter((log) => !isAtEnd(log)));

  const main = h('main', freshness(contact, known !== undefined), jobPanel(view, selection.attemptId, contact.problem));
  main.tabIndex = -1;
  patchChildren(app, h('div', skipButton(), sidebar(known?.view, selection.jobId), main));
  document.title = view?.selected ? `${view.selected.job.name} · Millrace` : 'Millrace';

  // An element that was moved has lost the focus.
  if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
  for (const log of app.querySelectorAll('.log pre')) if (!beingRead.has(log)) log.scrollTop = log.scrollHeight;
  drawEdges();
  followDetails();
}

addEventListener('hashchange', () => (render(), void refresh()));
addEventListener('resize', drawEdges);
document.addEventListener('visibilitychange', () => void refresh());
// A frozen coordinator gives no error, so the age must move on without an answer.
setInterval(() => !document.hidden && performance.now() - contact.heardAtMs > 2 * REFRESH_MS && render(), REFRESH_MS);
listenToKeys();
void refresh();
