import { foreignGates } from "../../model/admission.ts";
import { instancesOf } from "../../model/definitions.ts";
import type { Graph } from "../../model/graph.ts";
import { CRD } from "../../model/kinds.ts";
import { parseSourceFinalizer } from "../../model/mirror.ts";
import { describe, type KubeObject } from "../../model/object.ts";
import { count, sample } from "../../model/words.ts";
import { since } from "../why/finding.ts";

/** The collector looks for new kinds this often, and until then does not follow ownerReferences to or from them. */
const DISCOVERY_MS = 35_000;

/** What a plan has to assume. */
export function notesOn(graph: Graph, deleted: ReadonlySet<KubeObject>): string[] {
  const probed = new Set(graph.snapshot.probes.map(({ uid }) => uid));
  const webhooks = new Set<string>();
  const young = graph
    .ofKind(CRD)
    .filter(
      ({ metadata }) => graph.snapshot.origin === "cluster" && since(graph, metadata.creationTimestamp) < DISCOVERY_MS,
    );
  const isTied = ({ metadata }: KubeObject) => metadata.ownerReferences || graph.dependents(metadata.uid).length > 0;
  const unlearnt = young.filter((crd) => instancesOf(graph, crd).some((one) => isTied(one) && deleted.has(one)));
  let sources = 0;
  for (const object of deleted) {
    if (object.metadata.finalizers?.some((finalizer) => parseSourceFinalizer(finalizer))) sources++;
    if (probed.has(object.metadata.uid)) continue;
    for (const { type, name } of foreignGates(graph, object, "DELETE")) if (type === "webhook") webhooks.add(name);
  }
  return [
    unlearnt.length > 0 &&
      `The collector may not know ${sample(unlearnt.map(describe))} yet: wait half a minute before you delete.`,
    webhooks.size > 0 && `Webhooks are taken to approve (${sample([...webhooks])}); --probe asks them by dry runs.`,
    sources > 0 &&
      `The copies of ${count(sources, "mirrored object")} in other clusters are deleted first, which is taken to finish.`,
  ].filter((note) => typeof note === "string");
}
