// `plan --after`: what a deployer has now and the new manifests no longer ship, followed through the graph.
import type { PlanReport } from "../analysis/plan/index.ts";
import { planToolRun } from "../analysis/plan/tool-run.ts";
import { summariseRelease, type ReleaseSummary } from "../analysis/plan/uninstall.ts";
import { upgradeOf } from "../graph/sources/inventories/helm.ts";
import {
  asApplied,
  defaultNamespaceOf,
  pruneBy,
  pruneOfFiles,
  refsDeployedBy,
} from "../graph/sources/inventories/prune.ts";
import { objectsThat, type ToolRun } from "../graph/tool-run.ts";
import { faultAt } from "../kube/manifests/document.ts";
import { placerFor } from "../kube/manifests/place.ts";
import type { LoadedManifest } from "../kube/manifests/read.ts";
import { withApplied } from "../kube/snapshot/after.ts";
import { resourcesDefinedIn } from "../kube/snapshot/dump.ts";
import { Graph } from "../model/graph.ts";
import { describeRelease, hookDeclaredBy, nameOfRelease, type HelmRelease } from "../model/helm.ts";
import { describe, describeSome, groupKind, identify, refOf, type KubeObject, type Ref } from "../model/object.ts";
import { namedBy } from "../model/references.ts";
import type { Snapshot } from "../model/snapshot.ts";
import { sample } from "../model/words.ts";

/** A manifest, and the object that applying it makes or changes. */
export interface Shipped {
  ref: Ref;
  manifest: LoadedManifest["manifest"];
}

/** Whatever applies the new manifests, and prunes. */
export interface ChangeSubject {
  /** For a sentence: `Helm release shop/web`. */
  description: string;
  /** For manifests that name none. */
  namespace: string;
  /** All that it has now. */
  has: readonly (Ref | KubeObject)[];
  /** It may have more, of kinds that could not be read. */
  mayHaveMore?: boolean;
  rename?(ref: Ref): Ref;
  /** Whether it applies this manifest over the live object. Default: it does. */
  applies?(shipped: Shipped): boolean;
  /** `graph` has the new manifests applied. */
  prune(
    graph: Graph,
    shipped: readonly Shipped[],
  ): { run: ToolRun; planFor?: (targets: Ref[]) => PlanReport; release?: ReleaseSummary };
}

export interface ChangeReport extends PlanReport {
  change: {
    subject: string;
    /** The objects that the subject has and the new manifests do not, whether it deletes or spares them. */
    dropped: Ref[];
    /** The objects that only the new manifests have. */
    added: Ref[];
  };
  release?: ReleaseSummary;
}

const refsOf = (shipped: readonly Shipped[]) => shipped.map(({ ref }) => ref);

export function releaseSubject(release: HelmRelease): ChangeSubject {
  return {
    description: describeRelease(nameOfRelease(release)),
    namespace: release.namespace,
    has: release.lastDeployed ?? release.members,
    applies: ({ ref, manifest }) => !hookDeclaredBy(ref, manifest.metadata.annotations),
    prune(graph, shipped) {
      const hooks = shipped.flatMap(({ ref, manifest }) => hookDeclaredBy(ref, manifest.metadata.annotations) ?? []);
      const run = upgradeOf(graph, release, refsOf(shipped), hooks);
      const deletes = objectsThat(run, "deleted", "maybe").map(refOf);
      return { run, release: summariseRelease(release, hooks, "upgrade", deletes) };
    },
  };
}

export function deployerSubject(before: Graph, deployer: KubeObject): ChangeSubject {
  return {
    description: describe(deployer),
    namespace: defaultNamespaceOf(deployer),
    has: refsDeployedBy(before, deployer),
    rename: (ref) => asApplied(deployer, ref),
    prune: (graph, shipped) => ({ run: pruneBy(graph, graph.byUid(deployer.metadata.uid)!, refsOf(shipped)) }),
  };
}

export function filesSubject(old: readonly Ref[], namespace: string): ChangeSubject {
  return {
    description: "the old manifests",
    namespace,
    has: old,
    prune: (graph, shipped) => ({ run: pruneOfFiles(graph, old, refsOf(shipped)) }),
  };
}

