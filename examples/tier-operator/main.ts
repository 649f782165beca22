import { defineKind, Manager, notYet, readManifests, syncBundle } from "lastrites";

const Tier = defineKind<{ spec: { quota: Record<string, string> } }>("tiers.example.com/v1", "Tier");
const Space = defineKind<{ spec: { tierName: string } }>("tiers.example.com/v1", "Space");

// Read first: a release whose tiers cannot be read must not start.
const manifests = await readManifests([process.argv[2] ?? "tiers.yaml"]);
const manager = new Manager({ name: "tier-operator", leaderElection: true });

// A tier that is deleted, by a user or by the bundle, stays until no Space names it.
let shipping: Promise<void> | undefined;
manager.enforce(
  {
    name: "tier-in-use",
    finalizer: "tiers.example.com/in-use",
    target: Tier,
    dependents: [{ ...Space, match: { fields: { ".spec.tierName": "$(name)" } } }],
  },
  {
    // Ready means that this copy leads and that every tier has the finalizer, so it is safe to drop one.
    onStatus({ ready }) {
      if (ready) shipping ??= shipTiers();
    },
  },
);

const spaces = manager.control(Space, {
  indexes: { tier: ({ spec }) => spec.tierName },
  async apply({ metadata: { name }, spec }, { children, setCondition }) {
    const tier = tiers.get({ name: spec.tierName });
    if (!tier) {
      const message = `there is no tier ${spec.tierName}`;
      await setCondition({ type: "Ready", status: false, reason: "NoSuchTier", message });
      return notYet(message, { afterMs: 600_000 });
    }
    await children.sync([
      { apiVersion: "v1", kind: "ResourceQuota", metadata: { name }, spec: { hard: tier.spec.quota } },
    ]);
    return setCondition({ type: "Ready", status: true, reason: "QuotaApplied" });
  },
});
const tiers = spaces.watch(Tier, { by: { index: "tier" }, filter: "generation" });

await manager.run();

/** A failure ends the process. Its restart syncs again, and carries on from where this one stopped. */
async function shipTiers(): Promise<void> {
  const { objects } = await syncBundle(manager.client, { name: "configmap/tiers", manifests, timeoutMs: 2000 });
  for (const { object, action, status, reason } of objects) {
    manager.logger.info({ tier: object.name, action, status, reason }, "bundled tier");
  }
}
