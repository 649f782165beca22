/** The few candidates that `word` could be a slip for, nearest first. */
export function nearest(word: string, candidates: Iterable<string>): string[] {
  const limit = word.length <= 4 ? 1 : 2;
  const scored: [string, number][] = [];
  for (const candidate of new Set(candidates)) {
    const slips =
      Math.abs(candidate.length - word.length) <= limit
        ? distance(word.toLowerCase(), candidate.toLowerCase())
        : Infinity;
    if (slips <= limit) scored.push([candidate, slips]);
    // People type the name that they gave, and forget the suffix that a controller added.
    else if (word.length >= 3 && candidate.startsWith(word)) scored.push([candidate, limit + 1]);
  }
  scored.sort(([a, x], [b, y]) => x - y || (a < b ? -1 : 1));
  return scored
    .filter(([, score]) => score === scored[0]![1])
    .slice(0, 3)
    .map(([candidate]) => candidate);
}

/** Edits from one text to the other, where swapping two neighbours is one. */
function distance(a: string, b: string): number {
  let before: number[] = [];
  let last = Array.from({ length: b.length + 1 }, (_, j) => j);
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    for (let j = 1; j <= b.length; j++) {
      const swap = i > 1 && j > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1] ? before[j - 2]! + 1 : Infinity;
      row[j] = Math.min(last[j]! + 1, row[j - 1]! + 1, last[j - 1]! + (a[i - 1] === b[j - 1] ? 0 : 1), swap);
    }
    [before, last] = [last, row];
  }
  return last[b.length]!;
}

export function didYouMean(options: readonly string[]): string {
  return options.length > 0 ? `; did you mean ${options.join(" or ")}?` : "";
}
