// Lays manifests over a snapshot, as if they had been applied and the operator had acted on its rules.
import { isDeepStrictEqual } from "node:util";
import { conditionOf } from "../../model/conditions.ts";
import { isProtection } from "../../model/protection/spec.ts";
import { Graph } from "../../model/graph.ts";
import type { Unread } from "../../model/kinds.ts";
import {
  groupKind,
  groupOf,
  identify,
  isRecord,
  isTerminating,
  type Kind,
  type KubeObject,
} from "../../model/object.ts";
import { withRetentions } from "../../model/protection/retain-in-graph.ts";
import { guard } from "../../model/rules/guard.ts";
import { rulesIn, viewOfGraph } from "../../model/rules/in-graph.ts";
import { DELETION_RULE } from "../../model/rules/spec.ts";
import { isDeletionRule, type StoredRule } from "../../model/rules/stored.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { faultAt } from "../manifests/document.ts";
import type { LoadedManifest } from "../manifests/read.ts";
import { resourcesDefinedIn, snapshotOfFiles } from "./dump.ts";
import { FIELDS } from "./fields.ts";
import { declaresFields, ruleNeeds } from "./rule-fields.ts";
import { mergeShapes } from "./shape.ts";

export interface OverlayOptions {
  /** For objects that name none. */
  namespace: string;
  /** Whether the snapshot was saved without knowing these manifests, so that it may lack fields which their rules read. */
  saved: boolean;
}

export function layOver(
  base: Snapshot,
  loaded: readonly LoadedManifest[],
  { namespace, saved }: OverlayOptions,
): Snapshot {
  if (base.origin === "cluster") checkServed(base, loaded);
  const rules = base.objects.filter(declaresFields);
  const context = { namespace, takenAt: base.takenAt, profiles: base.profiles, rules, resources: base.resources };
  const files = snapshotOfFiles(loaded.map(asUnapplied), context);

  const laid = new Map(files.objects.map((object) => [identify(object), object]));
  const objects = base.objects.map((stored) => {
    const manifest = laid.get(identify(stored));
    return manifest && laid.delete(identify(stored)) ? applied(stored, manifest) : asFollowed(stored);
  });
  const known = new Set(base.resources.map(groupKind));
  const added = files.resources.filter(
    (one) => !known.has(groupKind(one)) && (base.origin !== "cluster" || isDefinedBy(loaded, one)),
  );
  const gaps = [...files.unread, ...(saved ? fieldsNotSaved(rules, files.objects.filter(declaresFields)) : [])];
  const overlaid = withRuleFinalizers({
    ...base,
    resources: [...base.resources, ...added],
    objects: [...objects, ...laid.values()],
    // A kind that the cluster does not serve yet has no objects but those in the manifests.
    listed: {
      ...base.listed,
      ...(base.origin === "cluster" && Object.fromEntries(added.map((one) => [groupKind(one), "all"]))),
    },
    unread: [...base.unread, ...gaps.filter((gap) => !base.unread.some((one) => isDeepStrictEqual(one, gap)))],
  });
  return withRetentions(overlaid);
}

/** Our own kinds count too, so that a rule can be tried on a cluster where lastrites is not installed. */
function isDefinedBy(loaded: readonly LoadedManifest[], kind: Kind): boolean {
  const defined = resourcesDefinedIn(loaded.map(({ manifest }) => manifest as KubeObject));
  return (
    groupOf(kind.apiVersion) === groupOf(DELETION_RULE.apiVersion) ||
    defined.some((one) => groupKind(one) === groupKind(kind))
  );
}

function checkServed({ resources }: Snapshot, loaded: readonly LoadedManifest[]): void {
  const usable = new Set(resources.map(groupKind));
  for (const { manifest, file, line } of loaded) {
    if (usable.has(groupKind(manifest)) || isDefinedBy(loaded, manifest)) usable.add(groupKind(manifest));
    else
      throw faultAt(
        file,
        line,
        `the cluster serves no kind ${groupKind(manifest)}, and these files have no CRD for it`,
      );
  }
}

