import { setTimeout as sleep } from "node:timers/promises";
import { LastritesError } from "../model/errors.ts";
import { propagationFor, type RequestedPropagation } from "../model/marks.ts";
import { describe, isTerminating, refOf, type KubeObject } from "../model/object.ts";
import type { Client, DeleteOptions } from "./client.ts";

interface GuardedDeleteOptions extends Pick<DeleteOptions, "signal" | "beforeSend"> {
  /** Default: the policy that the object carries as a finalizer, or else `Background`. */
  propagation?: RequestedPropagation;
  /** Whether the decision to delete also holds for a newer version of the object. */
  stillApplies(this: void, latest: KubeObject): boolean;
  /** Give `stillApplies` the whole object. Default: its metadata alone. */
  readWhole?: boolean;
}

/** `replaced`: a new object has the name. `changed`: `stillApplies` said no. In both cases nothing was deleted. */
type GuardedDeleteOutcome = "accepted" | "terminating" | "gone" | "replaced" | "changed";

const QUICK_ATTEMPTS = 5;
const MAX_ATTEMPTS = 50;

/**
 * Deletes the version of an object that was judged, or a newer version for which the decision still applies.
 * It never deletes a namesake, nor an object that is already terminating. A refusal by the server is thrown.
 */
export async function guardedDelete(
  client: Client,
  judged: KubeObject,
  { propagation, stillApplies, readWhole, signal, beforeSend }: GuardedDeleteOptions,
): Promise<GuardedDeleteOutcome> {
  let object = judged;
  for (let attempt = 1; attempt <= MAX_ATTEMPTS; attempt++) {
    const options = { propagation: propagation ?? propagationFor(object), signal, beforeSend };
    const outcome = await client.delete(object, options);
    if (outcome !== "changed") return outcome;
    // A pause of random length keeps us from falling into step with a writer that never rests.
    if (attempt > QUICK_ATTEMPTS) await sleep(Math.random() * 100, undefined, { signal });
    const latest = await client.get(refOf(judged), { metadataOnly: !readWhole, signal });
    if (!latest) return "gone";
    if (latest.metadata.uid !== judged.metadata.uid) return "replaced";
    if (isTerminating(latest)) return "terminating";
    if (!stillApplies(latest)) return "changed";
    object = latest;
  }
  throw new LastritesError("Contended", `could not delete ${describe(judged)}: it keeps changing`);
}
