// A job's stages, each to the right of those that it reads.
import { counted, formatCount, formatDuration } from '../../../lib/job/units.js';
import type { Pass } from '../../../lib/rpc/generated/mr/v1/jobs.js';
import { passNames } from '../pass-name.js';
import type { JobView, Timeline } from '../view.js';
import { h, keyed, withAttributes, type Child } from './dom.js';
import { card, meter, recordsIn, wrapped } from './parts.js';

const SVG = 'http://www.w3.org/2000/svg';
/** Edges meet a stage at the height of its heading. */
const PORT_PX = 20;
const BEND_PX = 22;

export function graphCard({ job, timeline }: JobView, nowMs: number): Child {
  const { passes } = job;
  // Rounds are a chain, which the table of stages shows better.
  const isChain = passes.length < 2 || passes.some(({ round }) => round > 0);
  if (isChain && passes.every(({ operators }) => operators.length === 0)) return undefined;
  const names = passNames(passes);
  const columns: HTMLElement[][] = [];
  for (const [number, column] of columnsOf(passes)) {
    const parents = passes[number].parents.join();
    const node = stageNode(
      passes[number],
      names[number],
      inputOf(passes[number], number, timeline),
      job.endedAtMs || nowMs,
    );
    (columns[column] ??= []).push(keyed(number, withAttributes(node, { 'data-parents': parents })));
  }
  const flow = h('div.flow', h('div.edges'), ...columns.map((nodes) => h('div.column', nodes)));
  return card('graph', 'Graph', job.endedAtMs === 0 && 'a stage appears once it can start', h('div.canvas', flow));
}

/** Each pass stands as close before its first reader as it can, which keeps edges short. */
function columnsOf(passes: Pass[]): Map<number, number> {
  const columns = new Map<number, number>();
  for (const [number, { parents, discarded }] of passes.entries()) {
    if (!discarded) columns.set(number, Math.max(-1, ...parents.map((parent) => columns.get(parent) ?? -1)) + 1);
  }
  for (const number of [...columns.keys()].reverse()) {
    const readers = [...columns].filter(([reader]) => passes[reader].parents.includes(number));
    if (readers.length > 0) columns.set(number, Math.min(...readers.map(([, column]) => column)) - 1);
  }
  return columns;
}

/** Sources that are made by one helper function have one name, and only their files tell them apart. */
function inputOf({ step }: Pass, number: number, { attempts }: Timeline): Child {
  if (!step.startsWith('read.')) return undefined;
  const [first, ...others] = new Set(
    attempts.flatMap(({ pass, inputs }) => (pass === number ? inputs.split(', ') : [])),
  );
  return first && h('code.note', wrapped(others.length > 0 ? `${first}, …` : first));
}

function stageNode(
  { map, reduce, operators, ms, startedAtMs }: Pass,
  name: string,
  input: Child,
  nowMs: number,
): HTMLElement {
  const stages = [map, reduce].flatMap((stage) => (stage?.tasks ? stage : []));
  const tasks = stages.reduce((sum, stage) => sum + stage.tasks, 0);
  const done = stages.reduce((sum, stage) => sum + stage.tasks * stage.fraction, 0);
  const rows = `Rows in ${recordsIn(stages.at(0)?.stats)}, out ${formatCount(stages.at(-1)?.stats?.recordsOut ?? 0)}`;
  return h(
    'div.stage',
    h('div.line', h('strong', wrapped(name)), h('span.time', formatDuration(ms ?? Math.max(0, nowMs - startedAtMs)))),
    meter(ms === undefined ? done / Math.max(tasks, 1) : 1, ms === undefined ? 'running' : 'succeeded'),
    h('p.note', `${rows} · ${counted(tasks, 'task')}`),
    input,
    operators.map(({ name, at, rowsIn, rowsOut }) =>
      h(
        'div.operator',
        h('div.line', wrapped(name), h('span.rows', `${formatCount(rowsIn)} → ${formatCount(rowsOut)}`)),
        h('code.note', at),
      ),
    ),
  );
}

/** The text decides the stages' sizes, so the edges are drawn once the browser has laid them out. */
export function drawEdges(): void {
  const flow = document.querySelector<HTMLElement>('.flow');
  if (!flow) return;
  const nodes = new Map([...flow.querySelectorAll<HTMLElement>('.stage')].map((node) => [node.dataset.key, node]));
  const picture = document.createElementNS(SVG, 'svg');
  for (const to of nodes.values()) {
    for (const from of to.dataset.parents!.split(',').flatMap((parent) => nodes.get(parent) ?? [])) {
      picture.appendChild(document.createElementNS(SVG, 'path')).setAttribute('d', edgePath(from, to));
    }
  }
  flow.querySelector('.edges')!.replaceChildren(picture);
}

function edgePath(from: HTMLElement, to: HTMLElement): string {
  const [x1, y1] = [from.offsetLeft + from.offsetWidth, from.offsetTop + PORT_PX];
  const [x2, y2] = [to.offsetLeft, to.offsetTop + PORT_PX];
  const bend = (x: number, y: number, toY: number): string =>
    `C ${x + BEND_PX} ${y} ${x + BEND_PX / 2} ${toY} ${x + 1.5 * BEND_PX} ${toY}`;
  // An edge that skips a column runs above it, or it would seem to end there.
  const skips = from.parentElement!.nextElementSibling !== to.parentElement;
  const way = skips ? `${bend(x1, y1, 4)} H ${x2 - 2 * BEND_PX} ${bend(x2 - 2 * BEND_PX, 4, y2)}` : bend(x1, y1, y2);
  return `M ${x1} ${y1} ${way} H ${x2} m -6 -4 l 6 4 l -6 4`;
}