/** Without the fields that a server would not take from a manifest, which is often a saved copy of a stored object. */
function asUnapplied(loaded: LoadedManifest): LoadedManifest {
  const manifest = structuredClone(loaded.manifest) as LoadedManifest["manifest"] & Partial<StoredRule>;
  for (const field of [
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "managedFields",
  ] as const)
    delete manifest.metadata[field];
  delete manifest.status;
  // The point of laying a rule over a cluster is to see it at work.
  if (isDeletionRule(manifest) && isRecord(manifest.spec)) delete manifest.spec.dryRun;
  return { ...loaded, manifest };
}

/** The stored object with the manifest's fields on top. The spec of a rule or Protection is replaced, since a field left out changes its meaning. */
function applied(stored: KubeObject, manifest: KubeObject): KubeObject {
  const { uid, resourceVersion, generation = 1, finalizers = [] } = stored.metadata;
  const object = merged(stored, manifest) as KubeObject;
  const all = [...new Set([...finalizers, ...(manifest.metadata.finalizers ?? [])])];
  const metadata = { ...object.metadata, uid, resourceVersion, ...(all.length > 0 && { finalizers: all }) };
  if (isProtection(stored)) return { ...manifest, metadata: { ...metadata, resourceVersion: "" } };
  if (!isDeletionRule(stored) || !isDeletionRule(manifest)) return { ...object, metadata };
  // With no observedGeneration the rule counts as new: it is in force for the delete that is previewed.
  const status = { ...stored.status, observedGeneration: undefined, conditions: undefined };
  return { ...manifest, metadata: { ...metadata, generation: generation + 1 }, status } as StoredRule;
}

/** A Protection with no resource version is judged by what it covers, and not by its policy, which predates the manifests. */
function asFollowed(stored: KubeObject): KubeObject {
  const isEnforced = isProtection(stored) && conditionOf(stored, "Ready")?.status === "True";
  return isEnforced ? { ...stored, metadata: { ...stored.metadata, resourceVersion: "" } } : stored;
}

function merged(below: unknown, above: unknown): unknown {
  if (!isRecord(below) || !isRecord(above)) return above;
  return {
    ...below,
    ...Object.fromEntries(Object.entries(above).map(([key, value]) => [key, merged(below[key], value)])),
  };
}

/** Gives each live target the finalizers that the operator would. */
function withRuleFinalizers(snapshot: Snapshot): Snapshot {
  const graph = new Graph(snapshot);
  const changed = new Map<KubeObject, string[]>();
  for (const { rule } of rulesIn(graph)) {
    const view = viewOfGraph(rule, graph);
    for (const target of graph.ofKind(rule.target).filter((object) => !isTerminating(object))) {
      const { add, remove } = guard(rule, target, view);
      const before = changed.get(target) ?? target.metadata.finalizers ?? [];
      if (add.length + remove.length > 0)
        changed.set(target, [...before.filter((name) => !remove.includes(name)), ...add]);
    }
  }
  const objects = snapshot.objects.map((object) =>
    changed.has(object) ? { ...object, metadata: { ...object.metadata, finalizers: changed.get(object) } } : object,
  );
  return { ...snapshot, objects };
}

/** A saved snapshot has only the fields that the cluster's own rules read. */
function fieldsNotSaved(stored: KubeObject[], laid: KubeObject[]): Unread[] {
  const kept = ruleNeeds(stored).fields;
  return [...ruleNeeds(laid).fields].flatMap(([kind, needed]) => {
    const has = mergeShapes(kept.get(kind), FIELDS[kind] ?? {});
    if (isDeepStrictEqual(mergeShapes(has, needed), has)) return [];
    return { resource: `fields of ${kind}`, reason: "the snapshot was saved without the rule that reads them" };
  });
}
