import type { Source } from "../edges.ts";
import { waitForUsers } from "../evidence/dependencies.ts";
import { usersOf } from "../evidence/ties.ts";
import { isGuard } from "../finalizers.ts";
import { behaviourUnder } from "../profiles/index.ts";
import { understoodReports } from "./controller-reports.ts";

/** A finalizer with a name such as `in-use` or `protection` likely stays for as long as its object has users. */
export const inUseGuard: Source = {
  cleanup(graph, object, finalizer) {
    // A profile knows the users better, provided that the kinds which it names are there.
    const behaviour = behaviourUnder(graph, object, finalizer);
    if (behaviour?.profile.spec.waitsFor && behaviour.reads.length > 0) return [];
    if (!isGuard(graph, object, finalizer) || understoodReports(graph, object, finalizer).length > 0) return [];
    return waitForUsers(graph, object, usersOf(graph, object));
  },
};
