import type { ArchiveMember } from '../../job/file-detail.js';

/** What an archive says of one name in it. Folders are not listed: they follow from the names. */
export type ListedMember = { name: string } & (
  | { bytes: number; member: ArchiveMember }
  /** A link to another name, from the top of the archive. */
  | { linkTo: string }
  /** It is refused only if the job would read it. */
  | { fault: string }
);

export function tooManyMembers(limit: number): Error {
  return new Error(`it holds more than ${limit.toLocaleString('en')} files`);
}
