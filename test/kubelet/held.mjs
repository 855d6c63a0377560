// The ledger job, whose reduces wait until something answers at the address in the parameter `gate`.
import { setTimeout as sleep } from 'node:timers/promises';
import ledger from '../fixtures/ledger.mjs';

export default {
  ...ledger,
  async reduce(key, ids, context) {
    while (!(await fetch(context.params.gate).catch(() => undefined))) await sleep(500).then(() => context.progress());
    await ledger.reduce(key, ids, context);
  },
};
