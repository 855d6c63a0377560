import { phaseOf } from '../../../services/cli/progress.js';

const stage = (tasks = 0, accepted = 0, running = 0) => ({ tasks, accepted, running, fraction: 0 });
const labelOf = (...steps) =>
  phaseOf({ steps: steps.map((step) => ({ round: 0, map: stage(), reduce: stage(), ...step })) }).label;

test('of stages that run side by side, the one at work is shown, and not one that waits for a slot', () => {
  const [done, waiting] = [
    { name: 'read', map: stage(2, 2) },
    { name: 'sort', map: stage(1) },
  ];
  expect(labelOf(done, { name: 'join', reduce: stage(3, 0, 2) }, waiting)).toBe('join reduce');
  expect(labelOf(done, waiting)).toBe('sort map');
});
