// Compares the output that a page shows with what a command printed, and brings the page up to date.

/** A line of a page that stands for any number of lines, or for none. */
const GAP = "…";

/** The parts of a line that differ from run to run. */
const VARYING: [RegExp, string][] = [
  [/\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b/g, "UID"],
  [/\d{8}T\d{6}Z-[0-9a-f]{6}/g, "FILE"],
  [/\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?Z?/g, "TIME"],
  [/\b(at most )?(\d+[dhms])+\b/g, "AGE"],
  [/(?<=^lastrites_\w+\{.*\} )[\d.]+$/g, "AGE"],
  [/(?<=127\.0\.0\.1:)\d+/g, "PORT"],
  [/(?<=-)[b-z2-9]{6,10}-[b-z2-9]{5}\b/g, "POD"],
  // A snapshot of the cluster also holds what other pages have made by then.
  [/\d+(?= objects .*to cluster\.json)/g, "COUNT"],
];

const normalise = (line: string) => VARYING.reduce((text, [part, name]) => text.replace(part, name), line.trimEnd());
const isSame = (shown: string, printed: string) => shown !== GAP && normalise(shown) === normalise(printed);

export function matches(shown: string[], printed: string[]): boolean {
  const pattern = shown.map((line) => (line === GAP ? "(?:.*\n)*" : `${escape(normalise(line))}\n`));
  return new RegExp(`^${pattern.join("")}$`).test(printed.map((line) => `${normalise(line)}\n`).join(""));
}

const escape = (text: string) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** What the page should show. Lines that are still true stay as they are, and so does each gap. */
export function updated(shown: string[], printed: string[]): string[] {
  if (matches(shown, printed)) return shown;
  const result: string[] = [];
  let [i, j] = [0, 0];
  for (const [nextI, nextJ] of [...commonLines(shown, printed), [shown.length, printed.length]]) {
    result.push(...replacement(shown.slice(i, nextI), printed.slice(j, nextJ)), ...shown.slice(nextI, nextI + 1));
    [i, j] = [nextI + 1, nextJ + 1];
  }
  return result;
}

/** Replaces lines that are no longer printed. On each side of a gap, as many lines are shown as before. */
function replacement(outdated: string[], printed: string[]): string[] {
  if (!outdated.includes(GAP)) return printed;
  const [before, after] = [outdated.indexOf(GAP), outdated.length - 1 - outdated.lastIndexOf(GAP)];
  const rest = printed.slice(before);
  return [...printed.slice(0, before), GAP, ...rest.slice(Math.max(0, rest.length - after))];
}

/** The indexes of the lines that both have in the same order, chosen so that they hold the most text. */
function commonLines(shown: string[], printed: string[]): number[][] {
  const best = Array.from({ length: shown.length + 1 }, () => Array(printed.length + 1).fill(0));
  const paired = (i: number, j: number) =>
    isSame(shown[i], printed[j]) ? shown[i].length + 1 + best[i + 1][j + 1] : 0;
  for (let i = shown.length - 1; i >= 0; i--) {
    for (let j = printed.length - 1; j >= 0; j--) best[i][j] = Math.max(paired(i, j), best[i + 1][j], best[i][j + 1]);
  }
  const pairs = [];
  for (let i = 0, j = 0; best[i][j] > 0;) {
    if (best[i][j] === paired(i, j)) pairs.push([i++, j++]);
    else if (best[i][j] === best[i + 1][j]) i++;
    else j++;
  }
  return pairs;
}
