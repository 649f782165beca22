// The monitor on a large cluster: how soon a hang shows and clears, its peak memory, and what it asks for while idle.
// BENCH_OBJECTS sets the size (default: 100,000).
import { setTimeout as sleep } from "node:timers/promises";
import { waitFor } from "../src/testing/index.ts";
import { samplesIn } from "../test/monitor/samples.ts";
import { CONTAINERS, kit, object, ownerReference, RBAC } from "../test/support/cases-kit.ts";
import { cliPath } from "../test/support/cli.ts";
import type { Cluster } from "../test/support/cluster.ts";
import { freePorts } from "../src/testing/startup.ts";
import { inParallel, range, round, start, withCluster } from "./support.ts";

const OBJECTS = Number(process.env.BENCH_OBJECTS ?? 100_000);
/** Every watch but that of Events times out at least three times in this span. */
const IDLE_SECONDS = 100;
const ROUNDS = 5;
const PER_NAMESPACE = 1000;
const PER_APP = 50;
const finalizers = ["example.com/hold"];

function workload(name: string) {
  const labels = { name };
  return {
    spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: { containers: CONTAINERS } } },
  };
}

/**
 * Of each ten objects: two Pods, three ConfigMaps, two Secrets, and three custom resources with a finalizer. For each
 * fifty there is also a StatefulSet, which owns their Pods.
 */
async function populate(cluster: Cluster): Promise<void> {
  const Queue = await cluster.defineCrd({ kind: "Queue" });
  for (const index of range(Math.ceil(OBJECTS / PER_NAMESPACE))) {
    await cluster.apply(object("v1", "Namespace", { name: `team-${index}` }));
    await cluster.apply(object("v1", "ServiceAccount", { namespace: `team-${index}`, name: "default" }));
  }
  const owners: object[] = [];
  await inParallel(range(Math.ceil(OBJECTS / PER_APP)), async (app) => {
    const metadata = { namespace: `team-${Math.floor((app * PER_APP) / PER_NAMESPACE)}`, name: `app-${app}` };
    const owner = await cluster.client.create(object("apps/v1", "StatefulSet", metadata, workload(metadata.name)));
    owners[app] = ownerReference(owner, { controller: true });
  });
  const text = "x".repeat(500);
  await inParallel(range(OBJECTS), (index) => {
    const app = `app-${Math.floor(index / PER_APP)}`;
    const metadata = {
      namespace: `team-${Math.floor(index / PER_NAMESPACE)}`,
      name: `${app}-object-${index}`,
      labels: { "app.kubernetes.io/name": app, "app.kubernetes.io/managed-by": "bench" },
    };
    const env = [{ name: "PASSWORD", valueFrom: { secretKeyRef: { name: app, key: "password" } } }];
    const spec = {
      nodeName: `node-${index % 97}`,
      containers: [
        { name: "main", image: `example.com/${app}:1`, env },
        { ...CONTAINERS[0], name: "proxy" },
      ],
      volumes: [{ name: "settings", configMap: { name: app } }],
    };
    const place = index % 10;
    const made =
      place < 2
        ? object("v1", "Pod", { ...metadata, ownerReferences: [owners[Math.floor(index / PER_APP)]] }, { spec })
        : place < 5
          ? object("v1", "ConfigMap", metadata, { data: { text } })
          : place < 7
            ? object("v1", "Secret", metadata, { stringData: { text } })
            : object(
                Queue.apiVersion,
                "Queue",
                { ...metadata, finalizers },
                { spec: { text, secretRef: { name: app } } },
              );
    return cluster.client.create(made, { metadataOnly: true });
  });
}

/** Leaves the user `limited` with the monitor's own role, in place of cluster-admin. */
async function restrict(cluster: Cluster): Promise<void> {
  await cluster.apply(object("v1", "Namespace", { name: "lastrites-system" }));
  await cluster.apply((await cluster.runCli(["rbac", "--monitor"])).stdout);
  await cluster.kubectl(["delete", "clusterrolebinding", "limited"]);
  await cluster.kubectl([
    "create",
    "clusterrolebinding",
    "limited",
    "--clusterrole=lastrites-monitor",
    "--user=limited",
  ]);
}

