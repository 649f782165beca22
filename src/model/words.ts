/** `1 pod`, `3 pods`. */
export function count(n: number, one: string, many = `${one}s`): string {
  return `${digits(n)} ${n === 1 ? one : many}`;
}

/** `a`, `a and b`, `a, b and 12 more`. `total` is for when `names` is itself only a sample. */
export function sample(names: readonly string[], shown = 2, total = names.length): string {
  const parts = total <= shown + 1 && total === names.length ? [...names] : names.slice(0, shown);
  if (parts.length < total) parts.push(`${digits(total - parts.length)} more`);
  const last = parts.pop() ?? "";
  return parts.length > 0 ? `${parts.join(", ")} and ${last}` : last;
}

/** A time span in its largest unit, as kubectl gives ages: `45s`, `3h`. */
export function duration(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  for (const [unit, size] of [
    ["d", 86_400],
    ["h", 3600],
    ["m", 60],
  ] as const) {
    if (seconds >= 2 * size) return `${Math.floor(seconds / size)}${unit}`;
  }
  return `${seconds}s`;
}

/** A command for the user to paste, in which every argument stays one word. */
export function shellCommand(...words: string[]): string {
  return words.map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`)).join(" ");
}

// Not `toLocaleString`, whose first call takes 20 ms to load ICU.
function digits(n: number): string {
  return String(n).replace(/\B(?=(\d{3})+$)/g, ",");
}
