/**
 * Whether resource version `a` comes before `b`, both of one kind. Kubernetes does not promise numeric versions, so
 * use this only to save work: for versions that are not numbers the answer is false.
 */
export function isOlder(a: string, b: string): boolean {
  return (a.length === b.length ? a < b : a.length < b.length) && /^\d+$/.test(a + b);
}
