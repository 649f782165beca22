import { isContainer } from "../../model/kinds.ts";
import type { Propagation } from "../../model/marks.ts";
import { isTerminating, type KubeObject } from "../../model/object.ts";
import { isCollectable } from "../../model/ownership.ts";
import { ASKED, POLICY } from "../../graph/simulator/state.ts";
import { isVolume } from "../../model/volumes.ts";
import { bringForward, holdsOn, type Early } from "./early.ts";
import { assignLevels, Moment } from "./levels.ts";
import { needsIn } from "./needs.ts";
import type { Reach } from "./reach.ts";

export interface Step {
  object: KubeObject;
  propagation: Propagation;
  /** Admission refuses it until an earlier wave is gone, and for a moment longer. */
  gated: boolean;
}

/** Its DELETEs are sent together, and the next wave starts when all that it awaits is gone. */
export interface Wave {
  steps: Step[];
  awaits: KubeObject[];
}

/** An object is `asked` to go, then is `gone`. It is `lost` to those that need it when it or any source is asked. */
type Timeline = Record<"asked" | "gone" | "lost", (object: KubeObject) => Moment>;

/** Objects with a cleanup first, then the rest, then namespaces and CRDs, unless one of them needs it otherwise. */
export function order(reach: Reach): Wave[] {
  const needs = needsIn(reach);
  const early = bringForward(reach, needs);
  const { asked, gone } = constrain(reach, early, needs);
  const watched = [...new Set([...early.direct, ...early.objects])];

  let floor = 0;
  for (const isDue of [(o: KubeObject) => reach.cleanups.has(o), (o: KubeObject) => !isContainer(o), () => true]) {
    floor = assignLevels(watched.filter(isDue).map(gone), floor) + 1;
  }

  const byLevel = new Map<number, Wave>();
  const at = ({ level }: Moment) => byLevel.get(level) ?? byLevel.set(level, { steps: [], awaits: [] }).get(level)!;
  const step = (object: KubeObject, gated: boolean) => ({ object, propagation: reach.policyOf(object), gated });
  for (const object of watched) {
    const sent = early.direct.has(object) && !isTerminating(object);
    if (sent) at(asked(object)).steps.push(step(object, reach.gatesOf(object).length > 0));
    // What may never be deleted is not waited for, but for a volume whose driver is to go.
    if (early.direct.has(object) || reach.goes(object) || (isVolume(object) && needs.has(object)))
      at(gone(object)).awaits.push(object);
  }
  const waves: Wave[] = [];
  for (const [, wave] of [...byLevel].sort(([a], [b]) => a - b)) {
    const previous = waves.at(-1);
    if (previous && wave.steps.length === 0) previous.awaits = previous.awaits.concat(wave.awaits);
    else waves.push(wave);
  }

  const last = waves.at(-1);
  for (const { object } of reach.state.outcomes.values()) {
    if (early.direct.has(object) || early.objects.has(object) || !reach.takes(object)) continue;
    // A namespace or CRD is itself the proof that its contents are gone.
    const contained = reach.state
      .outcome(object)
      .requests.some(({ route }) => route === "namespace" || route === "crd");
    if (!contained && isCollectable(object)) last?.awaits.push(object);
  }
  // These are sent only if the user insists, and then hold up nothing.
  const refused = [...reach.refused.keys()];
  return refused.length > 0 ? [...waves, { steps: refused.map((one) => step(one, false)), awaits: refused }] : waves;
}

function constrain(reach: Reach, early: Early, needs: ReadonlyMap<KubeObject, KubeObject[]>): Timeline {
  const { state } = reach;
  const timeline = { asked: momentOf(), gone: momentOf(), lost: momentOf() };
  const { asked, gone, lost } = timeline;

  for (const { object, facts, cause, requests } of state.outcomes.values()) {
    if (!(facts & ASKED)) continue;
    gone(object).after(asked(object));
    for (const { on = [], until } of holdsOn(reach, object)) {
      const awaited = until === "asked" || until === "anyAsked" ? asked : gone;
      for (const other of on) if (state.can(other, ASKED)) gone(object).after(awaited(other));
    }
    if (early.objects.has(object)) {
      const containers = requests.flatMap(({ source }) => (source && isContainer(source) ? source : []));
      for (const need of [...(needs.get(object) ?? []), ...containers]) lost(need).after(gone(object), 1);
    }
    if (isTerminating(object)) continue;
    for (const source of reach.sourcesOf(object)) lost(source).after(lost(object));

    if (early.direct.has(object)) {
      asked(object).after(lost(object), 1);
      const maker = early.makers.get(object);
      if (maker) asked(object).after(asked(maker));
      for (const gate of reach.gatesOf(object))
        for (const key of reach.keysTo(gate)!) asked(object).after(gone(key), 1);
      continue;
    }
    const byOwners = cause?.route === "owner" || !cause ? reach.sourcesOf(object) : undefined;
    for (const source of early.through.get(object) ?? byOwners ?? [cause?.source ?? []].flat()) {
      const ask = requests.find((one) => one.source === source);
      const waitsForEnd = ask ? ask.afterGone : !state.can(source, POLICY.Foreground);
      asked(object).after(waitsForEnd ? gone(source) : asked(source));
      // A rule or Mirror takes it in its own time, which only the end of the source is sure to have reached.
      if (ask?.after?.length && !isContainer(source)) gone(object).after(gone(source));
    }
  }
  return timeline;
}

function momentOf(): (object: KubeObject) => Moment {
  const known = new Map<KubeObject, Moment>();
  return (object) => known.get(object) ?? known.set(object, new Moment()).get(object)!;
}
