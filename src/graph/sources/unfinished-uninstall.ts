import { conditionOf } from "../../model/conditions.ts";
import type { Graph } from "../../model/graph.ts";
import {
  describeRelease,
  hooksAt,
  INSTANCE,
  nameOfRelease,
  releaseMarkedOn,
  releaseRecordedBy,
} from "../../model/helm.ts";
import type { HelmRelease, ReleaseName } from "../../model/helm.ts";
import { describe, identify, isTerminating, keyOf, refOf, type KubeObject } from "../../model/object.ts";
import { shellCommand } from "../../model/words.ts";
import { remark, waitsFor, type Hold, type Source } from "../edges.ts";
import { runsProgram } from "./inventories/helm.ts";
import { textAt } from "./inventories/deployer.ts";

/** A release's record says `uninstalling` from the first hook until Helm purges it, and stays so if Helm fails or is killed. */
export const unfinishedUninstall: Source = {
  overdue(graph, record) {
    const release =
      releaseRecordedBy(record) && graph.snapshot.helmReleases?.find((one) => one.record.uid === record.metadata.uid);
    if (!release || release.status !== "uninstalling") return [];
    const terminating = objectsOfRelease(graph, nameOfRelease(release), release).filter(isTerminating);
    const hooks = unfinishedHooks(graph, release);
    if (terminating.length + hooks.length > 0)
      return [...(terminating.length > 0 ? [waitsFor(terminating, "gone")] : []), ...hooks];
    return [
      remark({
        code: "UninstallUnfinished",
        confidence: "likely",
        summary: "helm uninstall has started and has not finished: it is still running, was interrupted, or failed",
        evidence: [
          `${describeRelease(nameOfRelease(release))} is uninstalling, and no hook or terminating object holds it up`,
        ],
        remedy: `Unless Helm is still running, run it again: ${uninstallCommand(graph, release)}`,
      }),
    ];
  },
};

const uninstallCommand = ({ snapshot }: Graph, { name, record }: HelmRelease, ...more: string[]) =>
  `${record.kind === "ConfigMap" ? "HELM_DRIVER=configmap " : ""}${shellCommand("helm", "uninstall", name, "-n", record.namespace!, ...more, ...(snapshot.commandFlags?.helm ?? []))}`;

function unfinishedHooks(graph: Graph, release: HelmRelease): Hold[] {
  const started = hooksAt(release.hooks, "pre-delete", "post-delete")
    .filter(runsProgram)
    .flatMap(({ object }) => graph.find(object) ?? []);
  return started.flatMap((hook) => {
    const hasEnded = (condition: string, phase: string) =>
      conditionOf(hook, condition)?.status === "True" || textAt(hook, ".status.phase") === phase;
    if (hasEnded("Complete", "Succeeded")) return [];
    const state = hasEnded("Failed", "Failed") ? "has failed" : "has not finished";
    return remark({
      code: "UninstallUnfinished",
      culprit: refOf(hook),
      summary: `Helm's delete hook ${describe(hook)} ${state}`,
      evidence: [
        `${describeRelease(nameOfRelease(release))} is uninstalling, and Helm goes on only when its hooks succeed`,
      ],
      remedy: `Mend the hook, whose Events and log say what is wrong. Then uninstall again: ${uninstallCommand(graph, release)}`,
      forcing: "helm uninstall --no-hooks skips every hook, and with it whatever the hooks were to clean up or save",
    });
  });
}

/**
 * What a release has, or has left behind. Helm purges the record without waiting, so this goes by the objects' marks
 * too. Pods and other dependents have only the label that charts give them.
 */
export function objectsOfRelease(graph: Graph, name: ReleaseName, release?: HelmRelease): KubeObject[] {
  const listed = new Set(release?.members.map(identify));
  const installed = keyOf({ name: name.name, namespace: release?.namespace ?? name.namespace });
  return graph.snapshot.objects.filter((object) => {
    const { namespace, labels, ownerReferences } = object.metadata;
    const marked = releaseMarkedOn(object);
    if (listed.has(identify(object))) return true;
    if (marked) return keyOf(marked) === installed && (isTerminating(object) || !ownerReferences);
    return isTerminating(object) && namespace === name.namespace && labels?.[INSTANCE] === name.name;
  });
}
