import { isDeepStrictEqual } from "node:util";
import { hasStatus, isGone } from "../../kube/errors.ts";
import { isSecret } from "../../model/kinds.ts";
import { reportsStatus } from "../../model/mirror.ts";
import { digest } from "../../model/mirror/shape.ts";
import { statusForSource } from "../../model/mirror/status.ts";
import { describe, refOf, type KubeObject } from "../../model/object.ts";
import { childAt } from "../../model/path.ts";
import type { Context } from "./context.ts";
import { onHub } from "./hub.ts";
import { Repairs, writing } from "./writer.ts";

/** Carries one copy's status to its source. */
export class Backflow {
  readonly #context: Context;
  readonly #repairs = new Repairs();
  /** What the hub made of what we sent, as its schema may prune or default, and the version that this replaced. */
  #last: { sent: string; stored: string; replaced: string } | undefined;

  constructor(context: Context) {
    this.#context = context;
  }

  async report(copy: KubeObject, source: KubeObject, upToDate: boolean): Promise<void> {
    const { plan, hub, finalizer, signal } = this.#context;
    if (!plan.reportsStatus || childAt(copy, "status") == null || !reportsStatus(source, finalizer)) return;
    const ref = refOf(source);
    const apart = (await onHub(hub.client.discovery.resolve(ref))).subresources.includes("status");
    // With no subresource each of our writes is a new generation, which a translation would chase for ever.
    const value = apart ? statusForSource(copy, source, upToDate) : childAt(copy, "status");
    const present = childAt(source, "status");
    const { resourceVersion } = source.metadata;
    if (isDeepStrictEqual(value, present) || resourceVersion === this.#last?.replaced) return;
    const sent = digest(value);
    const again = sent === this.#last?.sent;
    if (again) {
      if (digest(present) === this.#last?.stored) return;
      this.#repairs.allow(`the status of ${describe(ref)} on the hub`);
    }
    // The version also proves that our finalizer still comes first.
    const json = [
      { op: "replace", path: "/metadata/resourceVersion", value: resourceVersion },
      { op: "test", path: "/metadata/uid", value: ref.uid },
      { op: "add", path: "/status", value },
    ];
    const patching = hub.client
      .patch(ref, { json }, { subresource: apart ? "status" : undefined, signal })
      // The event that says so is on its way.
      .catch((error: unknown) => (hasStatus(error, 409) || isGone(error, ref) ? undefined : Promise.reject(error)));
    const stored = await onHub(writing(`write the status of ${describe(ref)}`, isSecret(ref), patching));
    if (!stored) return;
    const ignored = stored.metadata.resourceVersion === resourceVersion;
    if (ignored && !apart && (await onHub(hub.client.discovery.hasStatus(ref))))
      return this.report(copy, source, upToDate);
    if (again) this.#repairs.made();
    const replaced = ignored ? "" : resourceVersion;
    this.#last = { sent, stored: digest(childAt(stored, "status")), replaced };
  }
}
