// Fills a store of answers as tasks would, and then asks for them: node answers-load.js FOLDER COUNT
import { answerKey } from '../../../services/lib/cache/answers/answer-key.js';
import { openAnswers } from '../../../services/lib/cache/answers/open-answers.js';
import { decodeValue, encodeValue } from '../../../services/lib/records/value-codec.js';

const [BATCH, ANSWERS_PER_TASK, MAX_LOOKUPS] = [10_000, 250_000, 1_000_000];
/** A prime, so that stepping by it visits answers far apart, and each once. */
const STRIDE = 7_368_787;

const [folder, count] = [process.argv[2], Number(process.argv[3])];
const open = () => openAnswers(`${folder}/cache`, 'squares', folder);

for (let first = 0; first < count; first += ANSWERS_PER_TASK) {
  const { store, close } = await open();
  for (let start = first; start < Math.min(count, first + ANSWERS_PER_TASK); start += BATCH) {
    const numbers = Array.from({ length: BATCH }, (_, index) => start + index);
    await store.put(numbers.map((number) => ({ key: answerKey(`text ${number}`), answer: encodeValue(number ** 2) })));
  }
  await close();
}

async function perCpuSecond(stride: number) {
  const lookups = Math.min(count, MAX_LOOKUPS);
  const before = process.cpuUsage();
  const { store, close } = await open();
  for (let index = 0; index < lookups; index++) {
    const number = (index * stride) % count;
    const key = answerKey(`text ${number}`);
    const quick = store.get(key);
    const answer = quick === 'unsure' ? await store.search(key) : quick;
    if (decodeValue(answer!) !== number ** 2) throw new Error(`the answer to ${number} is wrong`);
  }
  await close();
  const { user, system } = process.cpuUsage(before);
  return (lookups * 1e6) / (user + system);
}

const [inOrder, scattered] = [await perCpuSecond(1), await perCpuSecond(STRIDE)];
console.log(JSON.stringify({ inOrder, scattered, peakMiB: process.resourceUsage().maxRSS / 1024 }));
