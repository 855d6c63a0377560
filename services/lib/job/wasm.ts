import { readFileSync } from 'node:fs';
import { packageFile } from './package-files.js';

/** Node's types leave WebAssembly out. */
declare const WebAssembly: {
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object) => { exports: unknown };
};

export interface WasmMemory {
  readonly buffer: ArrayBuffer;
  /** By pages of 64 KiB. Views of the old `buffer` become empty. */
  grow(pages: number): number;
}

const modules = new Map<string, object>();

/** A new instance of the kernel in `wasm/NAME`, with a memory of its own. */
export function instantiate<Exports>(name: string): Exports & { memory: WasmMemory } {
  if (!modules.has(name))
    modules.set(name, new WebAssembly.Module(readFileSync(packageFile('dist', 'wasm', `${name}.wasm`))));
  return new WebAssembly.Instance(modules.get(name)!).exports as Exports & { memory: WasmMemory };
}
