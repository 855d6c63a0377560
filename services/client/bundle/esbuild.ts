import { createRequire } from 'node:module';
import type * as esbuild from 'esbuild';

// An import would first scan all of this CommonJS package for the names that it exports, which takes five times as long.
export const { build, transform } = createRequire(import.meta.url)('esbuild') as typeof esbuild;
