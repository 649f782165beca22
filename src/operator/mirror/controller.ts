import {
  LastritesError,
  notYet,
  removeFinalizer,
  type Client,
  type Context,
  type LabelSelector,
  type Manager,
  type Mirroring,
  type MirroringStatus,
  type Stored,
} from "../../index.ts";
import { conditionOf } from "../../model/conditions.ts";
import {
  ABANDON_HUB,
  isAbandoned,
  KUBECONFIG_PREFIX,
  MIRROR,
  MIRROR_FINALIZER,
  type Mirror,
} from "../../model/mirror.ts";
import { isTerminating } from "../../model/object.ts";
import { statusStore } from "./store.ts";

interface Running {
  generation: number | undefined;
  mirroring: Mirroring;
  withdrawn?: boolean;
}

/** Runs a mirror for each Mirror. With `selector`, only for those: other operators can take the rest. */
export function controlMirrors(manager: Manager, { selector }: { selector?: LabelSelector } = {}): void {
  /** By uid. */
  const all = new Map<string, Running>();

  /** Each generation gets a mirror of its own, which starts once the last has stopped. */
  async function run(object: Stored<Mirror>): Promise<Running> {
    const { name, uid, generation } = object.metadata;
    const known = all.get(uid);
    if (known && known.generation === generation) return known;
    await known?.mirroring.stop();
    const { source, copy, companions, missingNamespace } = object.spec;
    const store = statusStore(manager.client, object);
    const onStatus = () => controller.enqueue({ name });
    const mirroring = manager.mirror({ name, source, copy, companions, missingNamespace, store, onStatus });
    const running: Running = { generation, mirroring };
    // In the same tick, so that a Mirror that is being deleted copies nothing more.
    if (isTerminating(object)) {
      void mirroring.withdraw(withdrawalOf(object)).then((withdrawn) => {
        running.withdrawn = withdrawn;
        onStatus();
      });
    }
    all.set(uid, running);
    return running;
  }

  const controller = manager.control(MIRROR, {
    finalizer: MIRROR_FINALIZER,
    shard: selector,
    async apply(object, context) {
      await report(object, (await run(object)).mirroring.status, context);
    },
    async cleanup(object, context) {
      const { mirroring, withdrawn } = await run(object);
      if (withdrawn) return undefined;
      // An annotation starts no new generation.
      void mirroring.withdraw(withdrawalOf(object));
      const { status } = mirroring;
      await report(object, status, context);
      return notYet(status?.message ?? "withdrawing from the hub");
    },
    async forget(object) {
      const { name, uid } = object.metadata;
      await all.get(uid)?.mirroring.stop();
      all.delete(uid);
      // A throw would be retried for ever, ahead of a new Mirror of this name.
      await releaseSecrets(manager.client, object).catch((error: unknown) => {
        // Not the message, which may quote the Secret.
        const reason = error instanceof LastritesError ? error.code : "Failed";
        manager.logger.warn({ mirror: name, reason }, "its kubeconfig Secret is still held");
      });
    },
  });
}

/** For a Mirror that went before it had withdrawn, because somebody stripped its finalizer. */
async function releaseSecrets(client: Client, { metadata: { name }, status }: Stored<Mirror>): Promise<void> {
  // One that is still there has gone to another shard, or is a namesake with the same finalizer.
  if (!status?.heldSecrets?.length || (await client.get({ ...MIRROR, name }, { metadataOnly: true }))) return;
  for (const held of status.heldSecrets) {
    const secret = await client.get({ apiVersion: "v1", kind: "Secret", ...held }, { metadataOnly: true });
    if (secret) await removeFinalizer(client, secret, KUBECONFIG_PREFIX + name);
  }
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
  const message = status.message + (isTerminating(object) && !connected && hub ? wayOut : "");
  const link = connected ? { reason: "Connected", message: "the hub answers" } : { reason, message };
  const before = conditionOf(object, "Connected");
  await context.setStatus(
    { observedGeneration: generation, ...counts },
    { type: "Connected", status: connected, ...link },
    { type: "Ready", status: ready, reason, message },
  );
  if (link.reason !== (before?.reason ?? "Connected"))
    context.event({ type: connected ? "Normal" : "Warning", ...link });
}
