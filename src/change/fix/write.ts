import { setTimeout as sleep } from "node:timers/promises";
import type { Client, Patch } from "../../kube/client.ts";
import { hasStatus, isGone } from "../../kube/errors.ts";
import { objectPath } from "../../kube/url.ts";
import { isSecret } from "../../model/kinds.ts";
import { hasFinalizer, type KubeObject } from "../../model/object.ts";
import { LOAN } from "./repairs/loan.ts";
import type { Change, Wait } from "./step.ts";

/** `changed`: it is no longer what was judged, and was left alone. */
export type Written = "done" | "gone" | "changed";

const ATTEMPTS = 6;
const POLL_MS = 400;

/** Makes one change, guarded by uid and version. `save` is given the object as it is, and is awaited first. */
export async function write(
  client: Client,
  change: Change,
  save: (before?: KubeObject) => Promise<void>,
): Promise<Written> {
  if (change.verb === "create") {
    await save();
    return client.create(change.manifest).then(
      () => "done",
      (error: unknown) => (hasStatus(error, 409) ? "changed" : Promise.reject(error)),
    );
  }
  const { object, version } = change;
  let tried: { version: string; error?: unknown } | undefined;
  for (let attempt = 1; attempt <= ATTEMPTS; attempt++) {
    const current = await client.get(object, { metadataOnly: isSecret(object) });
    if (!current) return "gone";
    const { uid, resourceVersion, labels } = current.metadata;
    // Only a loan is planned before it has a uid.
    if (object.uid ? uid !== object.uid : !labels?.[LOAN]) return "changed";
    if (version !== undefined && resourceVersion !== version) return "changed";
    const same = tried?.version === resourceVersion;
    // A failed `test` and a policy's denial are both 422. Only the first comes with a newer version.
    if (same && hasStatus(tried?.error, 422)) throw tried.error;
    if (!same) await save(current);
    tried = { version: resourceVersion };
    try {
      const outcome = await send(client, change, current);
      if (outcome !== "changed") return outcome;
    } catch (error) {
      if (isGone(error, object)) return "gone";
      // Admission takes a moment to learn of a namespace that was just made, or a webhook that was just removed.
      const early = hasStatus(error, 404, 500) && attempt < ATTEMPTS;
      if (!early && !hasStatus(error, 409, 422)) throw error;
      if (early) await sleep(POLL_MS);
      tried.error = error;
    }
  }
  return "changed";
}

async function send(
  client: Client,
  change: Exclude<Change, { verb: "create" }>,
  current: KubeObject,
): Promise<Written> {
  switch (change.verb) {
    case "patch":
      await client.patch(change.object, at(change.patch, current.metadata.resourceVersion), { metadataOnly: true });
      return "done";
    case "delete": {
      const outcome = await client.delete(current, { propagation: change.propagation });
      return outcome === "accepted" || outcome === "terminating" ? "done" : outcome;
    }
    case "finalize": {
      const path = `${objectPath(await client.discovery.resolve(current), current.metadata)}/finalize`;
      await client.request("PUT", path, { body: { ...current, spec: { finalizers: change.finalizers } } });
      return "done";
    }
  }
}

function at(patch: Patch, resourceVersion: string): Patch {
  if ("json" in patch) {
    return { json: [{ op: "test", path: "/metadata/resourceVersion", value: resourceVersion }, ...patch.json] };
  }
  const { metadata, ...rest } = patch.merge as { metadata?: object };
  return { merge: { ...rest, metadata: { ...metadata, resourceVersion } } };
}

/** Whether all of them ended in time. It looks at one object at a time, so waiting for many costs no more. */
export async function waitFor(
  client: Client,
  waits: readonly Wait[],
  ms: number,
  signal: AbortSignal,
): Promise<boolean> {
  const deadline = Date.now() + ms;
  for (const { object, finalizer } of waits) {
    for (;;) {
      signal.throwIfAborted();
      const current = await client.get(object, { metadataOnly: true, signal }).catch((error: unknown) => {
        // Its kind went with it. Whoever asked looks again before acting on that.
        if (hasStatus(error, 404)) return undefined;
        throw error;
      });
      if (!current || current.metadata.uid !== object.uid || (finalizer && !hasFinalizer(current, finalizer))) break;
      if (Date.now() >= deadline) return false;
      await sleep(Math.min(POLL_MS, deadline - Date.now()));
    }
  }
  return true;
}
