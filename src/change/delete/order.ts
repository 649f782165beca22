import { ASKED, ASKED_WITH, SURELY_ASKED } from "../../graph/simulator/state.ts";
import { isContainer } from "../../model/kinds.ts";
import type { Propagation } from "../../model/marks.ts";
import { isTerminating, type KubeObject } from "../../model/object.ts";
import { isCollectable } from "../../model/ownership.ts";
import { isVolume } from "../../model/volumes.ts";
import { findEarlyDeletes, waitsOf, type EarlyDeletes } from "./early.ts";
import { assignLevels, DeleteEvent } from "./levels.ts";
import { needsIn } from "./needs.ts";
import type { DeleteScope } from "./scope.ts";

interface WaveDelete {
  object: KubeObject;
  propagation: Propagation;
  /** Admission refuses the DELETE until an earlier wave is gone, and for a moment longer. */
  gated: boolean;
}

/** The DELETEs of a wave are sent together. The next wave starts when all that this wave awaits is gone. */
export interface Wave {
  steps: WaveDelete[];
  awaits: KubeObject[];
}

/**
 * The three events of an object. It is `asked` to go, and then is `gone`. It is `lost` to the objects that need it as
 * soon as it is asked, or anything that takes it is.
 */
type Timeline = Record<"asked" | "gone" | "lost", (object: KubeObject) => DeleteEvent>;

/** Objects with a cleanup first, then the rest, then namespaces and CRDs, unless the edges demand another order. */
export function order(scope: DeleteScope): Wave[] {
  const needs = needsIn(scope);
  const early = findEarlyDeletes(scope, needs);
  const { asked, gone } = constrain(scope, early, needs);
  const watched = [...new Set([...early.direct, ...early.objects])];

  let floor = 0;
  for (const isDue of [(o: KubeObject) => scope.cleanups.has(o), (o: KubeObject) => !isContainer(o), () => true]) {
    floor = assignLevels(watched.filter(isDue).map(gone), floor) + 1;
  }

  const expected = scope.withPredictions("trusted");
  const byLevel = new Map<number, Wave>();
  const at = ({ level }: DeleteEvent) =>
    byLevel.get(level) ?? byLevel.set(level, { steps: [], awaits: [] }).get(level)!;
  const step = (object: KubeObject, gated: boolean) => ({ object, propagation: scope.policyOf(object), gated });
  for (const object of watched) {
    const sent = early.direct.has(object) && !isTerminating(object);
    if (sent) at(asked(object)).steps.push(step(object, scope.refusalsOf(object).length > 0));
    // An object that may never be deleted, or that is left to a controller, is awaited only for the sake of its needs:
    // a volume whose driver the delete takes, or an object that the controller is expected to delete.
    const [taker] = early.takenBy.get(object) ?? [];
    const { requests } = scope.state.outcome(object);
    const goes =
      scope.goes(object) && !requests.some(({ route, source }) => route === "controller" && source === taker);
    const isNeedy = needs.has(object) && (isVolume(object) || expected.can(object, SURELY_ASKED));
    if (early.direct.has(object) || goes || isNeedy) at(gone(object)).awaits.push(object);
  }
  const waves: Wave[] = [];
  for (const [, wave] of [...byLevel].sort(([a], [b]) => a - b)) {
    const previous = waves.at(-1);
    if (previous && wave.steps.length === 0) previous.awaits = previous.awaits.concat(wave.awaits);
    else waves.push(wave);
  }

  const last = waves.at(-1);
  for (const { object } of scope.state.outcomes.values()) {
    if (early.direct.has(object) || early.objects.has(object) || !scope.takes(object)) continue;
    // A namespace or CRD is itself the proof that its contents are gone.
    const contained = scope.state
      .outcome(object)
      .requests.some(({ route }) => route === "namespace" || route === "crd");
    if (!contained && isCollectable(object)) last?.awaits.push(object);
  }
  // Refused objects are tried only with --force, and come last so that they hold up nothing.
  const refused = [...scope.refused.keys()];
  return refused.length > 0 ? [...waves, { steps: refused.map((one) => step(one, false)), awaits: refused }] : waves;
}

function constrain(scope: DeleteScope, early: EarlyDeletes, needs: ReadonlyMap<KubeObject, KubeObject[]>): Timeline {
  const { state } = scope;
  const timeline = { asked: eventPerObject(), gone: eventPerObject(), lost: eventPerObject() };
  const { asked, gone, lost } = timeline;

  for (const { object, facts, cause, requests } of state.outcomes.values()) {
    if (!(facts & ASKED)) continue;
    gone(object).after(asked(object));
    for (const { on = [], until } of waitsOf(scope, object)) {
      const awaited = until === "asked" || until === "anyAsked" ? asked : gone;
      for (const other of on) if (state.can(other, ASKED)) gone(object).after(awaited(other));
    }
    if (early.objects.has(object)) {
      const containers = requests.flatMap(({ source }) => (source && isContainer(source) ? source : []));
      for (const need of [...(needs.get(object) ?? []), ...containers]) lost(need).after(gone(object), 1);
    }
    if (isTerminating(object)) continue;
    for (const source of scope.sourcesOf(object)) lost(source).after(lost(object));

    if (early.direct.has(object)) {
      asked(object).after(lost(object), 1);
      const controller = early.recreatedBy.get(object);
      if (controller) asked(object).after(asked(controller));
      for (const gate of scope.refusalsOf(object))
        for (const first of scope.prerequisitesOf(gate)!) asked(object).after(gone(first), 1);
      continue;
    }
    const byOwners = cause?.route === "owner" || !cause ? scope.sourcesOf(object) : undefined;
    for (const source of early.takenBy.get(object) ?? byOwners ?? [cause?.source ?? []].flat()) {
      const ask = requests.find((one) => one.source === source);
      const waitsForEnd = ask ? ask.afterGone : !state.can(source, ASKED_WITH.Foreground);
      asked(object).after(waitsForEnd ? gone(source) : asked(source));
      // A rule or Mirror deletes the object when it chooses, so the object is sure to be gone only once the source is.
      if (ask?.after?.length && !isContainer(source)) gone(object).after(gone(source));
    }
  }
  return timeline;
}

function eventPerObject(): (object: KubeObject) => DeleteEvent {
  const known = new Map<KubeObject, DeleteEvent>();
  return (object) => known.get(object) ?? known.set(object, new DeleteEvent()).get(object)!;
}
