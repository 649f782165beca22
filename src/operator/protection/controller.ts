import { notYet, type Context } from "../../lifecycle/controller/index.ts";
import type { Manager } from "../../lifecycle/manager.ts";
import type { ProtectionEnforcer } from "../../lifecycle/protection/enforcer.ts";
import { enforceRefuse } from "../../lifecycle/protection/refuse.ts";
import { RetainEnforcer } from "../../lifecycle/protection/retain.ts";
import { hasCode } from "../../model/errors.ts";
import { PROTECTION, PROTECTION_FINALIZER, type StoredProtection } from "../../model/protection/spec.ts";
import type { LabelSelector } from "../../model/selector.ts";
import { aborted } from "../../runtime/time.ts";

/** Hands each Protection to the enforcer for its `onDelete`, and writes that enforcer's report in the status. */
export function controlProtections(manager: Manager, { selector }: { selector?: LabelSelector } = {}): void {
  /** Has the controller ask the enforcer about this Protection again. */
  const wake = (name: string) => controller.enqueue({ name });
  const enforcers: Record<"Refuse" | "Retain", ProtectionEnforcer> = {
    Refuse: enforceRefuse(manager.runtime, wake),
    Retain: new RetainEnforcer(manager.runtime, wake),
  };
  const enforcerOf = ({ spec }: StoredProtection) => enforcers[spec.onDelete ?? "Refuse"];

  async function enforce(protection: StoredProtection, { setStatus, signal }: Context<StoredProtection>) {
    const report = await enforcerOf(protection).enforce(protection, signal);
    if (!report) return;
    const { ready, reason, message, ...counts } = report;
    await setStatus(
      { ...counts, observedGeneration: protection.metadata.generation },
      { type: "Ready", status: ready, reason, message },
    );
  }

  const controller = manager.control(PROTECTION, {
    finalizer: PROTECTION_FINALIZER,
    shard: selector,
    reportCleanup: false,
    needsFinalizer: (protection) => Promise.resolve(enforcerOf(protection).withdraw !== undefined),
    apply: enforce,
    async cleanup(protection, context) {
      const waitsFor = await enforcerOf(protection).withdraw?.(protection, context.signal);
      if (waitsFor === undefined) return undefined;
      await context.setCondition({ type: "Ready", status: false, reason: "Withdrawing", message: waitsFor });
      return notYet(waitsFor);
    },
    forget: (protection) => enforcerOf(protection).forget(protection),
  });

  reportMissingParts(manager, selector);
}

/** Helm does not upgrade definitions, and roles may be managed apart. Rules and Mirrors go on, and the log says what to add. */
function reportMissingParts({ runtime, logger }: Manager, selector: LabelSelector | undefined): void {
  runtime.add(async (signal) => {
    let reported: string | undefined;
    function onState() {
      const missing = hasCode(protections.error, "KindNotServed")
        ? 'their definition is not installed: run "lastrites install --crds-only"'
        : hasCode(protections.error, "Forbidden")
          ? "the operator may not list and watch protections.lastrites.dev: upgrade its ClusterRole lastrites-base"
          : undefined;
      if (missing && missing !== reported) logger.warn({}, `Protections are not enforced, since ${missing}`);
      reported = missing;
    }
    const protections = runtime.home.informers.subscribe(
      PROTECTION,
      { selector },
      { reads: "all", onChange() {}, onState },
    );
    await aborted(signal);
    protections.close();
  });
}
