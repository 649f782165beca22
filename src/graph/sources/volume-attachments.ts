import type { Graph } from "../../model/graph.ts";
import { describe, isTerminating, refOf } from "../../model/object.ts";
import { attachmentsOf, claimOf, isVolume, podsHolding, type Attachment } from "../../model/volumes.ts";
import { isReady, NODE } from "../../model/workloads.ts";
import { kubectl } from "../commands.ts";
import { lacks, waitsFor, type Source } from "../edges.ts";
import type { Problem } from "../problem.ts";

/** The CSI attacher keeps its finalizer on a volume while any VolumeAttachment names the volume. */
export const volumeAttachments: Source = {
  finalizer(graph, volume, finalizer) {
    if (!isVolume(volume) || !finalizer.startsWith("external-attacher/")) return [];
    const claim = claimOf(graph, volume);
    // Kubernetes detaches a volume once its pods have gone. An attachment that no pod accounts for has outlived that.
    const outlook = claim && podsHolding(graph, claim).length > 0 ? "passes" : "mayHang";
    return attachmentsOf(graph, volume).map((attachment) =>
      isTerminating(attachment)
        ? waitsFor([attachment], "gone", { racy: true })
        : lacks(stillAttached(graph, attachment), { outlook, liftedBy: attachment }),
    );
  },
};

function stillAttached(graph: Graph, attachment: Attachment): Problem {
  const name = attachment.spec?.nodeName ?? "";
  const node = graph.find({ ...NODE, name });
  const state = node ? (isReady(node) ? "is ready" : "is not ready") : graph.isComplete(NODE) && "no longer exists";
  return {
    code: "VolumeAttached",
    culprit: refOf(attachment),
    summary: `it is still attached to node ${name}`,
    evidence: [`${describe(attachment)} names it${state ? `, and the node ${state}` : ""}`],
    remedy: `Stop the pods that use it there. If none is left, have it detached: ${kubectl(graph, "delete", attachment)}`,
    related: [node ? refOf(node) : { ...NODE, name }],
  };
}