/** `saved` is set for a snapshot that was taken without knowing the new manifests. */
export function previewChange(
  snapshot: Snapshot,
  subject: ChangeSubject,
  loaded: readonly LoadedManifest[],
  saved: boolean,
): ChangeReport {
  const placed = placeAll(snapshot, subject, loaded);
  const applied = placed.filter((one) => subject.applies?.(one) ?? true);
  const graph = new Graph(withApplied({ ...snapshot, probes: [] }, applied, saved));
  const { run, planFor, release } = subject.prune(graph, placed);
  const report = planToolRun(graph, run, planFor);

  const shipped = new Map(placed.map((one) => [identify(one.ref), one]));
  const had = new Set(subject.has.map(identify));
  const treated = run.treatments.map(({ object }) => refOf(object));
  const dropped = [...treated.filter((ref) => had.has(identify(ref))), ...run.unseen];
  const added = refsOf([...shipped.values()]).filter((ref) => !had.has(identify(ref)));
  const pruned = new Set(treated.map(({ uid }) => uid));
  const { putBack = [], ...rest } = report;
  const others = putBack.filter(({ object }) => !pruned.has(object.uid));
  // If nothing goes, then nothing that could not be read can go with it.
  const isBlind = report.deleted.length + run.unseen.length > 0 || subject.mayHaveMore;
  return {
    ...rest,
    ...(others.length > 0 && { putBack: others }),
    broken: report.broken.filter((entry) => staysBroken(graph, shipped, pruned, entry)),
    notes: [
      ...unservedNotes(graph, added),
      ...mismatchNotes(subject, report, dropped, added, shipped),
      ...report.notes,
    ],
    unread: isBlind ? report.unread : [],
    change: { subject: subject.description, dropped, added },
    ...(release && { release }),
  };
}

function placeAll(
  { resources }: Snapshot,
  subject: ChangeSubject,
  loaded: readonly LoadedManifest[],
): (LoadedManifest & Shipped)[] {
  const place = placerFor([...resources, ...resourcesDefinedIn(loaded.map(({ manifest }) => manifest as KubeObject))]);
  return loaded.flatMap(({ manifest, file, line }) => {
    const given = place(manifest, subject.namespace);
    if (manifest.apiVersion.startsWith("kustomize.config.k8s.io/"))
      throw faultAt(file, line, "this is an input of kustomize: pass what kustomize build prints");
    if (/\$\{|\{\{/.test(given.name + given.namespace))
      throw faultAt(
        file,
        line,
        "a name or namespace here has a variable in it: render it first, as flux build or helm template does",
      );
    if (!given.name && manifest.metadata.generateName) return [];
    if (!given.name) throw faultAt(file, line, `this ${manifest.kind} has no metadata.name`);
    const ref = subject.rename?.(given) ?? given;
    return {
      ref,
      file,
      line,
      manifest: { ...manifest, metadata: { ...manifest.metadata, name: ref.name, namespace: ref.namespace } },
    };
  });
}

/** An object does not break if its new manifest stops naming what goes, or if that is a hook which is made again. */
function staysBroken(
  graph: Graph,
  shipped: ReadonlyMap<string, Shipped>,
  pruned: ReadonlySet<string | undefined>,
  { object, needs }: PlanReport["broken"][number],
): boolean {
  if (pruned.has(needs.uid) && shipped.has(identify(needs))) return false;
  const names = (user: KubeObject) => namedBy(user).some(({ ref }) => identify(ref) === identify(needs));
  const manifest = shipped.get(identify(object))?.manifest;
  return !manifest || !names(graph.find(object)!) || names(manifest as KubeObject);
}

/** A mistyped kind makes the object that was meant count as dropped. */
function unservedNotes(graph: Graph, added: readonly Ref[]): string[] {
  const kinds = new Set(added.filter((ref) => !graph.resource(ref)).map(groupKind));
  if (kinds.size === 0 || graph.snapshot.origin !== "cluster") return [];
  return [`The cluster serves no kind ${sample([...kinds])}, and the new manifests have no CRD for that.`];
}

/** Points out a rename, which is how most data is lost, and manifests that were rendered for something else. */
function mismatchNotes(
  subject: ChangeSubject,
  report: PlanReport,
  dropped: Ref[],
  added: Ref[],
  shipped: ReadonlyMap<string, Shipped>,
): string[] {
  if (dropped.length > 1 && !subject.has.some((one) => shipped.has(identify(one)))) {
    return [
      `The new manifests have no object in common with ${subject.description}. Were they rendered with the right name and namespace?`,
    ];
  }
  const kindsAdded = new Set(added.map(groupKind));
  const going = new Set(report.deleted.map(({ object }) => object.uid));
  const old = dropped.filter((ref) => going.has(ref.uid) && kindsAdded.has(groupKind(ref)));
  if (old.length === 0 || report.dataLoss.length + report.orphaned.length === 0) return [];
  const kinds = new Set(old.map(groupKind));
  const successors = describeSome(added.filter((ref) => kinds.has(groupKind(ref))));
  return [
    `The change drops ${describeSome(old)}, and adds ${successors}. A renamed object is a new object, and gets none of the old one's data.`,
  ];
}
