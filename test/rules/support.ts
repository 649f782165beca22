import { beforeAll, expect } from "vitest";
import { DELETION_RULE } from "../../src/model/rules/spec.ts";
import { useCluster, waitFor } from "../support/index.ts";

export const WRITES = ["POST", "PUT", "PATCH", "DELETE"];
export const ready = (rule) => rule?.status?.conditions?.find(({ type }) => type === "Ready");

/** A control plane on which each test has kinds, a proxy and an operator of its own, so that all can run at once. */
export function useRules() {
  const cluster = useCluster();
  beforeAll(async () => {
    expect(await cluster.runCli(["install", "--crds-only"])).toMatchObject({ code: 0 });
  });

  async function scene({ onTestFinished, expect: { poll } }, { token, scope = "Namespaced" } = {}) {
    const name = cluster.unique("rule");
    const [App, Thing, namespace, proxy] = await Promise.all([
      cluster.defineCrd({ kind: "App", group: `${name}.example.com` }),
      cluster.defineCrd({ kind: "Thing", group: `${name}.example.com`, scope }),
      cluster.namespace(),
      cluster.proxy({ token }),
    ]);
    const make = (kind, objectName, { spec = {}, ...metadata } = {}) =>
      cluster.apply({
        ...kind,
        metadata: { name: objectName, namespace, ...metadata },
        ...(kind.apiVersion !== "v1" && { spec }),
      });
    const stored = (ruleName = name) => cluster.client.get({ ...DELETION_RULE, name: ruleName });
    const self = {
      poll,
      name,
      App,
      Thing,
      namespace,
      proxy,
      make,
      stored,
      finalizer: `lastrites.dev/${name}`,
      mark: `in-use.lastrites.dev/${name}`,
      byLabel: (onDelete = "Wait") => ({ ...Thing, match: { labels: { app: "$(name)" } }, onDelete }),
      app: (objectName = "a", more = {}) => make(App, objectName, more),
      thing: (objectName = "t", more = {}) => make(Thing, objectName, { labels: { app: "a" }, ...more }),
      patch: (object, merge) => cluster.client.patch({ ...object, ...object.metadata }, { merge }),
      finalizers: async (object) => (await cluster.get(object))?.metadata.finalizers ?? [],
      guarded: (object, finalizer = self.finalizer) =>
        waitFor(async () => (await self.finalizers(object)).includes(finalizer), {
          message: `${finalizer} on ${object.metadata.name}`,
        }),
      async start(...flags) {
        const operator = await cluster.spawnCli(
          ["operator", "--no-leader-election", "--selector", `scene=${name}`, ...flags],
          { kubeconfig: proxy.kubeconfig },
        );
        onTestFinished(() => operator.kill("SIGKILL"));
        return operator;
      },
      rule: (spec, ruleName = name) =>
        cluster.apply({
          ...DELETION_RULE,
          metadata: { name: ruleName, labels: { scene: name } },
          spec: { target: App, ...spec },
        }),
      /** Waits until the Ready condition has this reason, for the rule's latest version. */
      async is(reason = "Enforcing", ruleName = name) {
        const current = async () => {
          const rule = await stored(ruleName);
          return rule.status?.observedGeneration === rule.metadata.generation ? ready(rule) : undefined;
        };
        await poll(current).toMatchObject({ reason });
        return current();
      },
      async enforce(spec) {
        const [operator] = await Promise.all([self.start(), self.rule(spec)]);
        await self.is(spec.suspend ? "Suspended" : "Enforcing");
        return operator;
      },
      /** Waits until the rule's status says that it holds the object, and checks that the object is still there. */
      async held(object, message: string | RegExp = "") {
        const entry = async () =>
          (await stored()).status?.held?.find((held) => held.object.uid === object.metadata.uid);
        await poll(async () => (await entry())?.message ?? "not held: ", { message: "held" }).toMatch(
          message || /^(waits|is held)/,
        );
        expect(await cluster.get(object)).toBeDefined();
        return entry();
      },
      async live(object) {
        const now = await cluster.get(object);
        return now !== undefined && !now.metadata.deletionTimestamp;
      },
      /** The JSON report of `why` or `plan` about one object. */
      async inspect(command, { apiVersion, kind, metadata }) {
        const place = metadata.namespace ? ["-n", metadata.namespace] : [];
        const object = `${kind}.${apiVersion.split("/")[0]}/${metadata.name}`;
        const { stdout, stderr } = await cluster.runCli([command, object, ...place, "-o", "json"]);
        expect(stdout, stderr).not.toBe("");
        return JSON.parse(stdout);
      },
      why: async (object) => (await self.inspect("why", object)).targets[0].causes,
      /** Waits until the clock, which the API server shares, has begun a new second so many times. */
      async nextSecond(times = 1) {
        const wanted = (Math.floor(Date.now() / 1000) + times) * 1000;
        await waitFor(() => Date.now() >= wanted);
      },
      events: (object) =>
        cluster.client.list(
          { apiVersion: "v1", kind: "Event" },
          { fieldSelector: `involvedObject.uid=${object.metadata.uid}` },
        ),
    };
    return self;
  }

  return { cluster, scene };
}
