import { MillraceError } from '../../job/failure.js';
import { withDetail } from '../../job/file-detail.js';
import { type PublishedFile, type Summary, SUMMARY_VERSION } from '../../job/summary.js';
import { formatCount } from '../../job/units.js';
import { notAsPublished } from '../input-file.js';
import type { Found, Tree } from './tree.js';

/** The files of the result that a job published in this folder; undefined if none did. */
export async function publishedIn(
  folder: Found,
  children: Found[],
  tree: Tree,
  isOwnOutput: boolean,
): Promise<PublishedFile[] | undefined> {
  const child = (name: string): Found | undefined => children.find(({ entry }) => entry.name === name);
  const success = child('_SUCCESS');
  if (!success) {
    const isPublishing = child('.mr-staging') && children.some(({ entry }) => entry.name.startsWith('mr-out-'));
    if (!isPublishing || isOwnOutput) return undefined;
    throw new MillraceError('refused', `the result in ${folder.path} is not complete: it has no _SUCCESS yet`, {
      hint: 'Wait for the job that writes it, or run that job again to finish it.',
    });
  }
  // Hadoop and Spark leave an empty _SUCCESS, or JSON of their own.
  if (success.entry.bytes === 0) return undefined;
  const summary = parseSummary(await tree.reading(success, (ranges) => ranges.read(0, ranges.file.bytes)));
  return summary?.version === SUMMARY_VERSION && Array.isArray(summary.outputs) ? summary.outputs : undefined;
}

/** The size is checked now, and the checksum by the task that reads the file. */
export function asPublished(folder: Found, file: Found | undefined, { name, bytes, checksum }: PublishedFile): Found {
  if (!file) {
    throw new MillraceError('refused', `the result in ${folder.path} lacks ${name}, which its _SUCCESS lists`, {
      hint: `To read the files that are there, name them with a glob: '${folder.path.replace(/\/$/, '')}/*'.`,
    });
  }
  if (file.entry.bytes !== bytes) {
    throw notAsPublished(file.path, `its size is ${formatCount(file.entry.bytes)} bytes, not ${formatCount(bytes)}`);
  }
  const crc32 = /^crc32:([\da-f]{8})$/.exec(checksum)?.[1];
  return crc32 === undefined ? file : withDetail(file, { published: parseInt(crc32, 16) });
}

function parseSummary(contents: Buffer): Partial<Summary> | undefined {
  try {
    return JSON.parse(String(contents)) as Partial<Summary>;
  } catch {
    return undefined;
  }
}
