// What Kubernetes' own controllers delete, and wait for, when an object is asked to go.
import { instancesOf } from "../../model/definitions.ts";
import { append, type Graph } from "../../model/graph.ts";
import { isCrd, isNamespace, SECRET } from "../../model/kinds.ts";
import { perGraph } from "../../model/memo.ts";
import { describe, groupKind, hasFinalizer, keyOf, refOf, type KubeObject } from "../../model/object.ts";
import { blockingDependents, topController } from "../../model/ownership.ts";
import { childAt } from "../../model/path.ts";
import { isEmptiedFirst } from "../../model/propagation.ts";
import { sweepsPodsFirst } from "../../model/snapshot.ts";
import {
  CLAIM_PROTECTION,
  claimOf,
  isClaim,
  isFinished,
  isPod,
  isVolume,
  POD,
  podsHolding,
} from "../../model/volumes.ts";
import { VOLUME_PROTECTION, volumeOf } from "../../model/volumes.ts";
import type { State } from "./state.ts";
import type { Ask, Effects, Hold, Obstacle, Surroundings } from "./types.ts";

export const waitingFor = (blocker: KubeObject | undefined): Obstacle => ({
  code: "DependentRemains",
  summary: `waits for a ${blocker?.kind ?? "dependent"} that this delete may not remove`,
  remedy: "Delete that first.",
});

export function kubernetesEffects(state: State, object: KubeObject, world: Surroundings, effects: Effects): void {
  const { graph } = state;
  const dependents = state.dependents(object);
  if (dependents.length > 0) {
    const blocking = blockingDependents(graph, object);
    if (blocking.length > 0)
      effects.holds.push({ under: "Foreground", until: "collected", on: blocking, explain: waitingFor });
    const guarded = dependents.filter((dependent) => state.gates(dependent, "UPDATE").length > 0);
    if (guarded.length > 0)
      effects.holds.push({ under: "Orphan", until: "disowned", on: guarded, explain: waitingFor });
  }
  if (isNamespace(object)) sweep(state, object, effects);
  else if (isCrd(object)) {
    const of = instancesOf(graph, object);
    effects.asks.push({ of, ask: { route: "crd", source: object, direct: true, reason: "its CRD is deleted" } });
    effects.holds.push({ until: "taken", direct: true, on: of, explain: waitingFor });
  } else if (isClaim(object)) claim(graph, object, world, effects);
  else if (isVolume(object)) volume(graph, object, effects);
  else if (object.apiVersion === "v1") followers(graph, object, effects);
}

function sweep(state: State, namespace: KubeObject, { holds, asks }: Effects): void {
  if (!isEmptiedFirst(namespace)) return;
  const contents = state.graph.contents(namespace.metadata.name);
  const [pods, rest] = [contents.filter(isPod), contents.filter((object) => !isPod(object))];
  const first: Hold = { until: "taken", on: pods, explain: waitingFor };
  holds.push(first, { until: "taken", on: rest, explain: waitingFor });
  const reason = "its namespace is deleted";
  const ask: Ask = { route: "namespace", source: namespace, policy: "Background", repeats: true, reason };

  // A kind is deleted in the order of its names, and that stops at the first refusal.
  const guarded = new Map<string, KubeObject>();
  for (const object of contents.filter((one) => state.gates(one, "Background").length > 0)) {
    const known = guarded.get(groupKind(object));
    if (!known || object.metadata.name < known.metadata.name) guarded.set(groupKind(object), object);
  }
  const isBehind = (object: KubeObject) =>
    guarded.size > 0 && (guarded.get(groupKind(object)) ?? object).metadata.name < object.metadata.name;
  const ahead = sweepsPodsFirst(state.graph.snapshot) ? [first] : [];
  for (const [of, after] of [[pods, []] as const, [rest, ahead] as const]) {
    asks.push({ of: of.filter((object) => !isBehind(object)), ask: { ...ask, after } });
    asks.push({ of: of.filter(isBehind), ask: { ...ask, after, unsure: true } });
  }
  // Pods that refuse to be deleted do not hold the rest back, as pods that are slow to go do.
  if (guarded.has("Pod")) asks.push({ of: rest, ask: { ...ask, unsure: true } });
}

