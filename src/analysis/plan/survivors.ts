import { API_SERVICE, gatesIn } from "../../model/admission.ts";
import { conditionOf } from "../../model/conditions.ts";
import { isAutoCreated } from "../../model/kinds.ts";
import { isTerminating, type KubeObject, type Ref } from "../../model/object.ts";
import { childAt } from "../../model/path.ts";
import { needsOf } from "../../model/references.ts";
import { hasOnlyPolicy, isFrozen } from "../../graph/simulator/collector.ts";
import { isAdmitted } from "../../graph/simulator/holds.ts";
import { lostNeed } from "../../graph/simulator/needs.ts";
import {
  ASKED,
  CAUSED,
  GONE,
  POLICY,
  SURELY_ASKED,
  SURELY_GONE,
  type Fate,
  type State,
} from "../../graph/simulator/state.ts";
import type { Hold } from "../../graph/simulator/types.ts";
import { isClaim, isFinished, isPod, losesDataOnRelease, volumeOf } from "../../model/volumes.ts";
import { controllerOf } from "../../graph/controllers/find.ts";
import { waysToAnswer } from "./backends.ts";
import { finalizerHolds } from "./controllers.ts";
import { confidenceOf, type PlanReport } from "./report.ts";

type RefOf = (object: KubeObject) => Ref;

const maySurvive = (state: State, object: KubeObject) => !state.can(object, SURELY_ASKED) && !isTerminating(object);

export function findOrphaned(state: State, deleted: readonly Fate[], ref: RefOf): PlanReport["orphaned"] {
  const orphaned = new Map<KubeObject, PlanReport["orphaned"][number]>();
  const add = (object: KubeObject, owner: KubeObject, reason: string, certain: boolean) => {
    if (!maySurvive(state, object) || orphaned.get(object)?.confidence === "certain") return;
    const confidence = confidenceOf(certain && !state.can(object, ASKED));
    orphaned.set(object, { object: ref(object), reason, via: ref(owner), confidence });
  };
  for (const { object: owner, facts } of deleted) {
    const gone = state.has(owner, SURELY_GONE);
    for (const dependent of state.dependents(owner)) {
      if (!maySurvive(state, dependent)) continue;
      if (facts & POLICY.Orphan) {
        const sure = state.has(owner, SURELY_ASKED) && hasOnlyPolicy(state, owner, "Orphan");
        add(dependent, owner, "its owner orphans it", sure && isAdmitted(state, dependent, "UPDATE", "must"));
      } else if (facts & GONE && isFrozen(state.owners(dependent))) {
        add(dependent, owner, "the collector cannot look up one of its owners, and so leaves it behind", gone);
      }
    }
    const volume = isClaim(owner) && facts & GONE ? volumeOf(state.graph, owner) : undefined;
    if (volume && !losesDataOnRelease(volume)) add(volume, owner, "it is released, and its data is retained", gone);
  }
  return [...orphaned.values()];
}

/** It has run its course, and starts nothing more. */
function isIdle(object: KubeObject): boolean {
  if (isPod(object)) return isFinished(object);
  if (object.kind === "Job") return ["Complete", "Failed"].some((type) => conditionOf(object, type)?.status === "True");
  return object.kind === "ReplicaSet" && childAt(childAt(object, "spec"), "replicas") === 0;
}

/** Survivors that need something which goes. */
export function findBroken(state: State, ref: RefOf): PlanReport["broken"] {
  const { graph } = state;
  const broken = new Map<string, PlanReport["broken"][number]>();
  const add = (object: KubeObject, need: KubeObject | undefined, reason: string) => {
    if (!need || !maySurvive(state, object)) return;
    // The cleanup that takes one of them takes the other, so neither is left without it.
    const [own, other] = [object, need].map((one) => state.fates.get(one)?.cause);
    if (own?.route === "follows" && other?.route === "follows" && own.source === other.source) return;
    const confidence = confidenceOf(!state.can(object, ASKED) && state.has(need, SURELY_GONE));
    broken.set(object.metadata.uid + need.metadata.uid, { object: ref(object), needs: ref(need), reason, confidence });
  };
  const lostFor = (object: KubeObject, finalizer: string) =>
    controllerOf(graph, object, finalizer).workload &&
    finalizerHolds(graph, object, finalizer, false)
      .map((hold) => lostNeed(state, object, hold))
      .find(Boolean);
  for (const object of graph.snapshot.objects) {
    if (!maySurvive(state, object) || isIdle(object)) continue;
    for (const { ref: needed, field } of needsOf(graph, object)) {
      const need = needed.uid && !isAutoCreated(needed) ? graph.byUid(needed.uid) : undefined;
      if (need && state.can(need, CAUSED)) add(object, need, `it is named in ${field}`);
    }
    for (const finalizer of object.metadata.finalizers ?? []) {
      add(object, lostFor(object, finalizer), `without that, finalizer ${finalizer} stays when it is deleted`);
    }
  }
  // A cleanup that is under way elsewhere may finish first. If it does not, it never will.
  for (const object of graph.snapshot.objects) {
    if (!isTerminating(object) || state.can(object, CAUSED)) continue;
    for (const finalizer of object.metadata.finalizers ?? []) {
      const need = lostFor(object, finalizer);
      if (!need || !state.can(need, CAUSED)) continue;
      const reason = `it is being deleted, and without that, finalizer ${finalizer} stays`;
      broken.set(object.metadata.uid + need.metadata.uid, {
        object: ref(object),
        needs: ref(need),
        reason,
        confidence: "likely",
      });
    }
  }
  const lostBy = (object: KubeObject, needs: Hold["needs"]) => lostNeed(state, object, { needs });
  for (const gate of gatesIn(graph)) {
    if (gate.type !== "webhook" || !gate.service) continue;
    const outcome = gate.failsClosed ? "every write that it checks is then refused" : "it then checks nothing";
    add(
      gate.source,
      lostBy(gate.source, waysToAnswer(graph, gate.service)),
      `it serves webhook ${gate.name}: ${outcome}`,
    );
  }
  for (const api of graph.ofKind(API_SERVICE)) {
    const lost = api.spec?.service ? lostBy(api, waysToAnswer(graph, api.spec.service)) : undefined;
    add(api, lost, "it serves that API: no namespace can then finish being deleted");
  }
  return [...broken.values()];
}
