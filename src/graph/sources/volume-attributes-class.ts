import { parsePath, valuesAt } from "../../model/path.ts";
import { CLAIM, VOLUME } from "../../model/volumes.ts";
import type { Source } from "../edges.ts";
import { guardedFor } from "../guards.ts";

const CLAIM_FIELDS = [
  ".spec.volumeAttributesClassName",
  ".status.currentVolumeAttributesClassName",
  ".status.modifyVolumeStatus.targetVolumeAttributesClassName",
];
const PATHS = CLAIM_FIELDS.map(parsePath);

/** A VolumeAttributesClass stays while any claim or volume names it. */
export const volumeAttributesClass: Source = {
  reads: { PersistentVolumeClaim: CLAIM_FIELDS, PersistentVolume: [".spec.volumeAttributesClassName"] },

  finalizer(graph, object, finalizer) {
    if (finalizer !== "kubernetes.io/vac-protection") return [];
    const users = [...graph.ofKind(CLAIM), ...graph.ofKind(VOLUME)].filter((user) =>
      PATHS.some((path) => valuesAt(user, path).includes(object.metadata.name)),
    );
    return guardedFor(graph, object, users, "names this class");
  },
};
