import { setTimeout } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import pLimit from "p-limit";
import type { Client } from "../kube/client.ts";
import { conditionOf } from "../model/conditions.ts";
import { hasCode, LastritesError } from "../model/errors.ts";
import { NAMESPACE_NAME_LABEL } from "../model/kinds.ts";
import { RELEASE } from "../model/marks.ts";
import { describeSome, isTerminating } from "../model/object.ts";
import type { ProtectionManifest } from "../model/protection/manifest.ts";
import { PROTECTION } from "../model/protection/spec.ts";
import { annotationNames } from "../model/rules/coverage.ts";

const POLL_MS = 200;
const READS_AT_ONCE = 8;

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

/** Why a Protection that is ready still does not protect an object that it names. Undefined if it protects them all. */
export async function whyUnprotected(
  client: Client,
  { metadata, spec }: ProtectionManifest,
): Promise<string | undefined> {
  const { apiVersion, kind, names = [], namespaceSelector } = spec.target;
  const namespace = namespaceSelector?.matchLabels?.[NAMESPACE_NAME_LABEL];
  const read = (name: string) => client.get({ apiVersion, kind, namespace, name }, { metadataOnly: true });
  const objects = (await pLimit(READS_AT_ONCE).map(names, read)).filter((object) => object !== undefined);
  const terminating = spec.onDelete === "Retain" ? [] : objects.filter(isTerminating);
  if (terminating.length > 0)
    return `the deletion of ${describeSome(terminating)} has begun, and cannot be refused any more. To call it off, run "lastrites undo"`;
  const released = objects.filter((object) => annotationNames(metadata, object, RELEASE));
  if (released.length === 0) return undefined;
  return `the annotation ${RELEASE} lifts it for ${describeSome(released)}. Take ${metadata.name} out of that annotation`;
}
