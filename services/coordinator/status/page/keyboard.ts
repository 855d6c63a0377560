// Every part of the page is a few keys away, however many attempts and jobs it shows.
import { h } from './dom.js';
import { hashOf, readSelection } from './selection.js';

let shownDetails: HTMLElement | null = null;
let opener: Element | null = null;

export const skipButton = (): HTMLElement => h('button.skip', 'Skip to the job');

/** Moves the focus into an attempt's details when they open, and back when they close. */
export function followDetails(): void {
  const details = document.querySelector<HTMLElement>('.attempt');
  if (details === shownDetails) return;
  if (details && document.activeElement !== document.body) opener = document.activeElement;
  shownDetails = details;
  if (details) details.focus();
  else if (opener instanceof HTMLElement) opener.focus();
}

export function listenToKeys(): void {
  addEventListener('click', ({ target }) => {
    if (target instanceof Element && target.matches('.skip')) document.querySelector('main')!.focus();
  });
  addEventListener('keydown', (event) => {
    if (event.key === 'Escape' && shownDetails) location.hash = hashOf(readSelection().jobId);
    if (!(event.target instanceof Element && event.target.matches('.lane .bar')) || event.altKey) return;
    const next = neighbourOf(event.target, event.key);
    if (!(next instanceof HTMLElement)) return;
    event.preventDefault();
    next.focus();
  });
}

function neighbourOf(bar: Element, key: string): Element | null | undefined {
  if (key === 'ArrowLeft') return bar.previousElementSibling;
  if (key === 'ArrowRight') return bar.nextElementSibling;
  if (key !== 'ArrowUp' && key !== 'ArrowDown') return undefined;
  const lanes = [...document.querySelectorAll('.lane')];
  const lane: Element | undefined = lanes[lanes.indexOf(bar.parentElement!) + (key === 'ArrowUp' ? -1 : 1)];
  const { left } = bar.getBoundingClientRect();
  const bars = [...(lane?.children ?? [])];
  return bars.find((other) => other.getBoundingClientRect().right > left) ?? bars.at(-1);
}
