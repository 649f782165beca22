import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { Client } from "../../kube/client.ts";
import { ApiError } from "../../kube/errors.ts";
import { scrub } from "../../kube/snapshot/shape.ts";
import { DELETION_ANNOTATIONS } from "../../model/marks.ts";
import { isTerminating, refOf, type KubeObject } from "../../model/object.ts";
import type { Step } from "./order.ts";

/** Admission hears of a deleted webhook configuration a moment late. */
const GATE_TRIES = 20;
const GATE_MS = 250;
const QUICK_TRIES = 5;

/** `changed`: it has to be judged again. `needless`: it is gone or terminating. */
export type Answer = "accepted" | "needless" | "changed" | { refusal: string };

/** What the plan read of an object, as far as its metadata shows. A write to the status changes none of it. */
function judged({ metadata }: KubeObject) {
  const { uid, generation, labels = {}, annotations = {}, finalizers = [], ownerReferences = [] } = metadata;
  const owners = ownerReferences.map((owner) => owner.uid);
  return [uid, generation, labels, finalizers, owners, DELETION_ANNOTATIONS.map((key) => annotations[key])];
}

/** Deletes the version that was judged, or a later one that differs in nothing that was. */
export async function send(client: Client, step: Step, latest: KubeObject, signal: AbortSignal): Promise<Answer> {
  let object = latest;
  for (let conflicts = 0, refusals = 0; ;) {
    try {
      const answer = await client.delete(object, { propagation: step.propagation, signal });
      if (answer !== "changed") return answer === "accepted" ? answer : "needless";
    } catch (error) {
      if (!(error instanceof ApiError) || error.status === 401) throw error;
      if (!step.gated || ++refusals > GATE_TRIES) return { refusal: scrub(error.message) };
      await sleep(GATE_MS, undefined, { signal });
      continue;
    }
    // A pause of random length keeps us from falling into step with a writer that never rests.
    if (++conflicts > QUICK_TRIES) await sleep(Math.random() * 100, undefined, { signal });
    const now = await client.get(refOf(object), { metadataOnly: true, signal });
    if (!now || (now.metadata.uid === object.metadata.uid && isTerminating(now))) return "needless";
    if (!isDeepStrictEqual(judged(now), judged(latest))) return "changed";
    object = now;
  }
}
