import { isDeepStrictEqual } from "node:util";
import { hasStatus, isGone } from "../../kube/errors.ts";
import { isSecret } from "../../model/kinds.ts";
import { reportsStatus } from "../../model/mirror.ts";
import { digest } from "../../model/mirror/shape.ts";
import { statusForSource } from "../../model/mirror/status.ts";
import { describe, refOf, type KubeObject } from "../../model/object.ts";
import { childAt } from "../../model/path.ts";
import type { SessionContext } from "./context.ts";
import { onHub } from "./hub.ts";
import { RepairLimit, writing } from "./writer.ts";

/** Carries one copy's status to its source. */
export class StatusSync {
  readonly #context: SessionContext;
  readonly #repairs = new RepairLimit();
  /** Hashes of what we last sent and of what the hub stored. They differ where its schema prunes or defaults fields. */
  #last: { sent: string; stored: string } | undefined;

  constructor(context: SessionContext) {
    this.#context = context;
  }

  async report(copy: KubeObject, source: KubeObject, upToDate: boolean): Promise<void> {
    const { config, hub, finalizer, signal } = this.#context;
    if (!config.reportsStatus || childAt(copy, "status") == null || !reportsStatus(source, finalizer)) return;
    const ref = refOf(source);
    const hasSubresource = (await onHub(hub.client.discovery.resolve(ref))).subresources.includes("status");
    // With no subresource each status write bumps the generation, so a translated observedGeneration would never settle.
    const value = hasSubresource ? statusForSource(copy, source, upToDate) : childAt(copy, "status");
    const present = childAt(source, "status");
    const { resourceVersion } = source.metadata;
    if (isDeepStrictEqual(value, present)) return;
    const sent = digest(value);
    const again = sent === this.#last?.sent;
    if (again) {
      if (digest(present) === this.#last?.stored) return;
      this.#repairs.check(`the status of ${describe(ref)} on the hub`);
    }
    // The version also proves that our finalizer still comes first.
    const json = [
      { op: "replace", path: "/metadata/resourceVersion", value: resourceVersion },
      { op: "test", path: "/metadata/uid", value: ref.uid },
      { op: "add", path: "/status", value },
    ];
    const patching = hub.client
      .patch(ref, { json }, { subresource: hasSubresource ? "status" : undefined, signal })
      // The source has changed or gone, and its watch event will queue it again.
      .catch((error: unknown) => (hasStatus(error, 409) || isGone(error, ref) ? undefined : Promise.reject(error)));
    const stored = await onHub(writing(`write the status of ${describe(ref)}`, isSecret(ref), patching));
    if (!stored) return;
    // A write that changed nothing may mean that the CRD has gained the status subresource.
    const ignored = stored.metadata.resourceVersion === resourceVersion;
    if (ignored && !hasSubresource && (await onHub(hub.client.discovery.hasStatus(ref))))
      return this.report(copy, source, upToDate);
    if (again) this.#repairs.add();
    this.#last = { sent, stored: digest(childAt(stored, "status")) };
  }
}
