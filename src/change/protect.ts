import { setTimeout } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { Client } from "../kube/client.ts";
import { conditionOf } from "../model/conditions.ts";
import { hasCode, LastritesError } from "../model/errors.ts";
import type { ProtectionManifest } from "../model/protection/manifest.ts";
import { PROTECTION } from "../model/protection/spec.ts";

const POLL_MS = 200;

/** Applies the Protections, unless one would replace a Protection for other objects. */
export async function applyProtections(client: Client, manifests: readonly ProtectionManifest[]): Promise<void> {
  for (const { metadata, spec } of manifests) {
    const found = await client.get({ ...PROTECTION, ...metadata }).catch((error: unknown) => {
      if (!hasCode(error, "KindNotServed")) throw error;
      throw new LastritesError(
        "KindNotServed",
        'nothing was changed: the cluster has no Protections, so run "lastrites install" first',
      );
    });
    if (found && !isDeepStrictEqual(found.spec.target, spec.target)) {
      throw new LastritesError(
        "InTheWay",
        `nothing was changed: Protection ${metadata.name} exists, and protects other objects`,
      );
    }
  }
  for (const manifest of manifests) await client.apply(manifest, { force: true });
}

/** Waits for the operator's report on the Protection's latest version. Gives why the Protection is not ready, if it is not. */
export async function whyNotReady(client: Client, name: string, deadline: number): Promise<string | undefined> {
  for (; ; await setTimeout(POLL_MS)) {
    const found = await client.get({ ...PROTECTION, name });
    if (!found) return "it has been deleted";
    const ready = found.status?.observedGeneration === found.metadata.generation && conditionOf(found, "Ready");
    const isLate = performance.now() >= deadline;
    // A kind that has only just been defined is unreadable for a moment.
    if (ready && (isLate || ready.reason !== "Unreadable")) return ready.status === "True" ? undefined : ready.message;
    if (isLate) return "no operator has reported on it. Check that the operator runs";
  }
}
