import type { Source } from "../edges.ts";
import { usersOf, waitForUsers } from "../evidence/dependencies.ts";
import { isGuard } from "../finalizers.ts";
import { behavioursOf } from "../profiles/index.ts";
import { understoodReports } from "./controller-reports.ts";

/** A finalizer whose name says that it guards stays for as long as other objects name its object. */
export const inUseGuard: Source = {
  cleanup(graph, object, finalizer) {
    // A profile knows the users better, provided that the kinds which it names are there.
    const behaviour = behavioursOf(graph, object).find((one) => one.finalizer === finalizer);
    if (behaviour?.profile.spec.waitsFor && behaviour.reads.length > 0) return [];
    if (!isGuard(graph, object, finalizer) || understoodReports(graph, object, finalizer).length > 0) return [];
    return waitForUsers(graph, object, usersOf(graph, object));
  },
};
