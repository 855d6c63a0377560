import { Allotments, NO_PERMITS, type PermitReply, type PermitRequest } from '../lib/calls/allotments.js';
import type { Attempt, Job, State } from './scheduler/state.js';

/** Holds each job's calls to the limits of its services. Nothing here is journaled: the attempts know it all. */
export class PermitDesk {
  private readonly allotments = new WeakMap<Job, Allotments>();

  constructor(private readonly state: State) {
    for (const job of state.runningJobs) {
      this.allotments.set(job, allotmentsOf(job, [...job.running]));
    }
  }

  /** The attempt must be running. */
  allot(attempt: Attempt, request: PermitRequest): PermitReply {
    const { stage, state } = attempt.task;
    const { job } = stage.pass;
    const allotments = this.allotments.get(job) ?? allotmentsOf(job, []);
    this.allotments.set(job, allotments);
    // A backup may have started before either attempt called a service. The second to do so waits for the first to end.
    const twins = state.status === 'running' ? state.attempts.filter((other) => other !== attempt) : [];
    if (twins.some(({ id }) => allotments.knows(id))) {
      allotments.holdsNothing(attempt.id);
      return NO_PERMITS;
    }
    return allotments.allot(attempt.id, request, this.state.time.awakeMs);
  }

  holdsNothing({ id, task }: Attempt): void {
    this.allotments.get(task.stage.pass.job)?.holdsNothing(id);
  }

  release({ id, task }: Attempt): void {
    this.allotments.get(task.stage.pass.job)?.release(id);
  }

  liveTallies(job: Job): Record<string, number>[] {
    return this.allotments.get(job)?.liveTallies() ?? [];
  }
}

function allotmentsOf(job: Job, inherited: readonly Attempt[]): Allotments {
  const isRunning = (id: number): boolean => job.attempts.get(id)?.status.outcome === 'running';
  return new Allotments(
    isRunning,
    inherited.map(({ id }) => id),
  );
}
