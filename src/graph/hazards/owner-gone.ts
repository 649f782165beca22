import type { Graph } from "../../model/graph.ts";
import { keepMark, OWNER } from "../../model/marks.ts";
import { HUB_LABEL } from "../../model/mirror/marks.ts";
import { describe, groupKind, groupOf, isTerminating, isUid, type KubeObject, type Ref } from "../../model/object.ts";
import { kubectl } from "../commands.ts";
import type { Hazard } from "./hazard.ts";

type Owner = Omit<Ref, "apiVersion"> & { group?: string };

/** The ways in which tools name an owner that an ownerReference cannot reach. */
const OWNER_MARKS: ((metadata: KubeObject["metadata"]) => Owner | undefined)[] = [
  ({ annotations, namespace }) => {
    const [type, ...key] = annotations?.[OWNER]?.split("/") ?? [];
    const owner = ownerAt(type, key.join("/"));
    // An owner in the same namespace could have had an ownerReference. Without one, the child was orphaned on purpose.
    return owner?.namespace && owner.namespace !== namespace ? owner : undefined;
  },
  ({ annotations }) =>
    ownerAt(annotations?.["operator-sdk/primary-resource-type"], annotations?.["operator-sdk/primary-resource"]),
  ({ labels: { "olm.owner": name, "olm.owner.kind": kind, "olm.owner.namespace": namespace } = {} }) =>
    name && kind && namespace ? { group: "operators.coreos.com", kind, namespace, name } : undefined,
];

function ownerAt(type = "", key = ""): Owner | undefined {
  const [kind, ...group] = type.split(".");
  const [name, namespace] = key.split("/").reverse();
  return kind && name ? { group: group.join("."), kind, ...(namespace && { namespace }), name } : undefined;
}

const UID_LABEL = /[./_-]owner[._-]?uid$/i;

/** Whether nothing will ever delete the object, and nobody has marked it to be kept. */
export function isUnattended(object: KubeObject): boolean {
  // Endpoints have the labels of their Service, and follow it with no reference.
  return (
    groupKind(object) !== "Endpoints" && !object.metadata.ownerReferences && !isTerminating(object) && !keepMark(object)
  );
}

/** Children whose owner is gone, and was named only in a label or an annotation. */
export function* ownerGone(graph: Graph): Generator<Hazard> {
  const { origin, objects, resources, unread, unavailable } = graph.snapshot;
  if (origin !== "cluster") return;
  const stored = resources.filter(
    ({ kind, verbs }) => verbs.includes("list") && verbs.includes("delete") && kind !== "Event",
  );
  const seesAll = unread.length === 0 && stored.every((resource) => graph.isComplete(resource));

  function lostOwnerOf({ metadata }: KubeObject): [description: string, related: Ref[]] | undefined {
    const named = OWNER_MARKS.map((read) => read(metadata)).find(Boolean);
    if (named) {
      const { group, ...rest } = named;
      const ref = { apiVersion: group ? `${group}/v1` : "v1", ...rest };
      const resource = graph.resource(ref);
      if (!resource) return unavailable.some((down) => groupOf(down) === group) ? undefined : [describe(ref), []];
      const owner = {
        ...ref,
        apiVersion: resource.apiVersion,
        namespace: resource.namespaced ? ref.namespace : undefined,
      };
      return !graph.find(owner) && graph.isComplete(owner, owner.namespace) ? [describe(owner), [owner]] : undefined;
    }
    if (!seesAll || metadata.annotations?.[OWNER]) return undefined;
    // A Mirror's copy has the labels of an object in another cluster.
    if (metadata.labels?.[HUB_LABEL]) return undefined;
    const label = Object.entries(metadata.labels ?? {}).find(
      ([key, value]) => UID_LABEL.test(`/${key}`) && isUid(value),
    );
    return label && !graph.byUid(label[1]) ? [`which the label ${label[0]} names`, []] : undefined;
  }

  for (const object of objects) {
    const lost = isUnattended(object) && lostOwnerOf(object);
    if (lost) yield leftBehind(graph, object, ...lost);
  }
}

export function leftBehind(graph: Graph, object: KubeObject, owner: string, related: Ref[]): Hazard {
  return {
    code: "OwnerGone",
    object,
    related,
    confidence: "likely",
    likeness: related[0] ? groupKind(related[0]) : owner,
    message: `its owner, ${owner}, is gone, and nothing will delete it`,
    remedy: `To keep it, annotate it lastrites.dev/keep=true. Otherwise: ${kubectl(graph, "delete", object)}`,
  };
}
