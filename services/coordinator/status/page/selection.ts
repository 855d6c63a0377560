// What is shown is named after the # of the address, so that it can be linked to.

export interface Selection {
  /** Empty for the newest job. */
  jobId: string;
  /** 0 for none. */
  attemptId: number;
}

export function readSelection(): Selection {
  const named = new URLSearchParams(location.hash.slice(1));
  const attempt = named.get('attempt') ?? '';
  return { jobId: named.get('job') ?? '', attemptId: /^\d{1,15}$/.test(attempt) ? Number(attempt) : 0 };
}

export function hashOf(jobId: string, attemptId = 0): string {
  return `#${new URLSearchParams({ job: jobId, ...(attemptId > 0 && { attempt: String(attemptId) }) })}`;
}
