// Which of the deletions that `why` explains are worth an alarm. `why` judges one moment, and this adds only time.
import { explainRoots, type WhyCause } from "../analysis/why/index.ts";
import { isFault, isLastResort } from "../graph/codes.ts";
import { CONTROLLER_PATIENCE_MS, REACTION_MS, since } from "../graph/timing.ts";
import type { Graph } from "../model/graph.ts";
import { identify, type KubeObject, type Ref } from "../model/object.ts";

/** The root of a stuck deletion: an object that no other deletion waits for. */
export interface StuckDeletion extends Pick<WhyCause, "code" | "culprit" | "summary" | "confidence"> {
  object: KubeObject;
  /** When it was deleted, in milliseconds. If it has no deletionTimestamp, when it was first found. */
  since: number;
}

/** A deletion counts as progressing for this long after the number of objects that it waits for has fallen. */
const PROGRESS_MS = 6000;

interface RootHistory {
  firstSeen: number;
  size: number;
  shrankAt: number;
}

/** Finds the stuck deletions in one graph after another. */
export class StuckFinder {
  #roots = new Map<string, RootHistory>();

  /** Whether the last graph had an unfinished deletion, which time alone can make stuck. */
  get hasUnfinished(): boolean {
    return this.#roots.size > 0;
  }

  /** Oldest first. Each has the cause that `why` gives first. */
  find(graph: Graph): StuckDeletion[] {
    const now = Date.parse(graph.snapshot.takenAt);
    const { targets, within } = explainRoots(graph);
    const sizes = new Map<KubeObject, number>();
    for (const root of within.values()) sizes.set(root, (sizes.get(root) ?? 0) + 1);
    // A Pod's deletionTimestamp is the end of its grace period.
    const isInGrace = ({ uid = "" }: Ref) => since(graph, graph.byUid(uid)?.metadata.deletionTimestamp) < 0;

    const earlier = this.#roots;
    const roots = new Map<string, RootHistory>();
    const stuck = targets.flatMap((target): StuckDeletion[] => {
      const object = graph.byUid(target.object.uid!)!;
      const size = sizes.get(object) ?? 0;
      const before = earlier.get(object.metadata.uid) ?? { firstSeen: now, size, shrankAt: -Infinity };
      const shrankAt = size < before.size ? now : before.shrankAt;
      roots.set(object.metadata.uid, { firstSeen: before.firstSeen, size, shrankAt });

      const began = target.since ? Date.parse(target.since) : before.firstSeen;
      const isProgressing = now - shrankAt < PROGRESS_MS;
      const cause = target.causes.find(
        (one) => isFault(one.code) && !one.held.every(isInGrace) && !(isProgressing && isOnlyLate(one)),
      );
      // A root without a deletionTimestamp, such as a released volume, is in the hands of a controller from the start.
      if (!cause || now - began < (target.since ? REACTION_MS : CONTROLLER_PATIENCE_MS)) return [];
      const { code, culprit, summary, confidence } = cause;
      return [{ object, since: began, code, culprit, summary, confidence }];
    });
    this.#roots = roots;
    return stuck.sort((a, b) => a.since - b.since || (identify(a.object) < identify(b.object) ? -1 : 1));
  }
}

/** Whether the cause says only that somebody has not acted yet. A controller that works through a backlog looks so. */
const isOnlyLate = ({ code }: WhyCause) => isLastResort(code) || code === "ControllerUnknown";
