import type { Source } from "../edges.ts";
import { usersOf, waitForUsers } from "../evidence/dependencies.ts";
import { isGuard } from "../finalizers.ts";
import { profilesIn } from "../profiles/profile-set.ts";
import { understoodReports } from "./controller-reports.ts";

/** A finalizer whose name says that it guards stays for as long as other objects name its object. */
export const inUseGuard: Source = {
  cleanup(graph, object, finalizer) {
    if (profilesIn(graph).forFinalizer(object, finalizer)?.spec.waitsFor) return [];
    if (!isGuard(graph, object, finalizer) || understoodReports(graph, object, finalizer).length > 0) return [];
    return waitForUsers(graph, object, usersOf(graph, object));
  },
};
