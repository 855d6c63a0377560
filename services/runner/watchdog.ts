// A thread of the runner process. It goes on while a plugin blocks the main one.
import { workerData } from 'node:worker_threads';
import { type Report, send, WATCHDOG_FD } from './messages.js';
import { linkToParent } from './parent-link.js';
import { ProgressBoard } from '../task/progress-board.js';

const REPORT_MS = 100;

const board = new ProgressBoard(workerData as SharedArrayBuffer);
const pool = linkToParent(WATCHDOG_FD).resume();

setInterval(() => {
  // A frozen parent reads nothing, and reports must not pile up meanwhile.
  if (!pool.writableNeedDrain) send<Report>(pool, { ...board.read(), residentBytes: process.memoryUsage.rss() });
}, REPORT_MS);
