import { append, type Graph } from "../../model/graph.ts";
import { isSecret } from "../../model/kinds.ts";
import { knownFinalizer } from "../../model/known-finalizers.ts";
import { describe, describeSome, refOf, type KubeObject } from "../../model/object.ts";
import { sample } from "../../model/words.ts";
import { kubectl } from "../commands.ts";
import { DELETE_IN_ORDER } from "../controllers/needs.ts";
import { lacks, needs, takes, waitsFor, type Edge, type Hold, type Lacks, type Source } from "../edges.ts";
import { dependencyMissing } from "../evidence/dependencies.ts";
import { hazardOnceDeleted } from "../guards.ts";
import type { Problem } from "../problem.ts";
import { evictionRefusal } from "../profiles/evictions.ts";
import { behavioursOf, behaviourUnder, profilesIn, type Behaviour } from "../profiles/index.ts";

/** What another project's controller does on a delete, as its DeletionProfile says. Without one, its work is unknown. */
export const profiles = {
  edges: (graph, object) =>
    behavioursOf(graph, object).flatMap((behaviour) => (behaviour.finalizer ? [] : edgesOf(graph, object, behaviour))),

  cleanup(graph, object, finalizer) {
    const behaviour = behaviourUnder(graph, object, finalizer);
    const isKnown = behaviour ? !behaviour.profile.spec.incomplete : knownFinalizer(finalizer);
    const edges = behaviour ? edgesOf(graph, object, behaviour) : [];
    return isKnown ? edges : [...edges, { type: "unknown", finalizer }];
  },

  assumptions(graph, deleted) {
    const subjects = new Map<string, KubeObject[]>();
    for (const object of deleted) {
      for (const note of new Set(behavioursOf(graph, object).flatMap(notesOn))) append(subjects, note, object);
    }
    return [...subjects].map(([note, objects]) => `${describeSome(objects)}: ${note}.`);
  },

  hazards: (graph) =>
    profilesIn(graph).broken.map(({ crd, problem }) => ({
      code: "ProfileInvalid",
      object: crd,
      message: `its annotation lastrites.dev/profile is ignored: ${problem}`,
      remedy: "Mend the annotation, or describe the kind in a file and pass --profiles.",
    })),
} satisfies Source;

const controllerName = ({ profile }: Behaviour) => profile.spec.controller?.name ?? "its controller";

function notesOn(behaviour: Behaviour): string[] {
  const { profile, destroys, doubts, skipped } = behaviour;
  const removed = skipped ? [] : destroys.filter(({ data }) => data === false);
  return [
    ...removed.map(({ what }) => `${controllerName(behaviour)} also removes ${what}`),
    ...(profile.spec.note ? [profile.spec.note] : []),
    ...doubts.map((doubt) => `what ${controllerName(behaviour)} does is not known in full, since ${doubt}`),
  ];
}

function edgesOf(graph: Graph, object: KubeObject, behaviour: Behaviour): Edge[] {
  const { profile, finalizer, destroys, spares, skipped } = behaviour;
  const { keep } = profile.spec;
  const work = [...destroys.map(({ what }) => what), ...behaviour.takes.map(({ objects }) => describeSome(objects))];
  const leak = (cause: string) => ({
    type: "leaves" as const,
    list: "leaked" as const,
    object,
    reason: `${cause}, so ${controllerName(behaviour)} leaves behind ${sample(work)}`,
    likely: true,
  });
  if (skipped) return work.length > 0 ? [leak(skipped)] : [];

  const waits = waitsOf(graph, object, behaviour);
  const edges: Edge[] = [...pausesOf(graph, behaviour), ...needsOf(graph, object, behaviour), ...waits];
  edges.push(...takesOf(graph, object, behaviour, waits));
  const lost = destroys.filter(({ data }) => data !== false).map(({ what }) => what);
  if (lost.length > 0) {
    const reason = `${controllerName(behaviour)} destroys ${lost.join(", and ")}`;
    edges.push({ type: "destroys", object, reason, what: lost.join(", and "), keep, likely: true });
  }
  // With nothing that the controller takes or destroys itself, the switch is about what the collector takes.
  if (keep && profile.takes.length + profile.destroys.length === 0) edges.push({ type: "keepSwitch", keep });
  for (const { spec, objects } of spares) {
    for (const one of objects)
      edges.push({ type: "leaves", list: "kept", object: one, reason: spec.reason, likely: true });
  }
  for (const { spec, objects } of work.length > 0 ? behaviour.needs : []) {
    if (spec.otherwise !== "Skip") continue;
    edges.push({ ...leak(`${describeSome(objects)} may go first`), ifLost: objects.map((one) => [one]) });
  }
  // Nothing holds an object that has no finalizer, whatever its controller lacks.
  return finalizer ? edges : edges.filter(({ type }) => type !== "lacks" && type !== "needs" && type !== "waitsFor");
}

