// History lasts minutes, and a Protection keeps a disk for days. After history, a claim is rebuilt from its volume.
import type { Client } from "../../kube/client.ts";
import { hasStatus } from "../../kube/errors.ts";
import { isNamespace, NAMESPACE } from "../../model/kinds.ts";
import { identify, refOf, type Ref } from "../../model/object.ts";
import { binOf, retentionOf, type BinEntry } from "../../model/protection/retain-marks.ts";
import { CLAIM, VOLUME } from "../../model/volumes.ts";
import type { Archive, ArchiveEntry } from "../archive/index.ts";

const UNLABELLED = "so a Protection that selects by label does not cover the data until you label it again";

/** An archive of the claim, or of a namespace that is gone and its claims. Undefined if no Protection keeps such a volume. */
export async function recoverFromBin(
  client: Client,
  ref: Ref,
  cluster: Archive["cluster"],
): Promise<Archive | undefined> {
  const isHome = isNamespace(ref);
  if (isHome ? await client.get(ref) : ref.kind !== CLAIM.kind) return undefined;
  const volumes = await client
    .list(VOLUME)
    .catch((error: unknown) => (hasStatus(error, 403) ? [] : Promise.reject(error)));
  const wanted = binOf(volumes)
    .filter(({ claim }) => (isHome ? claim.namespace === ref.name : identify(claim) === identify(ref)))
    .map(claimOf)
    .toSorted((a, b) => a.metadata.creationTimestamp.localeCompare(b.metadata.creationTimestamp));
  // Of several claims that had one name, the last counts.
  const claims = [...new Map(wanted.map((claim) => [claim.metadata.name, claim])).values()];
  if (!claims[0]) return undefined;
  const uid = `namespace-of-${claims[0].metadata.uid}`;
  const home = { ...NAMESPACE, metadata: { name: ref.name, uid, resourceVersion: "" } };
  const root = refOf(isHome ? home : claims[0]);
  const entries: ArchiveEntry[] = isHome
    ? [{ object: home }, ...claims.map((object) => ({ object, via: uid }))]
    : [{ object: claims[0] }];
  const reason = isHome
    ? `only its claims' volumes are still on record. It comes back with those claims alone and with no labels, ${UNLABELLED}`
    : `only its volume is still on record. It comes back with its data but with no labels, annotations or owners, ${UNLABELLED}`;
  const savedAt = new Date().toISOString();
  return { cluster, savedAt, savedBy: "undo", roots: [root], lost: [{ object: root, reason }], unread: [], entries };
}

function claimOf({ volume, claim: { namespace, name, uid = "" }, size }: BinEntry) {
  const { accessModes, storageClassName = "", volumeMode, volumeAttributesClassName } = volume.spec ?? {};
  const resources = { requests: { storage: size } };
  // The claim existed at the latest then, so a namespace that is younger is not the claim's own.
  const creationTimestamp = retentionOf(volume)?.since ?? volume.status?.lastPhaseTransitionTime ?? "";
  return {
    ...CLAIM,
    metadata: { namespace, name, uid, resourceVersion: "", creationTimestamp },
    spec: {
      accessModes,
      storageClassName,
      volumeMode,
      volumeAttributesClassName,
      resources,
      volumeName: volume.metadata.name,
    },
  };
}
