// What the operator's benchmarks share: a control plane, a process to measure, and a watch that follows the process's writes.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createReadStream, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import pLimit from "p-limit";
import type { Kind } from "../src/model/object.ts";
import { DELETION_RULE } from "../src/model/rules/spec.ts";
import { Informers } from "../src/runtime/informer.ts";
import { waitFor } from "../src/testing/index.ts";
import { cleanup, cliPath, scratch } from "../test/support/cli.ts";
import { startCluster, type Cluster } from "../test/support/cluster.ts";

const TIMEOUT_MS = 600_000;
const silent = { debug() {}, info() {}, warn() {}, error() {} };

export const round = (value: number, places = 2) => Number(value.toFixed(places));
export const percentile = (values: number[], p: number) =>
  values.toSorted((a, b) => a - b)[Math.ceil(values.length * p) - 1]!;
export const mean = <Field extends string>(all: Record<Field, number>[], field: Field) =>
  all.reduce((sum, one) => sum + one[field], 0) / all.length;
export const range = (n: number) => Array.from({ length: n }, (_, index) => index);
/** Calls `run` for each item, 16 at a time. */
export const inParallel = <T>(items: T[], run: (item: T) => Promise<unknown>) =>
  pLimit(16).map(items, (item) => run(item).then(() => {}));

/** No controller manager runs: its collector would watch every object, and take a share of the CPU from the measured process. */
export async function withCluster(run: (cluster: Cluster) => Promise<void>): Promise<void> {
  // One of the compared libraries watches with no resource version, which fails on etcd 3.4.16 unless this gate is off.
  const apiServerFlags = ["--feature-gates=WatchList=false"];
  const cluster = await startCluster({ controllerManager: false, apiServerFlags });
  try {
    await cluster.runCli(["install", "--crds-only"]);
    await cluster.kubectl(["create", "clusterrolebinding", "limited", "--clusterrole=cluster-admin", "--user=limited"]);
    await run(cluster);
  } finally {
    await cluster.stop();
    await cleanup();
  }
}

/** Fresh kinds in a fresh namespace, and a shard label, so that one run does not see another's objects. */
export async function setUp(cluster: Cluster) {
  const name = cluster.unique("bench");
  const group = `${name}.example.com`;
  const [App, Thing] = [
    await cluster.defineCrd({ kind: "App", group }),
    await cluster.defineCrd({ kind: "Thing", group }),
  ];
  const namespace = await cluster.namespace();
  const { client } = cluster;
  const finalizer = `lastrites.dev/${name}`;
  const env = {
    GROUP: group,
    NAMESPACE: namespace,
    FINALIZER: "example.com/bench",
    SERVER: cluster.server,
    CA: cluster.ca,
  };
  return {
    name,
    App,
    Thing,
    namespace,
    finalizer,
    create: (kind: Kind, objectName: string, metadata: object = {}) =>
      client.create(
        { ...kind, metadata: { name: objectName, namespace, ...metadata }, spec: { size: 1 } },
        { metadataOnly: true },
      ),
    remove: (kind: Kind, objectName: string) =>
      client.request("DELETE", `/apis/${group}/v1/namespaces/${namespace}/${kind.kind.toLowerCase()}s/${objectName}`),
    rule: (spec: object, ruleName = name) =>
      cluster.apply({
        ...DELETION_RULE,
        metadata: { name: ruleName, labels: { bench: name } },
        spec: { target: App, ...spec },
      }),
    status: (passes: (status: Record<string, unknown>) => unknown, ruleName = name) =>
      waitFor(async () => passes({ ...(await client.get({ ...DELETION_RULE, name: ruleName }))?.status }), {
        timeout: TIMEOUT_MS,
      }),
    operator: async (...flags: string[]) =>
      start(cluster, [await cliPath(), "operator", "--selector", `bench=${name}`, ...flags], {}),
    subject: (file: string) => start(cluster, [join(import.meta.dirname, "subjects", file)], env),
  };
}

export const isReady = (status: Record<string, unknown>) => JSON.stringify(status.conditions ?? "").includes('"True"');

/** Starts a process as the user `limited`. Its CPU and memory are read from /proc, so this needs Linux. */
export function start(cluster: Cluster, words: string[], env: object) {
  const token = cluster.tokens.limited;
  const log = join(cluster.dir, "audit.log");
  const child = spawn(process.execPath, [...(process.env.BENCH_NODE_FLAGS?.split(" ") ?? []), ...words], {
    // The operator's image has no writable folder, and so no code cache.
    env: { ...env, TOKEN: token, KUBECONFIG: cluster.kubeconfigFor({ token }), LASTRITES_CODE_CACHE: "off" },
    stdio: ["pipe", "ignore", "ignore"],
  });
  const exited = scratch().adopt(child);
  child.once("exit", (code) => {
    if (code && !child.killed) throw new Error(`${words[0]} exited with ${code} before its work was done`);
  });
  const memory = (field: string) =>
    Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${child.pid}/status`, "utf8"))![1]) / 1024;
  const started = statSync(log).size;
  return {
    sendLine: (line: string) => child.stdin.write(`${line}\n`),
    cpuSeconds() {
      const fields = readFileSync(`/proc/${child.pid}/stat`, "utf8").split(" ");
      return (Number(fields[13]) + Number(fields[14])) / 100;
    },
    peakMb: () => Math.round(memory("VmHWM")),
    nowMb: () => Math.round(memory("VmRSS")),
    /** The current end of the audit log, to pass to `requests`. */
    auditPosition: () => statSync(log).size,
    /** The process's requests, from the API server's audit log. */
    async requests(since = started) {
      const found = new Map<string, { verb: string; resource?: string }>();
      for await (const line of createInterface({ input: createReadStream(log, { start: since }) })) {
        if (!line.includes('"username":"limited"') || !line.startsWith("{") || !line.endsWith("}")) continue;
        const { auditID, verb, objectRef } = JSON.parse(line);
        found.set(auditID, { verb, resource: objectRef?.resource });
      }
      return [...found.values()];
    },
    async stop() {
      child.kill("SIGTERM");
      await exited;
    },
  };
}

/** Follows a kind by watch, so that a time is taken at the event and not at a poll. */
export async function observe(cluster: Cluster, kind: Kind) {
  const changes = new EventTarget();
  let guarded = 0;
  const onState = () => changes.dispatchEvent(new Event("change"));
  const cache = new Informers(cluster.client, silent).subscribe(
    kind,
    {},
    {
      reads: [],
      onState,
      onChange(before, after) {
        guarded +=
          Number(Boolean(after?.metadata.finalizers?.length)) - Number(Boolean(before?.metadata.finalizers?.length));
        onState();
      },
    },
  );
  async function until(passes: (state: { guarded: number; left: number }) => boolean): Promise<void> {
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    while (!cache.synced || !passes({ guarded, left: cache.objects.size })) await once(changes, "change", { signal });
  }
  await until(() => true);
  return { until, close: () => cache.close() };
}
