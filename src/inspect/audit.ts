import { audit, needsSecondLook, type Audit, type AuditOptions } from "../analysis/audit/index.ts";
import { LastritesError } from "../model/errors.ts";
import { Graph } from "../model/graph.ts";
import { NAMESPACE } from "../model/kinds.ts";
import { didYouMean, nearest } from "../model/nearest.ts";
import type { SnapshotReader } from "./reader.ts";

/** Reads and audits. Findings that a change during the read could have faked count only if a second read has them too. */
export async function auditCluster(reader: SnapshotReader, options: AuditOptions, earlier?: Audit) {
  const asked = options.namespace;
  const graph = new Graph(await reader.snapshot(asked ? [{ ...NAMESPACE, name: asked }] : undefined));
  // With manifests the namespace says where they would be installed, as it does for kubectl and Helm.
  const namespace = graph.snapshot.origin === "manifests" ? undefined : asked;
  if (namespace) checkExists(graph, namespace);
  const result = audit(graph, { namespace, ignore: options.ignore }, earlier);
  if (reader.client && !earlier && needsSecondLook(result)) return auditCluster(reader, options, result);
  return { graph, namespace, result };
}

/** A mistyped namespace must not pass for a clean one. */
function checkExists(graph: Graph, name: string): void {
  const provable = graph.snapshot.origin === "dump" || graph.isComplete(NAMESPACE);
  if (!provable || graph.find({ ...NAMESPACE, name }) || graph.contents(name).length > 0) return;
  const names = graph.ofKind(NAMESPACE).map(({ metadata }) => metadata.name);
  throw new LastritesError("NotFound", `there is no namespace ${name}${didYouMean(nearest(name, names))}`);
}
