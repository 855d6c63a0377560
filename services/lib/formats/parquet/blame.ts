import { errorCode, errorMessage, MillraceError } from '../../job/failure.js';
import type { InputFile } from '../../job/spec.js';
import { unreadable } from '../byte-ranges.js';

/** Whatever the decoder throws is the file's fault. Errors of the storage keep their own blame. */
export function blameFile(file: InputFile, error: unknown, column?: string): unknown {
  if (error instanceof MillraceError || /^E[A-Z]+$/.test(errorCode(error) ?? '')) return error;
  const cause = `${column === undefined ? '' : `column ${column}: `}${errorMessage(error)}`;
  return unreadable(file, `it is damaged, or uses a part of Parquet that is not supported (${cause})`);
}

export async function blamingFile<T>(file: InputFile, read: () => Promise<T>): Promise<T> {
  try {
    return await read();
  } catch (error) {
    throw blameFile(file, error);
  }
}
