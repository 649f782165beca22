import { describe, expect, test } from "vitest";
import { POLICY_BINDING } from "../../src/model/admission.ts";
import { waitFor } from "../support/index.ts";
import { ready, useRules } from "./support.ts";

const { cluster, scene } = useRules();
const ConfigMap = { apiVersion: "v1", kind: "ConfigMap" };

describe.concurrent("Ready", () => {
  test("waits for the finalizers after a missing right has come", async (context) => {
    const s = await scene(context);
    const [app, late] = [await s.app(), await s.app("late")];
    const denied = s.proxy.fail({ resource: "apps", verb: ["list", "watch"] }, { status: 403 });
    const seen = [];
    // The other target's finalizer is in, so the status has had its cue to change.
    s.proxy.before({ method: "PATCH", name: "late" }, async () => {
      await s.guarded(app);
      await waitFor(() => s.proxy.requests({ resource: "selfsubjectaccessreviews" })[0]?.status);
    });
    s.proxy.before({ method: "PATCH", subresource: "status" }, async ({ body }) => {
      if (body.includes("Enforcing")) seen.push(await s.finalizers(late));
    });
    await Promise.all([s.start(), s.rule({ dependents: [s.byLabel()] })]);
    await s.is("Forbidden");
    denied.remove();
    await s.is("Enforcing");
    expect(seen[0]).toEqual([s.finalizer]);
  });

  test("names an object that is stranded in a namespace that was forced away", async (context) => {
    const s = await scene(context);
    await s.app("stranded", { finalizers: ["example.com/latch", s.finalizer] });
    await cluster.kubectl(["delete", "ns", s.namespace, "--wait=false"]);
    await cluster.kubectl(["delete", "-n", s.namespace, `apps.${s.name}.example.com/stranded`, "--wait=false"]);
    const body = { apiVersion: "v1", kind: "Namespace", metadata: { name: s.namespace }, spec: { finalizers: [] } };
    await cluster.client.request("PUT", `/api/v1/namespaces/${s.namespace}/finalize`, { body });
    await Promise.all([s.start(), s.rule({ dependents: [s.byLabel()] })]);
    await s.poll(async () => ready(await s.stored())?.message).toMatch(/stranded: .*create that namespace again/);
  });

  test("is false while someone has narrowed the admission policy", async (context) => {
    const s = await scene(context);
    await s.enforce({ dependents: [s.byLabel("Refuse")] });
    const binding = await cluster.client.get({ ...POLICY_BINDING, name: `lastrites-${s.name}` });
    await s.patch(binding, { spec: { matchResources: { objectSelector: { matchLabels: { no: "one" } } } } });
    await s.is("PolicyAltered");
    await cluster.remove(binding);
    await s.is();
  });
});

describe.concurrent("a CRD that comes back with no word from its watch", () => {
  /** Leaves the operator knowing that Thing is gone, by a read: its watch is held back. */
  async function uninstall(s) {
    const [first, second] = await Promise.all([s.app("first"), s.app("second")]);
    await s.enforce({ dependents: [s.byLabel()] });
    s.proxy.pauseWatches({ resource: "things" });
    await s.thing("unseen", { labels: {} });
    await cluster.kubectl(["delete", `crd/things.${s.name}.example.com`]);
    await cluster.remove(first);
    await cluster.gone(first);
    return second;
  }

  test("is found by a rule that changed while it was away", async (context) => {
    const s = await scene(context);
    const app = await uninstall(s);
    await s.rule({ dependents: [s.byLabel("Cascade")] });
    await s.is();
    await cluster.defineCrd({ kind: "Thing", group: `${s.name}.example.com` });
    await cluster.remove(app);
    await cluster.gone(app);
  });

  test("is found in another scope", async (context) => {
    const s = await scene(context);
    const app = await uninstall(s);
    await cluster.defineCrd({ kind: "Thing", group: `${s.name}.example.com`, scope: "Cluster" });
    await cluster.remove(app);
    await cluster.gone(app);
  });
});

describe.concurrent("a misspelt kind holds", () => {
  test("as a dependent in a built-in group", async (context) => {
    const s = await scene(context);
    const app = await s.app();
    await Promise.all([s.start(), s.rule({ dependents: [{ apiVersion: "networking.k8s.io/v1", kind: "Ingres" }] })]);
    await s.guarded(app);
    await cluster.remove(app);
    await s.held(app, "serves no kind Ingres");
  });

  test("in awaitDeletionOf, unlike one that was served and has been uninstalled", async (context) => {
    const s = await scene(context);
    const Gate = { apiVersion: s.App.apiVersion, kind: "Gate" };
    const [app, second, thing] = await Promise.all([s.app(), s.app("b"), s.thing()]);
    const [operator] = await Promise.all([
      s.start(),
      s.rule({ awaitDeletionOf: [{ ...Gate, name: "g" }], dependents: [s.byLabel("Cascade")] }),
    ]);
    await Promise.all([s.guarded(app), s.guarded(second)]);
    await cluster.remove(app);
    await s.held(app, "serves no kind Gate");
    expect(await s.live(thing)).toBe(true);

    await cluster.defineCrd({ kind: "Gate", group: `${s.name}.example.com` });
    await Promise.all([cluster.gone(app), s.is()]);
    await operator.kill();
    await cluster.kubectl(["delete", `crd/gates.${s.name}.example.com`]);
    await cluster.remove(second);
    await s.start();
    await cluster.gone(second);
  });
});

test.concurrent("a namespace goes though a Refuse rule's dependents are of the target's kind", async (context) => {
  const s = await scene(context);
  const labels = { scene: s.name };
  const parent = await s.make(ConfigMap, "a", { labels });
  await s.make(ConfigMap, "b", { labels: { ...labels, parent: "a" } });
  const dependents = [{ ...ConfigMap, match: { labels: { parent: "$(name)" } }, onDelete: "Refuse" }];
  await s.enforce({ target: { ...ConfigMap, selector: { matchLabels: labels } }, dependents });
  await expect(cluster.remove(parent)).rejects.toThrow("it is in use");
  await cluster.kubectl(["delete", "ns", s.namespace, "--wait=false"]);
  await cluster.gone(parent);
});

test.concurrent("a deleted rule goes after its last target, which had only the mark left", async (context) => {
  const s = await scene(context);
  const [app, thing] = [await s.app("a", { finalizers: [s.mark] }), await s.thing()];
  await cluster.remove(app);
  await s.enforce({ dependents: [s.byLabel("Refuse")] });
  const rule = await s.stored();
  await cluster.remove(rule);
  await s.is("Withdrawing");
  const lag = s.proxy.pauseWatches({ resource: "apps" });
  await cluster.remove(thing);
  await s.poll(async () => (await s.stored()).status.heldTargets).toBe(0);
  lag.resume();
  await cluster.gone(rule);
});

test.concurrent("Cascade deletes nothing for an object outside the rule that carries its finalizer", async (context) => {
  const s = await scene(context);
  const [thing, stranger] = [await s.thing(), await s.app("a", { finalizers: [s.finalizer] })];
  await cluster.remove(stranger);
  await s.enforce({ target: { ...s.App, names: ["other"] }, dependents: [s.byLabel("Cascade")] });
  await cluster.gone(stranger);
  expect(await s.live(thing)).toBe(true);
});
