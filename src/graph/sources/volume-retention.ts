import type { Graph } from "../../model/graph.ts";
import { describe, isTerminating, type KubeObject } from "../../model/object.ts";
import { protects } from "../../model/protection/protection.ts";
import { retainViewOf } from "../../model/protection/retain-in-graph.ts";
import { binOf, expiryOf, losesDataOnExpiry, RETENTION, retentionOf } from "../../model/protection/retain-marks.ts";
import { judgeRetention, withWrite } from "../../model/protection/retain.ts";
import { isProtection, protectionRoleName } from "../../model/protection/spec.ts";
import { CLUSTER_ROLE } from "../../model/rbac.ts";
import { formatTime } from "../../model/rules/deadline.ts";
import { Unknown } from "../../model/rules/view.ts";
import { isClaim, isReleasedVolume, isVolume, VOLUME, volumeOf, type Volume } from "../../model/volumes.ts";
import { kubectl } from "../commands.ts";
import type { Destroys, Source } from "../edges.ts";
import type { Hazard } from "../hazards/hazard.ts";
import { CONTROLLER_PATIENCE_MS, since } from "../timing.ts";

/** A Protection with `onDelete: Retain` keeps a released volume for a time, and then lets its own policy reclaim it. */
export const volumeRetention: Source = {
  reads: { PersistentVolume: [".status.lastPhaseTransitionTime"] },

  edges(_, volume) {
    if (!isVolume(volume) || !retentionOf(volume)) return [];
    const reason = `${keepersOf(volume)} has set it to Retain, so deleting it leaves its disk in the storage system for good`;
    return [{ type: "leaves", object: volume, list: "leaked", reason }];
  },

  servers(graph, object) {
    // A Protection that goes while the claim is live gives the volume its policy back.
    if (!isProtection(object)) return protectionsOf(graph, object).map((protection) => [[protection]]);
    // Without that role the operator cannot withdraw from the volumes.
    const role = graph.find({ ...CLUSTER_ROLE, name: protectionRoleName(object.metadata.name) });
    return role && object.spec?.onDelete === "Retain" ? [[[role]]] : [];
  },

  assumptions(graph, deleted) {
    const claims = [...deleted].filter(isClaim);
    const going = new Set(claims.flatMap((claim) => protectionsOf(graph, claim)).filter((one) => deleted.has(one)));
    return [...going].map(
      (protection) =>
        `${describe(protection)} is deleted too. If it goes before its claims are deleted, their disks are destroyed at once. If it goes afterwards, the disks stay for good.`,
    );
  },

  notes(graph, volume) {
    const [entry] = isVolume(volume) ? binOf([volume]) : [];
    if (!entry) return [];
    const until = entry.expiry ? `until ${entry.expiry}. Then it is reclaimed` : "with no time set for reclaiming it";
    return [
      `Its claim is gone, and ${keepersOf(volume)} keeps it ${until}. To keep it for good: ${keepCommand(graph, volume)}`,
    ];
  },

  *hazards(graph): Generator<Hazard> {
    for (const volume of graph.snapshot.origin === "cluster" ? graph.ofKind(VOLUME) : []) {
      const problem = whyNotEnforced(graph, volume);
      if (!problem) continue;
      yield {
        code: "ExpiryNotEnforced",
        object: volume,
        confidence: "likely",
        reaches: (namespace) => volume.spec?.claimRef?.namespace === namespace,
        message: `a Protection has set it to Retain, and its disk stays and is paid for: ${problem}`,
        remedy: `Check that the operator runs, and read the Protection's status. Or keep the disk for good: ${keepCommand(graph, volume)}`,
      };
    }
  },
};

/** The loss of the data on a volume that a Protection has set to `Retain`, if its claim is deleted. */
export function delayedLossOf(graph: Graph, volume: Volume): Destroys | undefined {
  if (!losesDataOnExpiry(volume) || isTerminating(volume)) return undefined;
  const { write } = judgeRetention(volume, retainViewOf(graph));
  if (write?.reason === "PolicyRestored") {
    const reason = `no Protection covers its claim any longer, so it gets reclaim policy ${write.policy} back, which destroys what it stores`;
    return { type: "destroys", object: volume, reason, likely: true };
  }
  const settled = withWrite(volume, write);
  const retention = retentionOf(settled);
  if (!retention) return undefined;
  const reason = `${keepersOf(settled)} keeps what it stores for ${retention.retainFor} after its claim goes, and then reclaim policy ${retention.policy} destroys it`;
  return { type: "destroys", object: volume, reason, reasonIfHeld: reason, delay: retention.retainFor };
}

/** What to add to the loss of a claim whose volume was not read. Empty if no Protection covers the claim. */
export function delayIfCovered(graph: Graph, claim: KubeObject): string {
  const view = retainViewOf(graph);
  const all = view.protections instanceof Unknown ? [] : view.protections;
  const covering = all.filter((protection) => protects(protection, claim, view) === true);
  const [longest] = covering.toSorted((a, b) => b.retainForMs - a.retainForMs);
  return longest ? `; Protection ${longest.name} puts that off by ${longest.spec.retainFor}` : "";
}

export const keepCommand = (graph: Graph, volume: Volume) => kubectl(graph, "annotate", volume, `${RETENTION}-`);

const keepersOf = (volume: Volume) =>
  `Protection ${retentionOf(volume)
    ?.protections.map(({ name }) => name)
    .join(", ")}`;

function protectionsOf(graph: Graph, claim: KubeObject): KubeObject[] {
  const volume = isClaim(claim) ? volumeOf(graph, claim) : undefined;
  return (volume && retentionOf(volume))?.protections.flatMap(({ uid }) => graph.byUid(uid) ?? []) ?? [];
}

function whyNotEnforced(graph: Graph, volume: Volume): string | undefined {
  const retention = retentionOf(volume);
  const view = retainViewOf(graph);
  if (!retention || isTerminating(volume) || view.protections instanceof Unknown) return undefined;
  if (!retention.protections.some(({ uid }) => graph.byUid(uid))) return `${keepersOf(volume)} no longer exists`;
  if (!isReleasedVolume(volume)) return undefined;
  const isOverdue = (time: string | undefined) => since(graph, time) > CONTROLLER_PATIENCE_MS;
  if (!retention.since)
    return isOverdue(volume.status?.lastPhaseTransitionTime) && judgeRetention(volume, view).write
      ? "its claim has gone, and no operator has started its time"
      : undefined;
  const expiry = expiryOf(volume);
  if (expiry === undefined || !isOverdue(formatTime(expiry))) return undefined;
  const { doubt = "no operator has reclaimed it" } = judgeRetention(volume, view);
  return `its time was up at ${formatTime(expiry)}, but ${doubt}`;
}
