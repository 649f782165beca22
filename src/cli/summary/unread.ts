import { groupBy } from "../../model/graph.ts";
import type { Unread } from "../../model/kinds.ts";
import { sample } from "../../model/words.ts";
import type { Line } from "./index.ts";

/** One line for each reason. */
export function unreadLines(unread: readonly Unread[]): Line[] {
  return [...groupBy(unread, ({ reason }) => reason)].map(([reason, all]) => ({
    text: `${sample(
      all.map(({ resource }) => resource),
      3,
    )}: ${reason}`,
  }));
}
