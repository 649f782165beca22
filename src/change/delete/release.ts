// `delete --release`: we delete only what cannot finish once Helm has started, and Helm deletes the rest.
import { planUninstall } from "../../analysis/plan/uninstall.ts";
import { plan } from "../../analysis/plan/index.ts";
import { removerOf } from "../../graph/finalizers.ts";
import { hooksAt, type HelmRelease } from "../../model/helm.ts";
import { isContainer } from "../../model/kinds.ts";
import type { Propagation } from "../../model/marks.ts";
import type { KubeObject } from "../../model/object.ts";
import { findEarlyDeletes } from "./early.ts";
import { needsIn } from "./needs.ts";
import type { Wave } from "./order.ts";
import type { DeletePlan } from "./report.ts";
import { describeSchedule, schedule, type DeleteSchedule } from "./schedule.ts";

/** The same delete, with our own waves cut down to what has to go before Helm starts. The last wave is Helm's. */
export function withHandOver(whole: DeleteSchedule): DeleteSchedule {
  const { scope, waves } = whole;
  const needs = needsIn(scope);
  const early = findEarlyDeletes(scope, needs).objects;
  const prerequisites = new Set(
    [...scope.named].flatMap((target) => scope.refusalsOf(target).flatMap((gate) => scope.prerequisitesOf(gate) ?? [])),
  );
  const hasController = (object: KubeObject) =>
    object.metadata.finalizers?.some((name) => removerOf(scope.graph, object, name) !== "kubernetes");
  const mustPrecede = (object: KubeObject) => prerequisites.has(object) || (needs.has(object) && hasController(object));

  // Helm fails on a kind whose CRD has gone, and keeps its record in a namespace, so both are left to Helm.
  const isHelms = ({ steps }: Wave) => steps.some(({ object }) => isContainer(object) || scope.refused.has(object));
  const possible = waves.slice(0, waves.some(isHelms) ? waves.findIndex(isHelms) : undefined);
  const ours = possible
    .slice(0, possible.findLastIndex(({ awaits }) => awaits.some(mustPrecede)) + 1)
    .map(({ steps, awaits }) => ({
      steps: steps.filter(({ object }) => early.has(object)),
      awaits: awaits.filter((object) => early.has(object)),
    }))
    .filter(({ awaits }) => awaits.length > 0);
  const sent = new Set(ours.flatMap(({ steps }) => steps));
  const awaited = new Set(ours.flatMap(({ awaits }) => awaits));
  const helms = {
    steps: waves.flatMap(({ steps }) => steps).filter((step) => !sent.has(step)),
    awaits: waves.flatMap(({ awaits }) => awaits).filter((object) => !awaited.has(object)),
  };
  return { ...whole, waves: [...ours, helms] };
}

/** `shown` comes from `withHandOver`, for the objects that Helm is sure to delete. */
export function describeHandOver(shown: DeleteSchedule, release: HelmRelease, policy: Propagation): DeletePlan {
  const { graph, users } = shown.scope;
  // `describeSchedule` takes the last wave for that of the refused objects, if there are any.
  const { refused } = shown.scope;
  const accepted = shown.waves.map(({ steps, awaits }) => ({
    steps: steps.filter(({ object }) => !refused.has(object)),
    awaits: awaits.filter((object) => !refused.has(object)),
  }));
  const sure = describeSchedule({
    ...shown,
    waves: refused.size > 0 ? [...accepted, { steps: [], awaits: [] }] : accepted,
  });
  const report = planUninstall(graph, release, policy, (targets) => {
    if (targets.length === shown.targets.length) return sure;
    // What Helm only may delete is in no wave of ours, so it can hang as it would under Helm alone.
    const taken = new Set(sure.deleted.map(({ object }) => object.uid));
    const most = describeSchedule(schedule(graph, targets, policy, users));
    const hanging = plan(graph, targets, { cascade: policy }).stuck.filter(({ object }) => !taken.has(object.uid));
    return { ...most, stuck: [...most.stuck.filter(({ object }) => taken.has(object.uid)), ...hanging] };
  });
  const isEarly = shown.waves.length > 1;
  const alone = isEarly ? plan(graph, shown.targets, { cascade: policy }) : undefined;
  const left = new Set([...report.stuck, ...report.refused].map(({ object }) => object.uid));
  const cured = [...(alone?.stuck ?? []), ...(alone?.refused ?? [])]
    .map(({ object }) => object)
    .filter(({ uid }) => !left.has(uid));
  const late = isEarly && hooksAt(release.hooks, "pre-delete").length > 0;
  const notes = late
    ? ["The pre-delete hooks run when Helm starts, so they will not find what the earlier waves delete."]
    : [];
  return { ...report, waves: sure.waves.slice(0, shown.waves.length), cured, notes: [...notes, ...report.notes] };
}
