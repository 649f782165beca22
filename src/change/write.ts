import { setTimeout as sleep } from "node:timers/promises";
import { onlyIf } from "../kube/arguments.ts";
import type { Client, Patch } from "../kube/client.ts";
import { guardedDelete } from "../kube/delete.ts";
import { ApiError, hasStatus, isGone } from "../kube/errors.ts";
import { objectPath } from "../kube/url.ts";
import { isSecret } from "../model/kinds.ts";
import type { RequestedPropagation } from "../model/marks.ts";
import type { KubeObject, Manifest, Ref } from "../model/object.ts";

/** One change to one object. It never reaches a namesake of `object`, if that has a uid. */
export type PlannedWrite = {
  object: Ref;
  /** The version on which the decision rests. Without it, the write goes to whichever version is stored. */
  judged?: KubeObject;
  /** Whether the decision also holds for another version. Default: only if there is no `judged`. */
  stillApplies?: (latest: KubeObject) => boolean;
  /** `stillApplies` needs more than metadata. */
  readWhole?: boolean;
  /** How long to retry a refusal, where an earlier step has lifted it and admission hears of that late. */
  retryRefusalMs?: number;
} & (
  | { verb: "create"; manifest: Manifest }
  | { verb: "patch"; patch: Patch }
  | { verb: "delete"; propagation: RequestedPropagation }
  /** Sets a Namespace's `spec.finalizers`. */
  | { verb: "finalize"; finalizers: string[] }
  /** Any other request. `send` has to guard it. */
  | { verb: "custom"; send(): Promise<WriteOutcome> }
);

/** `needless`: the object is gone, or a delete found it terminating. `changed`: it is not what was judged. */
type WriteOutcome = "done" | "needless" | "changed";

interface WriteContext {
  client: Client;
  /** Cancels reads and deletes. Any other request that has been sent is seen to its end. */
  signal?: AbortSignal;
  /** Awaited before each version of the object is written to. It gets no object for a create or a custom write. */
  save?: (before?: KubeObject) => Promise<void>;
}

const MAX_CONFLICTS = 6;
const RETRY_MS = 250;
/** Admission takes a moment to learn of a namespace that was just made, or of a webhook that was just removed. */
const ADMISSION_LAG_MS = 2000;

/** Makes one write. A refusal by the server is thrown. */
export async function sendWrite(write: PlannedWrite, context: WriteContext): Promise<WriteOutcome> {
  for (let retries = 0; ; retries++) {
    try {
      return await attempt(write, retries === 0 ? context : { ...context, save: undefined });
    } catch (error) {
      if (write.verb !== "create" && isGone(error, write.object)) return "needless";
      if (!(error instanceof ApiError) || error.status === 401) throw error;
      const patienceMs = write.retryRefusalMs ?? (hasStatus(error, 404, 500) ? ADMISSION_LAG_MS : 0);
      if (retries * RETRY_MS >= patienceMs) throw error;
      await sleep(RETRY_MS, undefined, { signal: context.signal });
    }
  }
}

async function attempt(write: PlannedWrite, { client, signal, save }: WriteContext): Promise<WriteOutcome> {
  if (write.verb === "custom" || write.verb === "create") {
    await save?.();
    if (write.verb === "custom") return write.send();
    return client.create(write.manifest).then(
      () => "done",
      (error: unknown) => (hasStatus(error, 409) ? "changed" : Promise.reject(error)),
    );
  }
  const { object, judged, readWhole, stillApplies = () => !judged } = write;
  // A snapshot has only part of an object. The journal needs all of it, except for a Secret's values.
  const mustRead = save !== undefined || write.verb === "finalize";
  const read = () => client.get(object, { metadataOnly: !readWhole && (!mustRead || isSecret(object)), signal });
  const isAsJudged = (latest: KubeObject) =>
    (!object.uid || latest.metadata.uid === object.uid) &&
    (latest.metadata.resourceVersion === judged?.metadata.resourceVersion || stillApplies(latest));

  let current = judged && !mustRead ? judged : await read();
  for (let conflicts = 0; current && conflicts < MAX_CONFLICTS; conflicts++) {
    if (!isAsJudged(current)) return "changed";
    await save?.(current);
    if (write.verb === "delete") {
      const { propagation } = write;
      const outcome = await guardedDelete(client, current, { propagation, stillApplies, readWhole, signal });
      return outcome === "accepted" ? "done" : outcome === "gone" || outcome === "terminating" ? "needless" : "changed";
    }
    const { resourceVersion } = current.metadata;
    try {
      if (write.verb === "finalize") await finalize(client, current, write.finalizers);
      else await client.patch(object, onlyIf(write.patch, "resourceVersion", resourceVersion), { metadataOnly: true });
      return "done";
    } catch (error) {
      if (!hasStatus(error, 409, 422)) throw error;
      current = await read();
      // A failed `test` and a policy's denial are both 422. Only a failed test comes with a newer version.
      if (current?.metadata.resourceVersion === resourceVersion) throw error;
    }
  }
  return current ? "changed" : "needless";
}

async function finalize(client: Client, namespace: KubeObject, finalizers: string[]): Promise<void> {
  const path = `${objectPath(await client.discovery.resolve(namespace), namespace.metadata)}/finalize`;
  await client.request("PUT", path, { body: { ...namespace, spec: { finalizers } } });
}