async function measure(cluster: Cluster): Promise<void> {
  const { patch } = kit(cluster);
  const { api: port } = await freePorts();
  const scrape = async () => samplesIn(await (await fetch(`http://127.0.0.1:${port}/metrics`)).text());
  const secondsUntil = async (condition: () => Promise<unknown>, from = Date.now()) => {
    await waitFor(async () => (await condition()) || (await sleep(250)), { timeout: 600_000 });
    return round((Date.now() - from) / 1000, 1);
  };
  const seesAll = async () => {
    const values = new Map((await scrape()).map(({ metric, value }) => [metric, value]));
    return values.get("lastrites_monitor_ready") === 1 && values.get("lastrites_unread_resources") === 0;
  };
  const codeOf = async (name: string) =>
    (await scrape()).find(({ metric, labels }) => metric === "lastrites_stuck_seconds" && labels.name === name)?.labels
      .code;
  const hang = async (name: string, { apiVersion, kind } = { apiVersion: "v1", kind: "ConfigMap" }, by?: string) => {
    const manifest = object(apiVersion, kind, { namespace: "team-0", name, finalizers }, { data: { a: "b" } });
    const made = await cluster.client.create(manifest, { fieldManager: by });
    await cluster.remove(made);
    return made;
  };

  const monitor = start(cluster, [await cliPath(), "monitor", `--metrics-address=127.0.0.1:${port}`], {});
  const ready = await secondsUntil(seesAll);
  console.table([
    { objects: OBJECTS, "ready after s": ready, "CPU s": monitor.cpuSeconds(), "peak MB": monitor.peakMb() },
  ]);

  const delays: Record<string, number[]> = {};
  const record = (what: string, seconds: number) => (delays[what] ??= []).push(seconds);
  const account = { namespace: "team-0", name: "default" };
  const roleRef = { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "cluster-admin" };
  await cluster.apply([
    object(
      RBAC,
      "ClusterRoleBinding",
      { name: "operators" },
      { roleRef, subjects: [{ kind: "ServiceAccount", ...account }] },
    ),
    object("v1", "Node", { name: "lost" }),
  ]);
  for (const turn of range(ROUNDS)) {
    const name = `drain${turn}-operator`;
    const deployment = await cluster.apply(object("apps/v1", "Deployment", { ...account, name }, workload(name)));
    const held = await hang(name, undefined, name);
    record("a new hang shows", await secondsUntil(() => codeOf(name)));
    await patch(deployment, { spec: { replicas: 0 } });
    record(
      "its controller is scaled to zero",
      await secondsUntil(async () => (await codeOf(name)) === "ControllerScaledDown"),
    );
    await patch(held, { metadata: { finalizers: null } });
    record("it clears", await secondsUntil(async () => !(await codeOf(name))));

    const podSpec = { nodeName: "lost", containers: CONTAINERS, terminationGracePeriodSeconds: 8 };
    const pod = await cluster.apply(object("v1", "Pod", { ...account, name: `pod-${turn}` }, { spec: podSpec }));
    await cluster.remove(pod);
    const graceEnds = Date.parse((await cluster.get(pod)).metadata.deletionTimestamp);
    record("a grace period ends", await secondsUntil(() => codeOf(`pod-${turn}`), graceEnds));

    await hang(`gear-${turn}`, await cluster.defineCrd({ kind: "Gear" }));
    record("a hang of a new kind shows", await secondsUntil(() => codeOf(`gear-${turn}`)));
  }
  console.table(
    Object.entries(delays).map(([what, all]) => ({ what, "least s": Math.min(...all), "most s": Math.max(...all) })),
  );

  await secondsUntil(seesAll);
  const [position, cpu] = [monitor.auditPosition(), monitor.cpuSeconds()];
  await cluster.compact();
  await sleep(IDLE_SECONDS * 1000);
  const idle = await monitor.requests(position);
  const count = (...verbs: string[]) => idle.filter(({ verb }) => verbs.includes(verb)).length;
  console.table([
    {
      "idle s": IDLE_SECONDS,
      stuck: (await scrape()).filter(({ metric }) => metric === "lastrites_stuck_seconds").length,
      lists: count("list"),
      watches: count("watch"),
      "discovery GETs": count("get"),
      writes: idle.length - count("list", "watch", "get"),
      "CPU %": round((100 * (monitor.cpuSeconds() - cpu)) / IDLE_SECONDS, 1),
      "peak MB": monitor.peakMb(),
    },
  ]);

  await cluster.restartApiServer();
  await hang("after-restart");
  const recovered = await secondsUntil(async () => (await codeOf("after-restart")) && seesAll());
  console.table([{ "s to catch up after an API server restart": recovered, "peak MB": monitor.peakMb() }]);
  await monitor.stop();
}

export async function run(): Promise<void> {
  await withCluster(async (cluster) => {
    await restrict(cluster);
    await populate(cluster);
    await measure(cluster);
  });
}
