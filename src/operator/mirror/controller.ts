import {
  LastritesError,
  notYet,
  type Context,
  type Manager,
  type Mirroring,
  type MirroringStatus,
} from "../../index.ts";
import { releaseSecrets } from "../../lifecycle/mirror/kubeconfig.ts";
import { conditionOf } from "../../model/conditions.ts";
import { ABANDON_HUB, isAbandoned, MIRROR, MIRROR_FINALIZER, type Mirror } from "../../model/mirror.ts";
import { mirrorWarnings } from "../../model/mirror/warnings.ts";
import { isTerminating, type Stored } from "../../model/object.ts";
import type { LabelSelector } from "../../model/selector.ts";
import { statusStore } from "./store.ts";

interface Running {
  generation: number | undefined;
  mirroring: Mirroring;
  withdrawn?: boolean;
}

/** Runs a mirror for each Mirror. With `selector`, only for the matching Mirrors, so that operators can share the work. */
export function controlMirrors(manager: Manager, { selector }: { selector?: LabelSelector } = {}): void {
  const byUid = new Map<string, Running>();

  /** Each generation gets a mirror of its own, which starts once the previous one has stopped. */
  async function run(object: Stored<Mirror>): Promise<Running> {
    const { name, uid, generation } = object.metadata;
    const known = byUid.get(uid);
    if (known && known.generation === generation) return known;
    await known?.mirroring.stop();
    const { deletionPolicy: _policy, ...options } = object.spec;
    const store = statusStore(manager.client, object);
    const onStatus = () => controller.enqueue({ name });
    const mirroring = manager.mirror({ ...options, name, store, onStatus });
    const running: Running = { generation, mirroring };
    // Withdraw in the same tick, so that a Mirror that is being deleted copies nothing more.
    if (isTerminating(object)) {
      void mirroring.withdraw(withdrawalOf(object)).then((withdrawn) => {
        running.withdrawn = withdrawn;
        onStatus();
      });
    }
    byUid.set(uid, running);
    return running;
  }

  const controller = manager.control(MIRROR, {
    finalizer: MIRROR_FINALIZER,
    shard: selector,
    // A Mirror says in its status why it stays.
    reportCleanup: false,
    async apply(object, context) {
      await report(object, (await run(object)).mirroring.status, context);
    },
    async cleanup(object, context) {
      const { mirroring, withdrawn } = await run(object);
      if (withdrawn) return undefined;
      // Say it again each time, because the annotation that abandons a hub starts no new generation.
      void mirroring.withdraw(withdrawalOf(object));
      const { status } = mirroring;
      await report(object, status, context);
      return notYet(status?.message ?? "withdrawing from the hub");
    },
    async forget(object) {
      const { name, uid } = object.metadata;
      await byUid.get(uid)?.mirroring.stop();
      byUid.delete(uid);
      // If somebody stripped the Mirror's finalizer, it went before it had released its kubeconfig Secret.
      const held = object.status?.heldSecrets ?? [];
      try {
        // A Mirror that still exists has moved to another shard, or is a namesake that uses the same finalizer.
        if (held.length === 0 || (await manager.client.get({ ...MIRROR, name }, { metadataOnly: true }))) return;
        await releaseSecrets(manager.client, name, held);
      } catch (error) {
        // A throw would be retried for ever, ahead of a new Mirror of this name. The message may quote the Secret.
        const reason = error instanceof LastritesError ? error.code : "Failed";
        manager.logger.warn({ mirror: name, reason }, "its kubeconfig Secret is still held");
      }
    },
  });
}

function withdrawalOf(mirror: Stored<Mirror>) {
  return isAbandoned(mirror) ? "Abandon" : (mirror.spec.deletionPolicy ?? "Orphan");
}

async function report(object: Stored<Mirror>, status: MirroringStatus | undefined, context: Context<Mirror>) {
  if (!status) return;
  const { connected, ready, reason, counts } = status;
  const { name, generation } = object.metadata;
  const hub = object.status?.hub;
  const wayOut = `. If the hub is gone for good: kubectl annotate --overwrite mirror ${name} ${ABANDON_HUB}=${hub}`;
  const warnings = mirrorWarnings(object.spec);
  const warned = ready && warnings[0] ? `. Warning: ${warnings[0]}` : "";
  const message = status.message + (isTerminating(object) && !connected && hub ? wayOut : warned);
  const link = connected ? { reason: "Connected", message: "the hub answers" } : { reason, message };
  const before = conditionOf(object, "Connected");
  await context.setStatus(
    { observedGeneration: generation, ...counts, warnings: warnings.length > 0 ? warnings : undefined },
    { type: "Connected", status: connected, ...link },
    { type: "Ready", status: ready, reason, message },
  );
  if (link.reason !== (before?.reason ?? "Connected"))
    context.event({ type: connected ? "Normal" : "Warning", ...link });
}
