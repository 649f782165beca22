// Judges one volume on consistent reads, and makes the write. The operator and `uninstall` both use it.
import type { Client } from "../../kube/client.ts";
import { hasStatus, isGone } from "../../kube/errors.ts";
import { namespaceRef } from "../../model/kinds.ts";
import type { Ref } from "../../model/object.ts";
import { recordOn } from "../../model/protection/retain-marks.ts";
import { judgeRetention, retainPatch, type RetainingProtection } from "../../model/protection/retain.ts";
import type { RetainVerdict } from "../../model/protection/retain.ts";
import { CLAIM, VOLUME, type Volume } from "../../model/volumes.ts";

const MAX_CONFLICTS = 5;

/** The present time by this machine's clock, and by a clock that has not jumped since the process started. */
export const localClocks = () => [Date.now(), performance.timeOrigin + performance.now()];

/**
 * Gives the verdict whose write was made, and the clocks that it was judged by. Throws if anything cannot be read.
 * `readProtections` must give the Protections as they are when it is called, or later.
 */
export async function settleVolume(
  client: Client,
  name: string,
  readProtections: () => Promise<RetainingProtection[]>,
  signal?: AbortSignal,
): Promise<RetainVerdict & { clocks: number[] }> {
  for (let conflicts = 0; ; conflicts++) {
    // The claim is read last. If it is live then, it was still live after whatever ended its protection.
    const [protections, volume] = await Promise.all([readProtections(), client.get({ ...VOLUME, name }, { signal })]);
    if (!volume) return { clocks: [] };
    const { namespace, name: claimName } = volume.spec?.claimRef ?? {};
    const home = namespace ? await client.get(namespaceRef(namespace), { metadataOnly: true, signal }) : undefined;
    const claim = claimName ? await client.get({ ...CLAIM, namespace, name: claimName }, { signal }) : undefined;
    const clocks = [...localClocks(), client.serverTime].filter(Number.isFinite);
    const find = ({ kind }: Ref) => (kind === CLAIM.kind ? claim : home);
    const verdict = judgeRetention(volume, { protections, find, clocks });
    try {
      if (verdict.write) await client.patch(volume, { merge: retainPatch(volume, verdict.write) }, { signal });
      return { ...verdict, clocks };
    } catch (error) {
      if (isGone(error, { ...VOLUME, name })) return { clocks };
      if (!hasStatus(error, 409) || conflicts === MAX_CONFLICTS) throw error;
    }
  }
}

/** The volumes that have a Protection's record, by a consistent read. */
export async function volumesWithRecords(client: Client, signal?: AbortSignal): Promise<Volume[]> {
  return (await client.list(VOLUME, { metadataOnly: true, signal })).filter(recordOn);
}

/** Takes a volume out of every Protection. Under a live claim it gets its policy back, and otherwise it stays for good. */
export async function withdrawFromVolume(client: Client, name: string): Promise<void> {
  await settleVolume(client, name, () => Promise.resolve([]));
}
