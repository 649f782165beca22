// Times how long a Protection with `onDelete: Refuse` takes to follow the cluster, with an almost empty list and with a full one.
import { setTimeout } from "node:timers/promises";
import { conditionOf } from "../src/model/conditions.ts";
import { refOf, type KubeObject } from "../src/model/object.ts";
import { MAX_LISTED } from "../src/model/protection/refuse-policy.ts";
import { PROTECTION } from "../src/model/protection/spec.ts";
import { waitFor } from "../src/testing/index.ts";
import type { Cluster } from "../test/support/cluster.ts";
import { inParallel, percentile, range, round, withCluster } from "./support.ts";

const ROUNDS = 20;
const [MAP, SECRET] = ["ConfigMap", "Secret"].map((kind) => ({ apiVersion: "v1", kind }));

async function measure(cluster: Cluster, others: number) {
  const { client } = cluster;
  const name = cluster.unique("bench");
  const namespace = await cluster.namespace();
  const labels = { keep: name };
  async function ownedTarget() {
    const owner = await client.create({ ...MAP!, metadata: { namespace, generateName: "owner-" } });
    const ownerReferences = [{ ...MAP!, name: owner.metadata.name, uid: owner.metadata.uid }];
    return {
      owner,
      target: await client.create({
        ...SECRET!,
        metadata: { namespace, generateName: "data-", labels, ownerReferences },
      }),
    };
  }
  const isRefused = (object: KubeObject) =>
    client.delete(object, { propagation: "Background", dryRun: true }).then(
      () => false,
      (error: Error) => error.message.includes(`Protection ${name}`) || Promise.reject(error),
    );
  async function msUntil(object: KubeObject, refused: boolean) {
    const began = performance.now();
    while ((await isRefused(object)) !== refused) await setTimeout(10);
    return performance.now() - began;
  }
  const reaches = (reason: string) =>
    waitFor(async () => conditionOf((await client.get({ ...PROTECTION, name }))!, "Ready")?.reason === reason);

  const { owner: first } = await ownedTarget();
  await inParallel(range(others), ownedTarget);
  const protection = await client.create({
    ...PROTECTION,
    metadata: { name },
    spec: { target: { ...SECRET, selector: { matchLabels: labels } } },
  });
  await reaches("Enforcing");

  const [covered, lifted, answered]: [number[], number[], number[]] = [[], [], []];
  for (const _ of range(ROUNDS)) {
    // The API server loads policies once a second, so each change comes at a random moment of that second.
    await setTimeout(Math.random() * 1000);
    const { owner, target } = await ownedTarget();
    covered.push(await msUntil(owner, true));
    answered.push(await msUntil(first, true));
    await setTimeout(Math.random() * 1000);
    await client.patch(refOf(target), { merge: { metadata: { annotations: { "lastrites.dev/release": name } } } });
    lifted.push(await msUntil(owner, false));
  }
  if (others > 0) {
    await inParallel(range(20), ownedTarget);
    await reaches("TooManyObjects");
    if (!(await isRefused(first))) throw new Error("the policy dropped an object at its limit");
  }
  await cluster.remove(protection);
  const figures = (values: number[]) => `${round(percentile(values, 0.5), 0)} / ${round(Math.max(...values), 0)}`;
  return {
    listed: others + 2,
    "new owner refused, ms (median / max)": figures(covered),
    "released owner accepted, ms": figures(lifted),
    "one refusal, ms": figures(answered),
  };
}

export const run = () =>
  withCluster(async (cluster) => {
    await cluster.spawnCli(["operator", "--no-leader-election"]);
    console.table([await measure(cluster, 0), await measure(cluster, MAX_LISTED - 10)]);
  });