function waitsOf(graph: Graph, object: KubeObject, behaviour: Behaviour): Hold[] {
  const name = controllerName(behaviour);
  return behaviour.waitsFor.map(({ spec, objects }) => {
    const explain = (user: KubeObject): Problem => ({
      code: "InUse",
      confidence: "likely",
      summary: `${name} waits for ${describe(user)}, which nobody has deleted`,
      forecast: `${name} waits for every ${user.kind} that uses it, and this delete does not remove them all first`,
      evidence: [`finalizer ${behaviour.finalizer} stays while ${describe(user)} uses it`],
      remedy: `${spec.remedy ?? "Stop it from using this object."} Or, if it is meant to go too: ${kubectl(graph, "delete", user)}`,
    });
    const until = spec.until === "Terminating" ? "asked" : "gone";
    return waitsFor(objects, until, { likely: true, predicted: true, explain, hazard: hazardOnceDeleted(object) });
  });
}

function takesOf(graph: Graph, object: KubeObject, behaviour: Behaviour, waits: Hold[]): Edge[] {
  const { profile, finalizer } = behaviour;
  const earlier = [...waits];
  return behaviour.takes.flatMap(({ spec, objects }): Edge[] => {
    const reason = `${controllerName(behaviour)} ${spec.evicts ? "evicts it from" : "deletes it with"} its ${object.kind}`;
    const request = { route: "controller", reason, policy: spec.propagation, keep: profile.spec.keep } as const;
    if (!finalizer) return [takes(object, objects, { ...request, afterGone: true })];
    const taking = takes(object, objects, { ...request, after: [...earlier] });
    const refusals = spec.evicts ? objects.flatMap((pod) => refusedEviction(graph, pod)) : [];
    if (spec.wait === false) return [taking, ...refusals];
    const wait = waitsFor(objects, "taken", { likely: true, predicted: true });
    earlier.push(wait);
    return [taking, wait, ...refusals];
  });
}

/** The disruption budget that keeps a drain from evicting this pod, if there is one. */
export function refusedEviction(graph: Graph, pod: KubeObject): Lacks[] {
  const refusal = evictionRefusal(graph, pod);
  if (!refusal) return [];
  const { budget, reason } = refusal;
  const problem: Problem = {
    code: "EvictionRefused",
    confidence: "likely",
    culprit: refOf(budget),
    via: [refOf(pod)],
    summary: `its drain has to evict ${describe(pod)}, which ${describe(budget)} does not allow`,
    evidence: [`${describe(budget)}: ${reason}`],
    remedy: `Add a replica on another node, or loosen the budget: ${kubectl(graph, "edit", budget)}`,
  };
  return [lacks(problem, { liftedBy: budget })];
}

function needsOf(graph: Graph, object: KubeObject, behaviour: Behaviour): Hold[] {
  const name = controllerName(behaviour);
  const explain = (lost: KubeObject): Problem => ({
    code: "DependencyDeleted",
    summary: `the cleanup behind finalizer ${behaviour.finalizer} needs its ${lost.kind}, which this delete removes`,
    evidence: [`${name} cannot clean up ${describe(object)} without ${describe(lost)}, which may go first`],
    remedy: DELETE_IN_ORDER,
  });
  return behaviour.needs.flatMap(({ spec, objects, missing }): Hold[] => {
    if (spec.otherwise === "Skip") return [];
    if (missing) {
      const problem = dependencyMissing(graph, missing, `${name} cannot clean up without it`);
      return [lacks(problem, { hazard: "CredentialsMissing" })];
    }
    const field = spec.via ? undefined : /^\$\((\.[^)]*)\)$/.exec(spec.match?.name ?? "")?.[1];
    const ways = objects.map((one) => [one]);
    return [needs(ways, explain, objects.every(isSecret) ? { role: "credentials", field } : {})];
  });
}

function pausesOf(graph: Graph, behaviour: Behaviour): Hold[] {
  if (!behaviour.pause) return [];
  const { spec, on, annotation, sign } = behaviour.pause;
  const undo = annotation ? kubectl(graph, "annotate", on, `${annotation}-`) : kubectl(graph, "edit", on);
  const problem: Problem = {
    code: "ControllerPaused",
    confidence: "likely",
    culprit: refOf(on),
    summary: spec.reason ?? "its controller has been told to leave it alone",
    evidence: [sign],
    remedy: spec.remedy ?? `If the cleanup should run: ${undo}`,
  };
  return [lacks(problem, { hazard: "ControllerPaused" })];
}
