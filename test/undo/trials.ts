// Seeded trials: build a random cluster, delete a random root with kubectl, undo that, and compare.
// The seed also picks the policy, and whether `undo` is killed on the way.
import { isDeepStrictEqual } from "node:util";
import { Random } from "../../chaos/random.ts";
import type { Cluster } from "../support/cluster.ts";
import { waitFor } from "../support/wait-for.ts";
import { boundClaim, comparable, core, HOLD, namesake, NAMESPACE, ownedBy, userOf } from "./support.ts";

const POLICIES = ["background", "foreground", "orphan"];
const RBAC = "rbac.authorization.k8s.io/v1";
const RULES = [{ apiGroups: [""], resources: ["pods"], verbs: ["get"] }];

export interface Trial {
  seed: number;
  summary: string;
  /** How many objects the delete removed or changed. */
  changed: number;
  kills: number;
  problems: string[];
}

export async function defineKinds(cluster: Cluster) {
  const Queue = await cluster.defineCrd({ kind: "Queue" });
  await cluster.restartControllerManager();
  return Queue;
}

async function build(cluster: Cluster, Queue, random: Random) {
  const namespace = await cluster.namespace("trial");
  const objects: any[] = [await cluster.get({ ...NAMESPACE, name: namespace })];
  const bodies = [
    () => core("ConfigMap", "", { data: { n: String(random.below(1000)) } }),
    () => core("Secret", "", { stringData: { n: String(random.below(1000)) } }),
    () => core("Service", "", { spec: { ports: [{ port: 1 + random.below(1000) }] } }),
    () => ({ apiVersion: RBAC, kind: "Role", rules: RULES }),
    () => ({ apiVersion: RBAC, kind: "ClusterRole", rules: RULES }),
    () => ({ ...Queue, spec: { size: random.below(1000) } }),
  ];
  const mayHang = random.percent(40);
  const volumes = [];
  for (let index = 0, size = 5 + random.below(8); index < size; index++) {
    const body = random.percent(8) ? undefined : random.pick(bodies)();
    const isClusterWide = body?.kind === "ClusterRole";
    const candidates = objects.filter(
      ({ kind, metadata }) => !(isClusterWide && metadata.namespace) && (kind !== "Namespace" || isClusterWide),
    );
    const owners = new Set(
      candidates.length > 0 ? Array.from({ length: random.pick([0, 1, 1, 1, 2]) }, () => random.pick(candidates)) : [],
    );
    const ownerReferences = [...owners].flatMap(
      (owner) => ownedBy(owner, { blockOwnerDeletion: random.percent(60) }).ownerReferences,
    );
    const metadata = {
      ownerReferences,
      labels: { n: String(index) },
      finalizers: mayHang && random.percent(30) ? [HOLD] : undefined,
    };
    if (body) {
      const name = isClusterWide ? `${namespace}-${index}` : `object-${index}`;
      const object = await cluster.apply(
        { ...body, metadata: { name, ...metadata } },
        isClusterWide ? undefined : namespace,
      );
      if (object.kind === "Queue")
        await cluster.client.patch(object, { merge: { status: { id: index } } }, { subresource: "status" });
      objects.push(object);
    } else {
      const { claim, volume } = await boundClaim(cluster, namespace, `object-${index}`, metadata);
      objects.push(claim);
      volumes.push(volume);
    }
  }
  const owning = objects.filter(({ metadata }) =>
    objects.some((one) => one.metadata.ownerReferences?.some(({ uid }) => uid === metadata.uid)),
  );
  const root = random.percent(20) ? objects[0] : random.pick(owning.length > 0 ? owning : objects);
  // This dependent is deleted before the root, and so has to stay deleted.
  const earlier = await cluster.apply(core("ConfigMap", "deleted-earlier", {}, ownedBy(root)), namespace);
  await cluster.remove(earlier);
  const read = async () =>
    comparable(
      (await Promise.all([...objects, ...volumes, earlier].map((one) => namesake(cluster, one)))).filter(Boolean),
    );
  return { namespace, root, read, size: objects.length };
}

const differing = (a: object, b: object) =>
  Object.keys({ ...a, ...b }).filter((key) => !isDeepStrictEqual(a[key], b[key]));

async function deleteRoot(cluster: Cluster, Queue, seed: number) {
  const random = new Random(`undo ${seed}`);
  const { namespace, root, read, size } = await build(cluster, Queue, random);
  const before = await read();
  const policy = POLICIES[seed % POLICIES.length]!;
  const target = [`${root.kind}/${root.metadata.name}`, "-n", namespace];
  await cluster.kubectl(["delete", ...target, `--cascade=${policy}`, "--wait=false"]);
  // A namespace is left until its first sweep is over. Any other deletion may still be spreading when `undo` starts.
  const isSwept = (now) => !now || now.status.conditions;
  if (root.kind === "Namespace") await waitFor(async () => isSwept(await cluster.get(root)));
  return { seed, random, read, before, size, target, summary: `${target.join(" ")} --cascade=${policy}` };
}

async function undo(
  cluster: Cluster,
  { seed, random, read, before, size, target, summary }: Awaited<ReturnType<typeof deleteRoot>>,
): Promise<Trial> {
  const changed = differing(before, await read()).length;
  const user = userOf(cluster);
  const words = ["undo", ...target, "--yes"];
  let kills = 0;
  for (let attempts = seed % 2 === 0 ? 1 + random.below(2) : 0; attempts > 0; attempts--) {
    const proxy = await cluster.proxy();
    const running = await cluster.spawnCli(words, { ...user.cli, kubeconfig: proxy.kubeconfig });
    const isWrite = ({ method, resource }) => method !== "GET" && resource !== "selfsubjectaccessreviews";
    proxy.after(isWrite, () => running.kill("SIGKILL"), { skip: random.below(Math.min(size, 2 * changed)), times: 1 });
    if ((await running.exited).code === null) kills++;
  }
  const { code, stdout, stderr } = await cluster.runCli(words, user.cli);
  const after = await read();
  const problems = differing(before, after).map(
    (key) => `${key}:\n  was ${JSON.stringify(before[key])}\n  is  ${JSON.stringify(after[key])}`,
  );
  if (code !== 0 || problems.length > 0) problems.push(`undo exited with ${code}:\n${stdout}${stderr}`);
  return { seed, summary, changed, kills, problems };
}

/** With `compact`, etcd forgets its history between the deletes and the undos. */
export async function runTrials(cluster: Cluster, Queue, seeds: number[], compact: boolean): Promise<Trial[]> {
  const deleted = await Promise.all(seeds.map((seed) => deleteRoot(cluster, Queue, seed)));
  if (compact) await cluster.compact();
  return Promise.all(deleted.map((trial) => undo(cluster, trial)));
}

export const account = ({ seed, summary, problems }: Trial) =>
  `seed ${seed}, delete ${summary}\n${problems.join("\n")}`;
