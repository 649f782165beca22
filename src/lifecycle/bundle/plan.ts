import { hasStatus } from "../../kube/errors.ts";
import { isContainer, isCrd, isNamespace } from "../../model/kinds.ts";
import { keepMark, propagationFor } from "../../model/marks.ts";
import { identify, refOf } from "../../model/object.ts";
import { isMember, MANAGER } from "./applyset.ts";
import { changedFields } from "./compare.ts";
import { reasonToHold } from "./contents.ts";
import { each, refusalOf, type Dropped, type Step, type Sync } from "./context.ts";
import { explainRefusal, explainWait, guardOf, mayWait, readRules } from "./holds.ts";
import { foreseeHolds } from "./in-use.ts";
import { applyWave, inWaves, pruneWave } from "./order.ts";
import { ownersAbove } from "./owners.ts";
import { kindsDefinedBy, type Shipped } from "./shipped.ts";
import type { Survey } from "./survey.ts";
import { judgeDropped, judgeShipped } from "./verdicts.ts";

export interface Plan {
  applies: (Step & { shipped: Shipped })[];
  drops: Dropped[];
}

/** Judges every object, and rehearses each write as a dry run. Changes nothing. */
export async function makePlan(sync: Sync, bundle: readonly Shipped[], { live }: Survey): Promise<Plan> {
  const applies = inWaves(bundle, ({ ref }) => applyWave(ref)).flatMap((wave) =>
    wave.map((shipped) => {
      const found = live.get(identify(shipped.ref));
      const object = found ? { ...shipped.ref, uid: found.metadata.uid } : shipped.ref;
      return { shipped, live: found, entry: { object, ...judgeShipped(found, sync.id, sync.adopt) } };
    }),
  );

  // By uid, since two groups can serve one object.
  const wanted = new Set(applies.map(({ entry }) => entry.object.uid));
  const staying = [...live.values()].filter(
    (one) => wanted.has(one.metadata.uid) || (isMember(one, sync.id) && keepMark(one)),
  );
  const dropsAny = [...live.values()].some((one) => !wanted.has(one.metadata.uid) && isMember(one, sync.id));
  const owning = await ownersAbove(sync, dropsAny ? staying : [], live.values());
  const others = [...live.keys()].sort().flatMap((identity) => live.get(identity) ?? []);
  const drops = inWaves(others, pruneWave)
    .flat()
    .flatMap((found): Dropped[] => {
      const verdict = !wanted.has(found.metadata.uid) && judgeDropped(found, sync.id, owning.get(found.metadata.uid));
      return verdict ? [{ live: found, entry: { object: refOf(found), ...verdict } }] : [];
    });

  await rehearseApplies(sync, applies);
  await rehearseDrops(sync, { applies, drops });
  return { applies, drops };
}

/** A refusal here stops nothing: the cause may be something that this very sync brings, such as a role. */
async function rehearseApplies({ client, signal }: Sync, applies: Plan["applies"]): Promise<void> {
  const { resources } = await client.discovery.catalog();
  const served = new Set(resources.map(({ apiVersion, kind }) => `${apiVersion}/${kind}`));
  const fresh = applies.filter(({ entry }) => entry.action === "create" && isNamespace(entry.object));
  const unmade = new Set<string | undefined>(fresh.map(({ entry }) => entry.object.name));
  const redefined = new Set<string>();

  const rehearse = async ({ entry, shipped: { ref, manifest }, live }: Plan["applies"][number]) => {
    const kind = `${ref.apiVersion}/${ref.kind}`;
    if (entry.action === "none" || unmade.has(ref.namespace) || !served.has(kind)) return;
    try {
      const applied = await client.apply(manifest, { fieldManager: MANAGER, force: true, dryRun: true, signal });
      if (!live || entry.action !== "update") return;
      const fields = changedFields(live, applied);
      Object.assign(entry, fields.length > 0 ? { fields } : { action: "none", status: "unchanged" });
    } catch (error) {
      const reason = refusalOf(error, ref);
      // The schema that refused it is about to be replaced.
      if (!redefined.has(kind) || hasStatus(error, 401, 403)) Object.assign(entry, { status: "refused", reason });
    }
  };

  const definitions = new Set(applies.filter(({ entry }) => isCrd(entry.object)));
  await each(definitions, rehearse);
  for (const { entry, shipped } of definitions) {
    if (entry.action === "none") continue;
    for (const { apiVersion, kind } of kindsDefinedBy(shipped.manifest)) redefined.add(`${apiVersion}/${kind}`);
  }
  const rest = applies.filter((step) => !definitions.has(step));
  await each(rest, rehearse);
}

async function rehearseDrops(sync: Sync, { applies, drops }: Plan): Promise<void> {
  const { client, signal } = sync;
  const waiting = [...applies, ...drops].filter(({ entry }) => entry.status === "waiting");
  if (drops.length + waiting.length === 0) return;
  const rules = await readRules(sync);
  for (const { entry, live, shipped } of waiting) {
    if (live) Object.assign(entry, explainWait(live, rules));
    if (shipped) entry.reason = `${entry.reason}; the first sync after it is gone brings it back`;
  }

  const deletes = drops.filter(({ entry }) => entry.action === "delete");
  const going = new Set(deletes.map(({ live }) => live.metadata.uid));
  const wanted = applies.map(({ shipped }) => shipped.ref);
  await each(deletes, async ({ entry, live }) => {
    const reason = isContainer(live) ? await reasonToHold(sync, live, wanted, going) : undefined;
    if (reason) return void Object.assign(entry, { action: "none", status: "held", reason });
    const rule = guardOf(live, rules);
    if (rule) entry.rule = rule;
    if (rule && !rules.some(({ metadata }) => metadata.name === rule)) entry.reason = mayWait(rule);
    try {
      await client.delete(live, { propagation: propagationFor(live), dryRun: true, signal });
    } catch (error) {
      Object.assign(entry, { status: "refused", ...explainRefusal(error, entry) });
    }
  });
  const planned = deletes.filter(({ entry }) => entry.status === "planned");
  await foreseeHolds(sync, planned, rules);
}
