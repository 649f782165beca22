import { beforeAll } from "vitest";
import { why } from "../../src/analysis/why/index.ts";
import { plan } from "../../src/analysis/plan/index.ts";
import { takeSnapshot } from "../../src/kube/snapshot/take.ts";
import { POLICY } from "../../src/model/admission.ts";
import { conditionOf } from "../../src/model/conditions.ts";
import { Graph } from "../../src/model/graph.ts";
import { namespaceRef } from "../../src/model/kinds.ts";
import { refOf } from "../../src/model/object.ts";
import { protectionPolicyName } from "../../src/model/protection/refuse-policy.ts";
import { PROTECTION } from "../../src/model/protection/spec.ts";
import { parseSelector } from "../../src/model/selector.ts";
import { customResourceDefinitions } from "../../src/operator/crds.ts";
import { createOperator } from "../../src/operator/operator.ts";
import { useCluster, waitFor } from "../support/index.ts";

export const [MAP, SECRET] = ["ConfigMap", "Secret"].map((kind) => ({ apiVersion: "v1", kind }));
export const referenceTo = ({ apiVersion, kind, metadata: { name, uid } }, more = {}) => ({
  apiVersion,
  kind,
  name,
  uid,
  ...more,
});
export const ownedBy = (...owners) => ({ ownerReferences: owners.map((owner) => referenceTo(owner)) });

/** A control plane on which each test has a namespace, a Protection and an operator of its own, so that all can run at once. */
export function useProtections() {
  const cluster = useCluster();
  beforeAll(async () => {
    await cluster.apply(customResourceDefinitions());
    await waitFor(() => cluster.client.list(PROTECTION));
    // The collector must know Protections, to remove a policy while no operator runs.
    await cluster.restartControllerManager();
  });

  async function scene({ onTestFinished, expect }) {
    const name = cluster.unique("keep");
    const [namespace, proxy] = await Promise.all([cluster.namespace(), cluster.proxy()]);
    const stored = () => cluster.get({ ...PROTECTION, name });
    const self = {
      name,
      namespace,
      proxy,
      stored,
      home: await cluster.get(namespaceRef(namespace)),
      /** The labels of a target. */
      kept: { labels: { keep: name } },
      policy: { ...POLICY, name: protectionPolicyName(name) },
      make: (kind, objectName, metadata = {}, body = {}) =>
        cluster.apply({ ...kind, metadata: { name: objectName, namespace, ...metadata }, ...body }),
      annotate: (object, annotations) => cluster.client.patch(refOf(object), { merge: { metadata: { annotations } } }),
      release: (object) => self.annotate(object, { "lastrites.dev/release": `other, ${name}` }),
      /** Starts an operator, and gives a function that stops it. */
      async start(kubeconfig = proxy.kubeconfig, log: string[] = [], selector = `scene=${name}`) {
        const note = (_, message) => void log.push(message);
        const { manager } = createOperator({
          client: await cluster.connect(kubeconfig),
          selector: parseSelector(selector),
          logger: { debug() {}, info() {}, warn: note, error: note },
        });
        const stopping = new AbortController();
        const running = manager.run(stopping.signal);
        const stop = () => (stopping.abort(), running);
        onTestFinished(stop);
        return stop;
      },
      protect: (target = {}, spec = {}) =>
        cluster.apply({
          ...PROTECTION,
          metadata: { name, labels: { scene: name } },
          spec: { target: { ...SECRET, selector: { matchLabels: self.kept.labels }, ...target }, ...spec },
        }),
      /** Waits until the status of the Protection's latest version has these counts and this reason. */
      async is(expected = {}) {
        const current = async () => {
          const { metadata, status } = await stored();
          return (
            status?.observedGeneration === metadata.generation && { ...status, ...conditionOf({ status }, "Ready") }
          );
        };
        await expect.poll(current).toMatchObject({ reason: "Enforcing", ...expected });
      },
      async enforce(target = {}, spec = {}) {
        const [stop] = await Promise.all([self.start(), self.protect(target, spec)]);
        await self.is();
        return stop;
      },
      /** What the server answers to a dry run of the delete. */
      async answer(object, propagation = "Background") {
        const outcome = cluster.client.delete(refOf(object), { propagation, dryRun: true });
        return outcome.catch((error) => error.message.replace(/^.*denied request: /s, "refused: "));
      },
      /** `accepted` or `refused` for each object, which must be what `plan` says for certain. */
      async verdicts(objects, propagation = "Background") {
        const graph = new Graph(await takeSnapshot(cluster.client, { focus: objects.map(refOf) }));
        const answers = await Promise.all(
          objects.map(async (one) => (await self.answer(one, propagation)).split(":")[0]),
        );
        const planned = objects.map((one) => {
          const { refused } = plan(graph, [refOf(one)], { cascade: propagation });
          const entry = refused.find(({ object }) => object.uid === one.metadata.uid);
          return entry ? entry.confidence.replace("certain", "refused") : "accepted";
        });
        expect(planned).toEqual(answers);
        return answers.join(" ");
      },
      async causes(object) {
        const graph = new Graph(await takeSnapshot(cluster.client, { focus: [refOf(object)], preview: false }));
        return why(graph, [refOf(object)]).targets[0].causes;
      },
    };
    return self;
  }

  return { cluster, scene };
}
