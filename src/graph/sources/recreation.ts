import { describe, refOf, type KubeObject } from "../../model/object.ts";
import { topController } from "../../model/ownership.ts";
import { isPod } from "../../model/volumes.ts";
import { duration } from "../../model/words.ts";
import { controllingOwner } from "../../model/workloads.ts";
import { remark, type Source } from "../edges.ts";
import { since } from "../timing.ts";

const RECENT_MS = 10 * 60_000;
/** Timestamps are whole seconds, so a dependent that was made together with its owner can look one second younger. */
const TOGETHER_MS = 1000;

/** A controller makes a deleted dependent again, so a young dependent of an old owner looks as if the delete did nothing. */
export const recreation: Source = {
  overdue(graph, object) {
    const owner = controllingOwner(graph, object);
    const age = since(graph, object.metadata.creationTimestamp);
    const ownerAge = since(graph, owner?.metadata.creationTimestamp);
    if (!owner || !(age < RECENT_MS && ownerAge - age > TOGETHER_MS)) return [];
    const evidence = [`it is ${duration(age)} old, and its controller ${describe(owner)} is ${duration(ownerAge)} old`];
    const shared = { code: "Recreated", confidence: "likely", evidence } as const;
    if (isMirrorPod(object)) {
      const summary = "if you deleted it, this is a new one: the kubelet makes it again";
      return [remark({ ...shared, summary, remedy: staticPodAdvice(owner) })];
    }
    const top = topController(graph, object);
    return [
      remark({
        ...shared,
        via: [refOf(owner)],
        culprit: refOf(top),
        summary: `if you deleted it, this is a new one: ${describe(top)} makes it again`,
        remedy: `To be rid of it, change or delete ${describe(top)}.`,
      }),
    ];
  },

  notes(graph, object) {
    const top = topController(graph, object);
    if (top === object) return [];
    return [
      isMirrorPod(object)
        ? staticPodAdvice(top)
        : `${describe(top)} manages it, and may make it again if it is deleted.`,
    ];
  },
};

/** The Node owns the mirror of a static pod, but deleting the Node would not stop the pod. */
const isMirrorPod = (object: KubeObject) =>
  isPod(object) && object.metadata.annotations?.["kubernetes.io/config.mirror"] !== undefined;

const staticPodAdvice = (node: KubeObject) =>
  `It mirrors a static pod. To be rid of it, remove its manifest from the kubelet's static pod folder on ${describe(node)}.`;
