/**
 * Whether one resource version of a kind comes before another. It only ever saves a needless request, so for a
 * server whose versions are not numbers the answer is no.
 */
export function isOlder(a: string, b: string): boolean {
  return (a.length === b.length ? a < b : a.length < b.length) && /^\d+$/.test(a + b);
}
