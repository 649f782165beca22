import { append, type Graph } from "../../model/graph.ts";
import { perGraph } from "../../model/memo.ts";
import { defineKind, describe, keyOf, type Stored } from "../../model/object.ts";
import { duration } from "../../model/words.ts";
import { since } from "../timing.ts";

interface LeaseShape {
  spec?: { holderIdentity?: string; renewTime?: string; leaseDurationSeconds?: number };
}
export type Lease = Stored<LeaseShape>;
const LEASE = defineKind<LeaseShape>("coordination.k8s.io/v1", "Lease");

/** Leader election names the holder `<pod>_<random>`, and a pod's name starts with its workload's. */
export function holderOf(lease: Lease): string {
  const pod = lease.spec?.holderIdentity?.split("_")[0] ?? "";
  return pod.replace(/-[a-z0-9]{6,10}-[a-z0-9]{5}$|-\d+$|-[b-df-hj-np-tv-z2-9]{5}$/, "");
}

export const leasesIn = perGraph((graph) =>
  graph.ofKind(LEASE).filter((lease) => lease.metadata.namespace !== "kube-node-lease"),
);

const byHolder = perGraph((graph) => {
  const index = new Map<string, Lease[]>();
  for (const lease of leasesIn(graph)) append(index, keyOf({ ...lease.metadata, name: holderOf(lease) }), lease);
  return index;
});

export function leasesOf(graph: Graph, workload: { namespace?: string; name: string }): readonly Lease[] {
  return byHolder(graph).get(keyOf(workload)) ?? [];
}

export function managersOf(lease: Lease): string[] {
  return (lease.metadata.managedFields ?? []).flatMap(({ manager }) => manager ?? []);
}

/** Whether the Lease is still held. An extra minute allows for clocks that differ, and for the time that a scan takes. */
export function isRenewed(graph: Graph, lease: Lease): boolean {
  return since(graph, lease.spec?.renewTime) < ((lease.spec?.leaseDurationSeconds ?? 15) + 60) * 1000;
}

export function describeLease(graph: Graph, lease: Lease): string {
  const idle = since(graph, lease.spec?.renewTime);
  return `${describe(lease)} ${Number.isNaN(idle) ? "has never been renewed" : `was last renewed ${duration(idle)} ago`}`;
}
