// node test/fuzz/run.mjs FIRST [LAST]
// The fuzzer is bundled and run outside jest, whose sandbox makes it several times slower.
import { bundle } from '../support/bundle.mjs';

const program = bundle(new URL('seeds.ts', import.meta.url));
await import(program.path).finally(program.remove);
