import { keepMark, ownKeepMark } from "../../model/marks.ts";
import type { Source } from "../edges.ts";

/** A keep mark asks a tool to spare an object. Kubernetes itself does not read such marks. */
export const keepMarks: Source = {
  edges(_, object) {
    const mark = ownKeepMark(object);
    if (!mark) return [];
    return [
      { type: "destroys", object, reason: `it is marked to be kept (${mark}), which this delete does not honour` },
    ];
  },

  notes(_, object) {
    const mark = keepMark(object);
    if (!mark) return [];
    return mark.startsWith("helm.sh/")
      ? [
          `It is marked ${mark}, so helm upgrade leaves it. For helm uninstall, only the mark in the release's manifest counts.`,
        ]
      : [`It is marked ${mark}, so an uninstall or a prune leaves it.`];
  },
};
