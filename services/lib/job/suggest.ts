import { distance as editDistance } from 'fastest-levenshtein';

/** The choice that `typed` is most likely a slip for. */
export function nearest(typed: string, choices: readonly string[]): string | undefined {
  return choices
    .map((choice) => ({ choice, distance: editDistance(typed.toLowerCase(), choice.toLowerCase()) }))
    .filter(({ choice, distance }) => distance <= 2 || typed.startsWith(choice) || choice.startsWith(typed))
    .sort((a, b) => a.distance - b.distance)[0]?.choice;
}

/** Names the nearest choice, or else all of them. */
export function suggest(typed: string, choices: readonly string[]): string {
  const choice = nearest(typed, choices);
  if (choice !== undefined) return `Did you mean "${choice}"?`;
  return choices.length > 0 ? `Choose from: ${choices.join(', ')}.` : '';
}
