// What is left to do to bring an archive back: a pure function of the archive and the cluster as it is now.
import { controllerOf } from "../../graph/controllers/find.ts";
import { isGuard, removerOf } from "../../graph/finalizers.ts";
import { RECLAIM_FINALIZERS } from "../../graph/sources/volume-reclaim.ts";
import { kindDefinedBy } from "../../model/definitions.ts";
import { groupBy, type Graph } from "../../model/graph.ts";
import { isCrd, NAMESPACE } from "../../model/kinds.ts";
import {
  controllerReference,
  describe,
  describeSome,
  groupKind,
  identify,
  isTerminating,
  refOf,
  type KubeObject,
  type Ref,
} from "../../model/object.ts";
import { isPod, isVolume, losesDataOnRelease, type Claim, type Volume } from "../../model/volumes.ts";
import { DEPLOYMENT } from "../../model/workloads.ts";
import type { Archive, ArchiveEntry } from "../archive/index.ts";
import { usersOfClaims } from "./claim-users.ts";
import { isBlankDefault, restoringOf, type Body } from "./kinds.ts";
import { isUnfinished, originalsOf, standsFor } from "./mark.ts";
import { isVolumeLost, planVolumes, unsettledVolumes, volumesAtRisk } from "./plan-volumes.ts";
import type { Present } from "./present.ts";
import { Ties } from "./ties.ts";

export interface Remark {
  object: Ref;
  reason: string;
}

export interface Restore {
  original: Body;
  /** The terminating object that the copy replaces, which calls off its deletion. */
  replaces?: KubeObject;
  /** A claim whose volume is lost, and that is created for a new one. */
  isEmpty?: boolean;
}

export interface UndoPlan {
  restores: Restore[];
  /** Objects that exist, and whose ties may need mending. A copy of a killed run also lacks its status. */
  existing: { original: Body; current: KubeObject }[];
  /** The volumes to keep, each with the claim that it is to be bound to: an archived claim, or one that exists. */
  volumes: { name: string; volume?: Volume; claim?: KubeObject }[];
  skipped: Remark[];
  lost: Remark[];
  /** Nothing is changed while there are any of these, unless the user passes `--force`. */
  needsForce: Remark[];
  /** Skipped objects that a later run can restore. */
  postponed: Ref[];
  notes: string[];
  ties: Ties;
  present: Present;
}

/** `graph` is a snapshot of the cluster, which shows whether controllers run. It is needed only for terminating objects. */
export function planUndo(archive: Archive, present: Present, graph: Graph, force: boolean): UndoPlan {
  const ties = new Ties(archive.entries, present);
  const plan: UndoPlan = {
    restores: [],
    existing: [],
    volumes: [],
    skipped: [],
    lost: [...archive.lost],
    needsForce: [],
    postponed: [],
    notes: [],
    ties,
    present,
  };
  const taken = archive.entries.filter(({ survives }) => !survives).map(({ object }) => object);
  const archived = new Map(taken.map((object) => [identify(object), object]));
  const byUid = new Map(taken.map((object) => [object.metadata.uid, object]));
  const definedKinds = new Set(taken.filter(isCrd).map((definition) => groupKind(kindDefinedBy(definition))));
  const byController = groupBy(taken, (object) => controllerReference(object)?.uid);
  const skip = (object: KubeObject, reason: string) => void plan.skipped.push({ object: refOf(object), reason });
  const lose = (object: KubeObject, reason: string) => void plan.lost.push({ object: refOf(object), reason });
  const postpone = (object: KubeObject, reason: string) => {
    skip(object, reason);
    plan.postponed.push(refOf(object));
  };

  const withoutData = planVolumes(plan, taken, archived, force);
  const heldBack = force ? new Map<KubeObject, Claim>() : usersOfClaims(taken, withoutData);

  function whyNotMadeAgain(object: KubeObject): string | false | undefined {
    const reference = controllerReference(object);
    const { namespace } = object.metadata;
    return restoringOf(object).skip?.(object as Body, {
      controller: reference && (byUid.get(reference.uid) ?? ties.ownerFor(object, reference)),
      siblings: reference ? byController.get(reference.uid)! : [],
      find: (kind, name) => archived.get(identify({ ...kind, namespace, name })),
    });
  }

  /** Why the object has no place to go to. A namespace that someone else has made only needs `--force`. */
  function whyHomeless(object: KubeObject): string | undefined {
    if (!present.serves(object) && !definedKinds.has(groupKind(object)))
      return "the cluster does not serve its kind: undo the deletion of its CRD first";
    const { namespace: name, creationTimestamp = "" } = object.metadata;
    const ref = { ...NAMESPACE, name: name ?? "" };
    if (!name || present.whyUnreadable(ref)) return undefined;
    const [original, current] = [archived.get(identify(ref)), present.find(ref)];
    if (!current || isTerminating(current)) {
      const isRestored = original && (!current || standsFor(current, original.metadata.uid));
      return isRestored ? undefined : `its namespace is ${current ? "being deleted" : "gone"}: undo ns/${name} first`;
    }
    const isForeign = original
      ? !standsFor(current, original.metadata.uid)
      : originalsOf(current).length === 0 && (current.metadata.creationTimestamp ?? "") > creationTimestamp;
    if (isForeign && !plan.needsForce.some((one) => identify(one.object) === identify(ref))) {
      plan.needsForce.push({
        object: refOf(current),
        reason: "someone has made a new namespace of this name, and the objects would go into it",
      });
    }
    return undefined;
  }

  function planEntry({ object, survives, withoutValues, destroys = [] }: ArchiveEntry): void {
    const original = object as Body;
    const found = present.find(object);
    const current = found && standsFor(found, object.metadata.uid) ? found : undefined;
    const unreadable = present.whyUnreadable(object);
    if (unreadable) return postpone(object, `it could not be read: ${unreadable}`);
    if (current && (survives || !isTerminating(current))) return void plan.existing.push({ original, current });
    if (survives) return;

    if (!current) for (const reason of destroys) lose(object, `its cleanup may have run: ${reason}`);
    const madeByOthers = (!current || isPod(current)) && whyNotMadeAgain(object);
    if (madeByOthers) return skip(object, madeByOthers);
    if (found && !current && !isBlankDefault(found))
      return skip(object, "an object of this name has been made since, and is left as it is");
    if (current?.metadata.deletionGracePeriodSeconds)
      return postpone(object, "it is still shutting down: run undo again once it has gone");
    if (withoutValues && !current)
      return lose(object, "its values were left out of the archive, and history no longer has them");
    if (isVolume(object) && isVolumeLost(object, current, plan)) return;
    const homeless = whyHomeless(object);
    if (homeless) return postpone(object, homeless);
    const claim = heldBack.get(object);
    if (claim && (!current || claim === object)) {
      const harm = claim === object ? "get an empty disk" : `start without the data of ${describe(claim)}`;
      return postpone(object, `it would ${harm}: pass --force to restore it all the same`);
    }

    const lacking = restoringOf(object).loses?.(original);
    if (lacking) lose(object, lacking);
    if (current) judgeCallingOff(plan, graph, current, destroys);
    plan.restores.push({ original, replaces: current, isEmpty: withoutData.has(object as Claim) });
  }

  for (const entry of archive.entries) planEntry(entry);
  plan.notes.push(...notesOn(plan, graph, byUid));
  return plan;
}

