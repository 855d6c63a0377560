import type { NoticeKind } from '../lib/job/notice.js';
import type * as api from '../lib/rpc/generated/mr/v1/jobs.js';
import type { Driver } from './driver.js';
import { isSettled } from './scheduler/queries.js';
import type { Job } from './scheduler/state.js';
import { jobView } from './views.js';

const INTERVAL_MS = 200;
const SLOW_JOURNAL_MS = 5000;

/** Yields the job now and as it changes, up to its final state. */
export async function* watchJob(driver: Driver, job: Job, signal?: AbortSignal): AsyncGenerator<api.Job> {
  let sent: { view: api.Job; json: string } | undefined;
  for (let isLast = false; !isLast && !signal?.aborted;) {
    isLast = isSettled(job);
    // A client may reuse the output as soon as it sees the end, so that is shown only once the claim is gone.
    const isClearingUp = job.phase.name === 'ended' && !isLast;
    const durable = driver.durable(jobView(job, driver.notices.of(job.id)));
    if (sent && (await isSlow(driver, durable))) yield withJournalDelay(sent.view, driver.clock.now());
    const view = await durable;
    const json = JSON.stringify(view);
    if (!isClearingUp && json !== sent?.json) yield (sent = { view, json }).view;
    await driver.until(() => isSettled(job), { timeoutMs: INTERVAL_MS, signal });
  }
}

function isSlow({ clock }: Driver, work: Promise<unknown>): Promise<boolean> {
  return new Promise((resolve) => {
    const cancel = clock.after(SLOW_JOURNAL_MS, () => resolve(true));
    void Promise.allSettled([work]).then(() => (cancel(), resolve(false)));
  });
}

/** This one trouble cannot wait for the journal, so it travels with a view that is durable already. */
function withJournalDelay(view: api.Job, atMs: number): api.Job {
  const notice = {
    atMs,
    kind: 'journal-delayed' satisfies NoticeKind,
    message: 'the coordinator is waiting for the store or disk that holds its state',
    hint: 'Running tasks carry on, and nothing is lost. Its log has the cause.',
    workerId: '',
    attemptId: 0,
  };
  return { ...view, notices: [...view.notices, notice] };
}
