// Which function builds, or runs, each kind of step.
import type { LeafStep, RootStep, RowStep } from '../steps.js';
import { gather, mapGroups, shuffle } from './arrange.js';
import { source, values } from './code-sources.js';
import { finishFold, fold } from './fold.js';
import { key } from './join-keys.js';
import { mapAsync } from './map-async.js';
import { mergeJoin, shuffleSide } from './merge-join.js';
import { probe } from './probe.js';
import { extend, filter, flatMap, map, pass, rename, sample, select, take } from './row-steps.js';
import { scan } from './scan.js';
import { sift, storeHashes } from './sift.js';
import type { Push, StepContext } from './step-context.js';
import { load, store } from './stored-rows.js';
import { abort, commit, stage, write } from './writes.js';

type Table<Steps extends { kind: string }, Result, More extends unknown[] = []> = {
  [Kind in Steps['kind']]: (step: Steps & { kind: Kind }, task: StepContext, next: Push, ...more: More) => Result;
};

export type RootRunner = (step: RootStep, task: StepContext, next: Push, numbersRows: boolean) => Promise<void>;
export type StepBuilder = (step: RowStep | LeafStep, task: StepContext, next: Push) => Push | Promise<Push>;

export const ROOTS: Table<RootStep, Promise<void>, [numbersRows: boolean]> = {
  scan,
  values,
  source,
  load,
  'finish-fold': finishFold,
  gather,
  'map-groups': mapGroups,
  'merge-join': mergeJoin,
  commit,
  abort,
};

export const FUSED: Table<RowStep | LeafStep, Push | Promise<Push>> = {
  map,
  flatMap,
  filter,
  mapAsync,
  extend,
  rename,
  select,
  sample,
  take,
  pass,
  key,
  sift,
  probe,
  store,
  'store-hashes': storeHashes,
  fold,
  shuffle,
  'shuffle-side': shuffleSide,
  write,
  stage,
};
