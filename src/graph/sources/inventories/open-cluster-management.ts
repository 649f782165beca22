// Checked against open-cluster-management-io/ocm at 00f84c32b: pkg/work/helper/helpers.go and pkg/work/spoke.
import { groupBy } from "../../../model/graph.ts";
import { resourceName } from "../../../model/kinds.ts";
import { perGraph } from "../../../model/memo.ts";
import { hasFinalizer, isOwnedBy, refOf, type KubeObject } from "../../../model/object.ts";
import { allAt, inventoryFrom, pathsUnder, refIn, textAt, type DeployerKind, type Teardown } from "./deployer.ts";

const API_VERSION = "work.open-cluster-management.io/v1";
const APPLIED_WORK = { apiVersion: API_VERSION, kind: "AppliedManifestWork" };
const MANIFESTS = ".status.resourceStatus.manifests[*].resourceMeta";
const ORPHANING_RULES = ".spec.deleteOption.selectivelyOrphans.orphaningRules[*]";
const APPLIED = ".status.appliedResources[*]";

/** On the hub, a ManifestWork lists what the agent applied on the managed cluster that the namespace is named after. */
export const manifestWork: DeployerKind = {
  kind: { apiVersion: API_VERSION, kind: "ManifestWork" },
  product: "Open Cluster Management",
  reads: {
    "ManifestWork.work.open-cluster-management.io": [
      ...pathsUnder(MANIFESTS, "group version kind resource namespace name"),
      ...pathsUnder(ORPHANING_RULES, "group resource namespace name"),
      ".spec.deleteOption.propagationPolicy",
    ],
  },

  inventory(graph, work) {
    const idOf = (entry: unknown) => pathsUnder("", "group resource namespace name").map((at) => textAt(entry, at));
    const rules = policyOf(work) === "SelectivelyOrphan" ? allAt(work, ORPHANING_RULES) : [];
    const orphaned = new Set(rules.map((rule) => idOf(rule).join()));
    const objects = allAt(work, MANIFESTS).filter((entry) => !orphaned.has(idOf(entry).join()));
    const doubt = "the hub may be its own managed cluster";
    return {
      deployed: (appliedByWorkName(graph).get(work.metadata.name) ?? []).map((object) => ({ object, doubt })),
      notFound: [],
      remote: { cluster: `managed cluster ${work.metadata.namespace}`, objects: objects.map(refIn) },
    };
  },

  spares: () => undefined,
  sparesAll: (work) => (policyOf(work) === "Orphan" ? "has propagationPolicy Orphan" : undefined),
  teardown: (_, work) => under(work, "cluster.open-cluster-management.io/manifest-work-cleanup"),
};

/** On the managed cluster, an AppliedManifestWork deletes what it lists and still owns. */
export const appliedManifestWork: DeployerKind = {
  kind: APPLIED_WORK,
  product: "Open Cluster Management",
  reads: {
    "AppliedManifestWork.work.open-cluster-management.io": [
      ...pathsUnder(APPLIED, "group version resource namespace name uid"),
      ".spec.manifestWorkName",
    ],
  },

  inventory(graph, work) {
    const listed = allAt(work, APPLIED).map((entry) => {
      const name = [textAt(entry, ".resource"), textAt(entry, ".group")].filter(Boolean).join(".");
      return { ...refIn(entry), kind: kindsByResource(graph).get(name) ?? name, uid: textAt(entry, ".uid") };
    });
    const { deployed, notFound } = inventoryFrom(graph, listed);
    const uids = new Set(listed.map(({ uid }) => uid));
    return { deployed: deployed.filter(({ object }) => uids.has(object.metadata.uid)), notFound };
  },

  spares(_, work, object) {
    if (!isOwnedBy(object, work)) return "its ManifestWork orphans it";
    const other = worksOwning(object).find(({ uid }) => uid !== work.metadata.uid);
    return other && `AppliedManifestWork ${other.name} has it too`;
  },

  sparesAll: () => undefined,
  teardown: (_, work) => under(work, "cluster.open-cluster-management.io/applied-manifest-work-cleanup"),

  namedOn(graph, object) {
    const [owner] = worksOwning(object);
    const work = owner && graph.byUid(owner.uid);
    return work ? refOf(work) : owner && { ...APPLIED_WORK, name: owner.name };
  },
};

const policyOf = (work: KubeObject) => textAt(work, ".spec.deleteOption.propagationPolicy");

const under = (work: KubeObject, finalizer: string): Teardown | undefined =>
  hasFinalizer(work, finalizer) ? { finalizer, policy: "Background", waits: "untilGone" } : undefined;

const worksOwning = ({ metadata }: KubeObject) =>
  metadata.ownerReferences?.filter(({ kind }) => kind === APPLIED_WORK.kind) ?? [];

const appliedByWorkName = perGraph((graph) =>
  groupBy(graph.ofKind(APPLIED_WORK), (applied) => textAt(applied, ".spec.manifestWorkName")),
);

const kindsByResource = perGraph(
  (graph) => new Map(graph.snapshot.resources.map((resource) => [resourceName(resource), resource.kind])),
);
