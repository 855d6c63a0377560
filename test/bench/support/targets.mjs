const COMPARISONS = { '<': (a, b) => a < b, '<=': (a, b) => a <= b, '>': (a, b) => a > b, '>=': (a, b) => a >= b };

/** Whether a figure meets a target such as `<= 2`. A figure that is no number meets none. */
export function meets(value, target) {
  const [operator, bound] = target.split(' ');
  return COMPARISONS[operator](value, Number(bound));
}

/** Prints a part's figures, and gives the names of those that missed their targets. */
export function report(part, rows) {
  const width = Math.max(...rows.map(({ name }) => name.length));
  const missed = rows.filter(({ value, target }) => target !== undefined && !meets(value, target));
  console.log(`\n${part}`);
  for (const row of rows) {
    const { name, value, unit = '', target } = row;
    const figure = `${Number(value.toFixed(2))} ${unit}`;
    const verdict = target === undefined ? '' : `${target}: ${missed.includes(row) ? 'MISSED' : 'met'}`;
    console.log(`  ${name.padEnd(width)}  ${figure.padEnd(20)}  ${verdict}`.trimEnd());
  }
  return missed.map(({ name }) => `${part}: ${name}`);
}