/** A controller that sees its object terminate starts its cleanup, and later sees an object with a new uid. */
function judgeCallingOff(plan: UndoPlan, graph: Graph, object: KubeObject, destroys: readonly string[]): void {
  const judged = graph.byUid(object.metadata.uid) ?? object;
  for (const finalizer of cleanupFinalizers(graph, judged)) {
    const { name, state } = controllerOf(graph, judged, finalizer);
    const isOutOfSight = state === "unknown" && !graph.isComplete(DEPLOYMENT);
    if (state === "running" || state === "outside" || state === "unhealthy" || isOutOfSight) {
      const risk = `so it may have begun the cleanup behind ${finalizer}, or may react to the copy's new uid`;
      plan.needsForce.push({
        object: refOf(object),
        reason: `${name} ${state === "running" ? "is" : "may be"} running, ${risk}`,
      });
      for (const reason of destroys)
        plan.lost.push({ object: refOf(object), reason: `its cleanup may have begun: ${reason}` });
    } else
      plan.notes.push(
        `No running controller was found for ${finalizer}. What its cleanup has already done outside the cluster is not undone.`,
      );
  }
}

/** The finalizers behind which some operator does work of its own. */
function cleanupFinalizers(graph: Graph, object: KubeObject): string[] {
  return (object.metadata.finalizers ?? []).filter(
    (name) =>
      removerOf(graph, object, name) === "other" && !isGuard(graph, object, name) && !RECLAIM_FINALIZERS.includes(name),
  );
}

function notesOn(
  { restores, volumes, ties, present }: UndoPlan,
  graph: Graph,
  archived: ReadonlyMap<string, KubeObject>,
): string[] {
  const created = restores.filter(({ replaces }) => !replaces).map(({ original }) => original);
  const cleanedUp = created.filter((object) => cleanupFinalizers(graph, object).length > 0);
  const ownerless = restores.flatMap(({ original }) => {
    const isMissing = (reference: NonNullable<KubeObject["metadata"]["ownerReferences"]>[number]) =>
      !archived.has(reference.uid) &&
      !ties.ownerFor(original, reference) &&
      !present.whyUnreadable(present.ownerRef(original, reference));
    return original.metadata.ownerReferences?.some(isMissing) ? original : [];
  });
  const released = volumes.flatMap(({ volume }) =>
    volume && volume.status?.phase !== "Bound" && losesDataOnRelease(volume) ? volume : [],
  );
  return [
    cleanedUp.length > 0 &&
      `A cleanup may have run for ${describeSome(cleanedUp)}. What it did outside the cluster is not undone.`,
    ownerless.length > 0 &&
      `An owner of ${describeSome(ownerless)} is gone or going, and the reference to that owner is left out.`,
    released.length > 0 &&
      `The provisioner may already be deleting the disk of ${describeSome(released)}. Check the data afterwards.`,
  ].flatMap((note) => note || []);
}

/** Whether carrying out the plan would write anything. */
export function hasWork(plan: UndoPlan): boolean {
  const needsFinishing = plan.existing.some(
    ({ original, current }) => isUnfinished(current) || plan.ties.mend(original, current),
  );
  return needsFinishing || plan.restores.length + volumesAtRisk(plan).length + unsettledVolumes(plan).length > 0;
}
