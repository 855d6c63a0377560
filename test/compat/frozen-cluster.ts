// A real coordinator on a real journal, with its outputs in memory and its one worker played by the test.
import { Coordinator } from '../../services/coordinator/coordinator.js';
import type { Journal } from '../../services/coordinator/journal/journal.js';
import { createPublisher } from '../../services/coordinator/output/publisher.js';
import { silentLog } from '../../services/lib/job/log.js';
import {
  GetMapTaskRequest,
  ReportMapTaskRequest,
  type DeepPartial,
} from '../../services/lib/rpc/generated/mr/v1/mr.js';
import type { Storage } from '../../services/lib/storage/storage.js';

type Task = { jobId: string; attemptId: number };

export async function startCluster(journal: Journal, storage: Storage, newJobId?: () => string) {
  const publisher = createPublisher(storage, { claimant: { id: 'cluster', advice: '' } });
  const options = { journal, publisher, leaseMs: 600_000, singleJob: false, log: silentLog, newJobId };
  const coordinator = await Coordinator.start(options);
  const workerId = 'w1';
  const ask = GetMapTaskRequest.fromPartial({ workerId, worker: { address: 'w1:7000', slots: 4, planVersion: 2 } });
  const report = (task: Task, news: DeepPartial<ReportMapTaskRequest>) =>
    ReportMapTaskRequest.fromPartial({ ...task, workerId, state: 'ATTEMPT_STATE_SUCCEEDED', ...news });
  return {
    coordinator,
    takeMap: async () => (await coordinator.getMapTask(ask)).task!,
    takeReduce: async () => (await coordinator.getReduceTask(ask)).task!,
    reportMap: (...news: Parameters<typeof report>) => coordinator.reportMapTask(report(...news)),
    reportReduce: (...news: Parameters<typeof report>) => coordinator.reportReduceTask(report(...news)),
  };
}
