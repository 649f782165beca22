import { isDeepStrictEqual } from "node:util";
import { hasStatus, isGone } from "../../kube/errors.ts";
import { isSecret } from "../../model/kinds.ts";
import { reportsStatus } from "../../model/mirror.ts";
import { MIRROR_MANAGER } from "../../model/mirror/drift.ts";
import { digest } from "../../model/mirror/shape.ts";
import { mergedStatus, statusForSource } from "../../model/mirror/status.ts";
import { describe, finalizerManagers, refOf, type KubeObject } from "../../model/object.ts";
import { childAt } from "../../model/path.ts";
import type { SessionContext } from "./context.ts";
import { onHub } from "./hub.ts";
import { RepairLimit, writing } from "./writer.ts";

/** Carries one copy's status to its source, and leaves the fields that others wrote there. */
export class StatusSync {
  readonly #context: SessionContext;
  readonly #repairs = new RepairLimit();
  /** The status that we last copied. The source's `managedFields` omit a field whose value we did not have to change. */
  #copied: unknown;
  /** A hash of what we last sent and what the hub stored. The two differ where its schema prunes or defaults fields. */
  #lastExchange: string | undefined;

  constructor(context: SessionContext) {
    this.#context = context;
  }

  async report(copy: KubeObject, source: KubeObject, upToDate: boolean): Promise<void> {
    const { config, hub, finalizer, signal } = this.#context;
    if (!config.reportsStatus || childAt(copy, "status") == null || !reportsStatus(source, finalizer)) return;
    const ref = refOf(source);
    const hasSubresource = (await onHub(hub.client.discovery.resolve(ref))).subresources.includes("status");
    // With no subresource each status write bumps the generation, so a translated observedGeneration would never settle.
    const copied = hasSubresource ? statusForSource(copy, source, upToDate) : childAt(copy, "status");
    // Earlier releases wrote the status under the same field manager as the finalizer, and not under MIRROR_MANAGER.
    const value = mergedStatus(source, copied, this.#copied, [MIRROR_MANAGER, ...finalizerManagers(source, finalizer)]);
    const present = childAt(source, "status");
    const { resourceVersion } = source.metadata;
    const repairing = isDeepStrictEqual(copied, this.#copied);
    const exchange = (stored: unknown) => digest([value, stored]);
    if (isDeepStrictEqual(value, present) || exchange(present) === this.#lastExchange)
      return void (this.#copied = copied);
    if (repairing) this.#repairs.check(`the status of ${describe(ref)} on the hub`);
    // The version keeps us from losing another writer's change, and proves that our finalizer still comes first.
    const json = [
      { op: "replace", path: "/metadata/resourceVersion", value: resourceVersion },
      { op: "test", path: "/metadata/uid", value: ref.uid },
      { op: "add", path: "/status", value },
    ];
    const patching = hub.client
      .patch(
        ref,
        { json },
        { subresource: hasSubresource ? "status" : undefined, fieldManager: MIRROR_MANAGER, signal },
      )
      // The source has changed or gone, and its watch event will queue it again.
      .catch((error: unknown) => (hasStatus(error, 409) || isGone(error, ref) ? undefined : Promise.reject(error)));
    const stored = await onHub(writing(`write the status of ${describe(ref)}`, isSecret(ref), patching));
    if (!stored) return;
    // A write that changed nothing may mean that the CRD has gained the status subresource.
    const ignored = stored.metadata.resourceVersion === resourceVersion;
    if (ignored && !hasSubresource && (await onHub(hub.client.discovery.hasStatus(ref))))
      return this.report(copy, source, upToDate);
    if (repairing && !ignored) this.#repairs.add();
    this.#copied = copied;
    this.#lastExchange = exchange(childAt(stored, "status"));
  }
}
