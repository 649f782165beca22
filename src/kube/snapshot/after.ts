// The cluster as it is once new manifests are applied, and before anything is pruned.
import { Graph } from "../../model/graph.ts";
import { groupKind, groupOf, identify, isRecord, type KubeObject } from "../../model/object.ts";
import { childAt, elementsOf } from "../../model/path.ts";
import { isDeletionRule } from "../../model/rules/stored.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { controllingOwner } from "../../model/workloads.ts";
import type { LoadedManifest } from "../manifests/read.ts";
import { resourcesDefinedIn } from "./dump.ts";
import { layOver } from "./overlay.ts";
import { redact } from "./redact.ts";

const at = (root: unknown, ...fields: string[]) => fields.reduce(childAt, root);

/** Each manifest must have its name, and its namespace if it has one. */
export function withApplied(before: Snapshot, loaded: readonly LoadedManifest[], saved: boolean): Snapshot {
  const manifests = loaded.map(({ manifest }) => manifest as KubeObject);
  const served = new Set([...before.resources, ...resourcesDefinedIn(manifests)].map(groupKind));
  // Another deployer may be about to install a kind, and an object of a new kind needs nothing that exists now.
  const applicable = loaded.filter(
    ({ manifest }) => served.has(groupKind(manifest)) && !(isDeletionRule(manifest) && at(manifest, "spec", "dryRun")),
  );
  const laid = layOver(before, applicable, { namespace: "default", saved });
  const workloads = manifests.filter(({ apiVersion }) => groupOf(apiVersion) === "apps");
  return {
    ...laid,
    objects: rolledOut(new Graph(before), laid.objects, new Map(workloads.map((one) => [identify(one), redact(one)]))),
  };
}

/** A workload replaces its pods, so they stop using whatever its new template does not name. */
function rolledOut(
  before: Graph,
  objects: readonly KubeObject[],
  workloads: ReadonlyMap<string, KubeObject>,
): KubeObject[] {
  return objects.map((object) => {
    const owner = controllingOwner(before, object);
    const above = [object, owner, owner && controllingOwner(before, owner)];
    const workload = above.find((one) => one && workloads.has(identify(one)));
    const template = workload && at(workloads.get(identify(workload)), "spec", "template", "spec");
    const spec = childAt(object, "spec");
    if (!workload || !isRecord(template) || !isRecord(spec)) return object;
    if (object.kind !== "Pod") {
      return isRecord(spec.template)
        ? { ...object, spec: { ...spec, template: { ...spec.template, spec: template } } }
        : object;
    }
    // A StatefulSet's claims and the account's token are in the pod and in no template.
    const old = before.byUid(workload.metadata.uid);
    const templated = new Set(
      elementsOf(at(old, "spec", "template", "spec", "volumes")).map((volume) => childAt(volume, "name")),
    );
    const own = elementsOf(spec.volumes).filter((volume) => !templated.has(childAt(volume, "name")));
    return {
      ...object,
      spec: { ...template, nodeName: spec.nodeName, volumes: [...own, ...elementsOf(template.volumes)] },
    };
  });
}
