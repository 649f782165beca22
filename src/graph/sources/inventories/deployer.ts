import type { Graph } from "../../../model/graph.ts";
import type { Propagation } from "../../../model/marks.ts";
import type { Kind, KubeObject, Ref } from "../../../model/object.ts";
import { parsePath, textOf, valuesAt, type Path } from "../../../model/path.ts";
import type { Hold } from "../../edges.ts";

/** One object of this cluster that a deployer has. */
export interface Deployed {
  object: KubeObject;
  /** Why the deployer may not treat the object as its own, where the cluster does not show that. */
  doubt?: string;
}

/** What a deployer has now. */
export interface Inventory {
  deployed: Deployed[];
  /** Objects that it lists and that are not in the snapshot. They are gone, or were not read. */
  notFound: Ref[];
  /** Set if it deploys to another cluster. `objects` are those that it lists, which may be none. */
  remote?: { cluster: string; objects: Ref[] };
}

/** A prune removes what the source no longer ships. A delete is that of the deployer itself. */
export type Removal = "prune" | "delete";

/** How a deployer deletes its inventory when it is deleted itself. */
export interface Teardown {
  finalizer: string;
  policy: Propagation;
  /** Whether the finalizer stays until the objects are gone. Default: it stays only until their DELETEs are sent. */
  waits?: "untilGone" | "untilTimeout";
  /** Objects of a higher wave go first, and are waited for. */
  waveOf?: (object: KubeObject) => number;
  /** What has to end before any of `doomed` is deleted. */
  holds?: (doomed: readonly KubeObject[]) => Hold[];
  /** The deployer deletes nothing while one of these is terminating. */
  pausedBy?: readonly KubeObject[];
}

/** A kind whose objects deploy other objects, and keep a record of them. */
export interface DeployerKind {
  kind: Kind;
  /** As in "Argo CD Application". */
  product: string;
  /** As in `Source`. */
  reads: Record<string, string[]>;
  inventory(graph: Graph, deployer: KubeObject): Inventory;
  /** Why the deployer leaves this object of its inventory alone. Undefined if it deletes the object. */
  spares(graph: Graph, deployer: KubeObject, object: KubeObject, removal: Removal): string | undefined;
  /** Why this removal deletes nothing at all, such as a switch that is off. Undefined if it does delete. */
  sparesAll(deployer: KubeObject, removal: Removal): string | undefined;
  /** Undefined if the deployer lacks the finalizer under which it would delete anything. */
  teardown(graph: Graph, deployer: KubeObject): Teardown | undefined;
  /** The deployer that an object's own labels or annotations name. That deployer need not be in the snapshot. */
  namedOn?(graph: Graph, object: KubeObject): Ref | undefined;
}

const parsed = new Map<string, Path>();

/** Everything that is present at a path such as `.status.resources[*]`. */
export function allAt(root: unknown, path: string): unknown[] {
  if (!parsed.has(path)) parsed.set(path, parsePath(path));
  return valuesAt(root, parsed.get(path)!);
}

/** The text at a path, or `""`. */
export const textAt = (root: unknown, path: string) => textOf(allAt(root, path)[0]) ?? "";

export const pathsUnder = (prefix: string, fields: string) => fields.split(" ").map((field) => `${prefix}.${field}`);

/** The object that an entry of an inventory names. */
export function listedRef(entry: Record<"group" | "version" | "kind" | "namespace" | "name", string>): Ref {
  const { group, version, kind, namespace, name } = entry;
  return { apiVersion: group ? `${group}/${version}` : version, kind, ...(namespace && { namespace }), name };
}

/** The same, for an entry that has fields of these very names. */
export function refIn(entry: unknown): Ref {
  const at = (field: string) => textAt(entry, `.${field}`);
  return listedRef({
    group: at("group"),
    version: at("version"),
    kind: at("kind"),
    namespace: at("namespace"),
    name: at("name"),
  });
}

/** The inventory of a deployer that has exactly the objects that it lists. */
export function inventoryFrom(graph: Graph, listed: readonly Ref[]): Inventory {
  return {
    deployed: [...new Set(listed.flatMap((ref) => graph.find(ref) ?? []))].map((object) => ({ object })),
    notFound: listed.filter((ref) => !graph.find(ref)),
  };
}

export const inOtherCluster = (cluster: string, objects: Ref[]): Inventory => ({
  deployed: [],
  notFound: [],
  remote: { cluster, objects },
});

/** Helm reads its keep mark without regard to case or surrounding space. */
export function helmKeepMark({ metadata }: KubeObject): string | undefined {
  const isKept = metadata.annotations?.["helm.sh/resource-policy"]?.trim().toLowerCase() === "keep";
  return isKept ? "it is marked helm.sh/resource-policy=keep" : undefined;
}
