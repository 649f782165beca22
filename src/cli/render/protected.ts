import type { ProtectedReport } from "../../analysis/protected.ts";
import { describe } from "../../model/object.ts";
import { count } from "../../model/words.ts";
import { paint, printable } from "../terminal.ts";
import { indented, paragraphs, shortened, type View } from "./text.ts";

const MAX_LINES = 10;

export function protectedText(
  { protections, bin }: ProtectedReport,
  namespace: string | undefined,
  view: View,
): string {
  const listed = (lines: string[]) => indented(shortened(lines.map(printable), MAX_LINES, view));
  const blocks = protections.map(({ name, retainFor, problem, targets, covered }) => {
    const what = count(targets.length, retainFor ? "claim" : "target");
    const effect = retainFor
      ? `keeps the disks of ${what} for ${retainFor} after a delete`
      : `refuses the delete of ${what}`;
    return [
      paint("bold", `Protection ${name} ${effect}`),
      ...(problem ? indented([paint("red", `Not ready: ${problem}`)]) : []),
      ...listed(targets.map(describe)),
      ...listed(covered.map(({ object, saves }) => `and of ${describe(object)}, which would take ${describe(saves)}`)),
    ];
  });
  const waiting = bin.map(({ volume, claim, size, protections: names, expiry }) => {
    const until = expiry ? `until ${expiry}` : "with no time set";
    return `${describe(volume)}${size ? ` (${size})` : ""} of ${describe(claim)}, kept ${until} by ${names.join(", ")}`;
  });
  return paragraphs([
    ...(blocks.length > 0
      ? blocks
      : [printable(`Nothing is protected${namespace ? ` in namespace ${namespace}` : ""}.`)]),
    bin.length > 0
      ? [paint("bold", `${count(bin.length, "volume waits", "volumes wait")} to be reclaimed`), ...listed(waiting)]
      : "",
  ]);
}
