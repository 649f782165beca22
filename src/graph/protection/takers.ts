// The "takes" edges that end at an object: those of a namespace, a CRD, an owner, a volume's claim and a deployer.
import { definitionOf } from "../../model/definitions.ts";
import { append, type Graph } from "../../model/graph.ts";
import { CRD, homeNamespace, isBuiltIn, isContainer, NAMESPACE, namespaceRef } from "../../model/kinds.ts";
import { perGraph } from "../../model/memo.ts";
import { groupKind, groupOf, isTerminating, refOf, type Kind, type KubeObject } from "../../model/object.ts";
import { isCollectable, resolveOwner, resourceOfOwner } from "../../model/ownership.ts";
import { parsePath, type Path } from "../../model/path.ts";
import { CLAIM, claimOf, isVolume, VOLUME } from "../../model/volumes.ts";
import { DEPLOYER_ANNOTATIONS, DEPLOYER_KINDS, inventoryOf } from "../sources/inventories/index.ts";

/** An object whose deletion takes another object. */
export interface Taker {
  object: KubeObject;
  /** Only the garbage collector would delete the other object, so a delete that orphans takes nothing. */
  mayOrphan: boolean;
}

export interface TakerSearch {
  graph: Graph;
  /** Whether owners and deployers outside an object's namespace count. */
  leavesNamespace: boolean;
  /** Told of each kind that the answer depends on. If that kind is unread, takers are missing in `namespace`, or anywhere. */
  consult(kind: Kind, namespace?: string): void;
}

export function takersOf(search: TakerSearch, object: KubeObject): Taker[] {
  const { graph } = search;
  const { namespace } = object.metadata;
  const found: (KubeObject | undefined)[] = [];
  if (namespace) {
    search.consult(NAMESPACE);
    found.push(graph.find(namespaceRef(namespace)));
  }
  if (!isBuiltIn(object)) {
    search.consult(CRD);
    found.push(definitionOf(graph, object));
  }
  // The claim counts under any reclaim policy: one patch changes that policy, and a provisioner destroys the disk before
  // it deletes the volume. The claim must name the volume too, or whoever edits a volume could pick any claim.
  if (isVolume(object)) {
    search.consult(CLAIM);
    const claim = claimOf(graph, object);
    if (claim?.spec?.volumeName === object.metadata.name) found.push(claim);
  }
  const takers = [...found, ...deployersOf(search, object)].flatMap((one) =>
    one ? { object: one, mayOrphan: false } : [],
  );
  const owner = keepingOwner(search, object);
  // The first DELETE of a CRD ignores the policy, and a Namespace is refused for its contents anyway.
  return owner ? [...takers, { object: owner, mayOrphan: !isContainer(owner) }] : takers;
}

/**
 * The one owner that has to stay: the controller, or else the last that the collector would honour. While that owner is
 * there the others take nothing, in whatever order they go. A rule such as "any but the last to be deleted" would let two
 * deletes at the same moment both pass.
 */
function keepingOwner(search: TakerSearch, object: KubeObject): KubeObject | undefined {
  const { graph, leavesNamespace } = search;
  const { namespace, ownerReferences = [] } = object.metadata;
  if (!isCollectable(object) || !(leavesNamespace || namespace)) return undefined;
  const references = ownerReferences.toReversed().sort((a, b) => Number(b.controller ?? 0) - Number(a.controller ?? 0));
  for (const reference of references) {
    const resource = resourceOfOwner(graph, reference);
    if (resource && !(resource.namespaced ? namespace : leavesNamespace)) continue;
    if (resource && !resource.verbs.includes("delete")) continue;
    search.consult(resource ?? reference, leavesNamespace ? undefined : namespace);
    const ownership = resolveOwner(graph, object, reference);
    if (ownership.state === "solid" && !isTerminating(ownership.owner)) return ownership.owner;
  }
  return undefined;
}

function deployersOf(search: TakerSearch, object: KubeObject): KubeObject[] {
  const { graph, leavesNamespace } = search;
  const home = homeNamespace(refOf(object));
  if (!leavesNamespace && !home) return [];
  for (const kind of deployerKindsIn(graph)) {
    if (leavesNamespace || graph.resource(kind)?.namespaced !== false) search.consult(kind);
  }
  const deployers = deployersByObject(graph).get(object) ?? [];
  return deployers.filter(({ metadata }) => leavesNamespace || metadata.namespace === home);
}

const deployerKindsIn = perGraph((graph) =>
  DEPLOYER_KINDS.flatMap(({ kind }): Kind | [] => {
    const down = graph.snapshot.unavailable.find((apiVersion) => groupOf(apiVersion) === groupOf(kind.apiVersion));
    return graph.resource(kind) ?? (down ? { ...kind, apiVersion: down } : []);
  }),
);

/** A deployer that may delete an object counts like a deployer that is sure to. */
const deployersByObject = perGraph((graph) => {
  const index = new Map<KubeObject, KubeObject[]>();
  for (const kind of DEPLOYER_KINDS) {
    for (const deployer of graph.ofKind(kind.kind)) {
      if (!kind.teardown(graph, deployer) || kind.sparesAll(deployer, "delete")) continue;
      for (const { object } of inventoryOf(graph, deployer)!.deployed) {
        if (!kind.spares(graph, deployer, object, "delete")) append(index, object, deployer);
      }
    }
  }
  return index;
});

const FIELDS_READ: Record<string, string[]> = {
  [VOLUME.kind]: [".spec.claimRef"],
  [CLAIM.kind]: [".spec.volumeName"],
  ...Object.fromEntries(DEPLOYER_KINDS.flatMap(({ reads }) => Object.entries(reads))),
};

/** What `takersOf` reads of a kind, beside the metadata that every cache keeps. */
export function fieldsReadOf(kind: Kind): Path[] {
  const fields = Object.hasOwn(FIELDS_READ, groupKind(kind)) ? FIELDS_READ[groupKind(kind)]! : [];
  return [...fields.map(parsePath), ...DEPLOYER_ANNOTATIONS.map((key) => ["metadata", "annotations", key])];
}
