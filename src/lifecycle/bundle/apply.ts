import { setTimeout as sleep } from "node:timers/promises";
import { LastritesError } from "../../model/errors.ts";
import { isAutoCreated } from "../../model/kinds.ts";
import { describe } from "../../model/object.ts";
import { sample } from "../../model/words.ts";
import { MANAGER } from "./applyset.ts";
import { applyTo, each, refusalOf, whileAsJudged, type Sync } from "./context.ts";
import { applyWave, inWaves } from "./order.ts";
import type { Plan } from "./plan.ts";
import { clusterChanged } from "./report.ts";
import { kindsDefinedBy } from "./shipped.ts";

type Applies = Plan["applies"];

/** With several API servers a CRD is established only after five seconds. */
const ESTABLISH_MS = 60_000;

/** Applies wave by wave. A wave with a failure is finished, so that all of its failures show, and is the last. */
export async function applyAll(sync: Sync, steps: Applies): Promise<void> {
  const pending = steps.filter(({ entry }) => entry.action !== "none" && entry.status !== "done");
  for (const wave of inWaves(pending, ({ entry }) => applyWave(entry.object))) {
    await untilServed(sync, wave, steps);
    await each(wave, (step) => applyOne(sync, step));
    const failed = wave.filter(({ entry }) => entry.status === "failed");
    const [first] = failed;
    if (!first) continue;
    const names = sample(failed.map(({ entry }) => describe(entry.object)));
    const detail = `${first.shipped.origin}: ${first.entry.reason}`;
    throw new LastritesError("ApplyFailed", `could not apply ${names}, so nothing was deleted\n${detail}`);
  }
}

async function applyOne(sync: Sync, { entry, shipped: { ref, manifest }, live }: Applies[number]): Promise<void> {
  const { client, signal } = sync;
  try {
    if (live) {
      await whileAsJudged(sync, live, async (version) => Boolean(await applyTo(sync, manifest, version)));
    } else {
      // In a new namespace, Kubernetes races us to make its default ServiceAccount.
      const made = isAutoCreated(ref)
        ? await client.apply(manifest, { fieldManager: MANAGER, force: true, signal })
        : await applyTo(sync, manifest, undefined);
      if (!made) throw clusterChanged(describe(ref));
      entry.object = { ...ref, uid: made.metadata.uid };
    }
    if (entry.status === "refused") delete entry.reason;
    entry.status = "done";
  } catch (error) {
    Object.assign(entry, { status: "failed", reason: refusalOf(error, ref) });
  }
}

/** Waits for the kinds in this wave that the bundle's own CRDs define. */
async function untilServed({ client, signal }: Sync, wave: Applies, all: Applies): Promise<void> {
  const name = ({ apiVersion, kind }: { apiVersion: string; kind: string }) => `${kind} in ${apiVersion}`;
  const used = new Set(wave.map(({ entry }) => name(entry.object)));
  const awaited = all.flatMap(({ shipped }) => kindsDefinedBy(shipped.manifest).map(name)).filter((k) => used.has(k));
  for (const deadline = Date.now() + ESTABLISH_MS; awaited.length > 0; await sleep(100, undefined, { signal })) {
    const served = new Set((await client.discovery.refresh()).resources.map(name));
    const missing = awaited.filter((kind) => !served.has(kind));
    if (missing.length === 0) return;
    if (Date.now() < deadline) continue;
    const problem = `${sample(missing)} is still not served, so nothing was deleted: see the conditions of its CRD`;
    throw new LastritesError("ApplyFailed", problem);
  }
}
