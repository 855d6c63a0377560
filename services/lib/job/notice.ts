/** What went wrong on the way. Later releases may add kinds. */
export type NoticeKind =
  | 'worker-lost'
  | 'worker-set-aside'
  | 'fetch-failed'
  | 'output-lost'
  | 'attempt-failed'
  | 'backup-started'
  | 'work-redone'
  | 'publishing-delayed'
  | 'journal-delayed';
