// Which task a free slot gets.
import { chancesLeft } from './blame.js';
import { chooseUntried } from './locality.js';
import { finalStage, isSetAside, passesInWork, suppliersOf } from './queries.js';
import { isComplete } from './stage.js';
import type { Job, Stage, State, Task, Worker } from './state.js';

/** Keeps the cost of a Get flat when a lost worker has left thousands of tasks to retry. */
const RETRIES_CONSIDERED = 32;
/** Two heartbeats: by then the attempts of a job that has failed know it, and have stopped their effects. */
const UNDO_DELAY_MS = 1000;

export interface Asker {
  workerId: string;
  /** Other slots are waiting too, so pass over any task that would do better on another worker. */
  choosy: boolean;
}

/** The job that holds the fewest slots goes first, and backups only fill slots that nothing else wants. */
export function chooseTask(state: State, asker: Asker): Task | undefined {
  const worker = state.workers.get(asker.workerId);
  if (worker && isSetAside(state, worker) && hasOtherWorker(state, asker.workerId)) return undefined;
  const stages = [...state.runningJobs]
    .sort((a, b) => a.running.size - b.running.size || a.turnMs - b.turnMs)
    .flatMap((job) => readyStages(state, job));
  for (const stage of stages) {
    const task = choosePending(state, stage, asker);
    if (task) return task;
  }
  for (const stage of stages) {
    for (const task of stage.lagging) if (!isBetterElsewhere(state, task, asker.workerId)) return task;
  }
  return undefined;
}

export function hasWork(state: State): boolean {
  for (const job of state.runningJobs) if (readyStages(state, job).length > 0) return true;
  return false;
}

/** Whether some other worker can be counted on to ask for work. */
export function hasOtherWorker(state: State, workerId: string, fits: (other: Worker) => boolean = () => true): boolean {
  for (const other of state.workers.values()) {
    if (other.id !== workerId && other.slots > 0 && !other.silent && !isSetAside(state, other) && fits(other))
      return true;
  }
  return false;
}

/**
 * The stages that can use a slot now. A lost segment is made again only for a task that has yet to start, as running
 * ones may have fetched it already. That redo may need lost segments of its own, and so on up the graph.
 */
function readyStages({ time }: State, job: Job): Stage[] {
  if (job.failing && Math.abs(time.wallMs - job.failing.atMs) < UNDO_DELAY_MS) return [];
  const wanted = new Set(passesInWork(job).map(finalStage));
  const ready: Stage[] = [];
  for (const stage of wanted) {
    if (!wantsSlot(stage)) continue;
    const missing = suppliersOf(stage).filter((supplier) => !isComplete(supplier));
    if (missing.length === 0) ready.push(stage);
    for (const supplier of missing) wanted.add(supplier);
  }
  return ready;
}

function wantsSlot(stage: Stage): boolean {
  return stage.count.pending > 0 || stage.lagging.size > 0;
}

function choosePending(state: State, stage: Stage, { workerId, choosy }: Asker): Task | undefined {
  let fallback: Task | undefined;
  let considered = 0;
  for (const task of stage.retries) {
    if (!isBetterElsewhere(state, task, workerId)) return task;
    // A worker with a full disk fails fast, and would use up every attempt while a healthy one is busy.
    if (!choosy && chancesLeft(task) > 1) fallback ??= task;
    if (++considered === RETRIES_CONSIDERED) break;
  }
  return chooseUntried(state, stage, workerId, choosy) ?? fallback;
}

function isBetterElsewhere(state: State, task: Task, workerId: string): boolean {
  const hadItsTurn = (id: string): boolean =>
    task.history.some((attempt) => attempt.workerId === id && attempt.status.outcome !== 'dropped');
  return hadItsTurn(workerId) && hasOtherWorker(state, workerId, (other) => !hadItsTurn(other.id));
}