function claim(graph: Graph, object: KubeObject, world: Surroundings, { holds, asks }: Effects): void {
  const pods = hasFinalizer(object, CLAIM_PROTECTION) ? podsHolding(graph, object) : [];
  const explain = (pod: KubeObject | undefined): Obstacle => {
    const user = topController(graph, pod ?? object);
    const finished = pod && isPod(pod) && isFinished(pod);
    return {
      code: finished ? "ClaimHeldByFinishedPod" : "ClaimInUse",
      summary: `${CLAIM_PROTECTION} waits for a ${finished ? "finished pod that still names" : "pod that uses"} the claim`,
      culprit: refOf(finished ? user : (pod ?? object)),
      evidence: pod ? [`${describe(pod)} is on a node and mounts ${describe(object)}`] : [],
      remedy: `Delete ${describe(user)} too, or take the claim out of it first.`,
    };
  };
  // A pod that waits for its own ephemeral claim stops counting once it has shut down.
  const owners = new Set(object.metadata.ownerReferences?.map(({ uid }) => uid));
  const isEphemeral = (pod: KubeObject) =>
    owners.has(pod.metadata.uid) && object.metadata.name.startsWith(`${pod.metadata.name}-`);
  for (const until of ["gone", "asked"] as const) {
    const on = pods.filter((pod) => isEphemeral(pod) === (until === "asked"));
    if (on.length > 0) holds.push({ until, on, explain });
  }
  holds.push(...pods.filter(isEphemeral).flatMap((pod) => world.infrastructure(pod)));
  const bound = volumeOf(graph, object);
  if (bound?.spec?.persistentVolumeReclaimPolicy !== "Delete") return;
  const reason = "its claim is deleted and its reclaim policy is Delete";
  // It is the storage driver that deletes it, and nothing proves that one runs.
  asks.push({ of: [bound], ask: { route: "reclaim", source: object, afterGone: true, unsure: true, reason } });
}

function volume(graph: Graph, object: KubeObject, { holds }: Effects): void {
  const bound = isVolume(object) && hasFinalizer(object, VOLUME_PROTECTION) ? claimOf(graph, object) : undefined;
  if (!bound) return;
  const explain = (): Obstacle => ({
    code: "VolumeBound",
    summary: `${VOLUME_PROTECTION} waits for the claim that is bound to the volume`,
    remedy: `Delete ${describe(bound)} too, if its data is no longer wanted.`,
  });
  holds.push({ until: "gone", on: [bound], explain });
}

const followed = perGraph((graph) => {
  const index = new Map<string, KubeObject[]>();
  for (const pod of graph.ofKind(POD)) if (pod.spec?.nodeName) append(index, `Node/${pod.spec.nodeName}`, pod);
  for (const endpoints of graph.ofKind({ apiVersion: "v1", kind: "Endpoints" })) {
    append(index, `Service/${keyOf(endpoints.metadata)}`, endpoints);
  }
  for (const secret of graph.ofKind(SECRET)) {
    const { namespace, annotations } = secret.metadata;
    const name = annotations?.["kubernetes.io/service-account.name"];
    if (name && childAt(secret, "type") === "kubernetes.io/service-account-token") {
      append(index, `ServiceAccount/${keyOf({ namespace, name })}`, secret);
    }
  }
  return index;
});

/** Removals that no ownerReference shows, and that `--cascade=orphan` does not prevent. */
function followers(graph: Graph, source: KubeObject, { asks }: Effects): void {
  const of = followed(graph).get(`${source.kind}/${keyOf(source.metadata)}`);
  if (!of) return;
  const reason = `Kubernetes removes it with its ${source.kind}`;
  asks.push({ of, ask: { route: "follows", source, afterGone: true, reason } });
}
