import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

/** The path of a file that ships in this package, whether the caller runs from source or from a chunk of dist/. */
export function packageFile(...parts: string[]): string {
  return join(dirname(createRequire(import.meta.url).resolve('millrace/package.json')), ...parts);
}

export function releaseVersion(): string {
  return (JSON.parse(readFileSync(packageFile('package.json'), 'utf8')) as { version: string }).version;
}
