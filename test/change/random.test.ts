// Laws 7 and 10 under random timing. LASTRITES_SEEDS=50 runs fifty seeds of each test; a failure names its seed.
import fc from "fast-check";
import { describe, test, vi } from "vitest";
import { argumentsOf, CONTAINERS, kit, object, ownerReference, RBAC } from "../support/cases-kit.ts";
import { CASES } from "../support/cases.ts";
import { scratch, useCluster, waitFor } from "../support/index.ts";
import { atTerminal } from "../support/terminal.ts";

vi.setConfig({ maxConcurrency: 4 });

const cluster = useCluster();
const { namespace, storage, patch, setStatus, marked, podIn } = kit(cluster);
const SEEDS = Array.from({ length: Number(process.env.LASTRITES_SEEDS ?? 6) }, (_, index) => index + 1);
const draw = (seed, shape) => fc.sample(fc.noBias(fc.record(shape)), { seed, numRuns: 1 })[0];
const isLive = async (one) =>
  (await cluster.get(one))?.metadata.deletionTimestamp === undefined && !!(await cluster.get(one));

function deploymentOf(namespace, podSpec, replicas = 1) {
  const labels = { app: "web" };
  const spec = { replicas, selector: { matchLabels: labels }, template: { metadata: { labels }, spec: podSpec } };
  return cluster.apply(object("apps/v1", "Deployment", { name: "web", namespace }, { spec }));
}

async function broken(name) {
  const made = await CASES[name](cluster);
  await made.trigger();
  return made;
}

/**
 * Each gives what to fix, how many writes the repair takes, what a kubelet or an operator would do meanwhile, and a
 * check of the end state.
 */
const REPAIRS = {
  async rebind(expect) {
    const place = await namespace("restored");
    const { name } = place.metadata;
    const { node, volume, claim, podSpec } = await storage(place);
    const web = await deploymentOf(name, podSpec, 2);
    await podIn(name);
    await patch(claim, { metadata: { ownerReferences: [ownerReference(web, { uid: crypto.randomUUID() })] } });
    await marked(claim);
    return {
      target: claim,
      writes: 7,
      async meanwhile() {
        await setStatus(node, { conditions: [{ type: "Ready", status: "True", lastHeartbeatTime: new Date() }] });
        for (const pod of await cluster.client.list({ apiVersion: "v1", kind: "Pod" }, { namespace: name })) {
          if (!pod.metadata.deletionTimestamp) continue;
          await cluster.client.delete(pod, { propagation: "Background", gracePeriodSeconds: 0 });
        }
      },
      async check() {
        const second = await cluster.get({ apiVersion: "v1", kind: claim.kind, namespace: name, name: "data" });
        const { metadata, spec } = await cluster.get(volume);
        expect(second).toMatchObject({
          metadata: { ownerReferences: [{ uid: web.metadata.uid }] },
          spec: { volumeName: name },
        });
        expect([second.metadata.deletionTimestamp, (await cluster.get(web)).spec.replicas]).toEqual([undefined, 2]);
        expect([undefined, second.metadata.uid]).toContain(spec.claimRef.uid);
        expect(spec.persistentVolumeReclaimPolicy).toBe("Retain");
        expect(Object.keys(metadata.annotations)).not.toContain("lastrites.dev/rebinding");
      },
    };
  },

  async loan(expect) {
    const { instance, account, binding } = await kit(cluster).operated("Hoist");
    const { name, namespace: home } = account.metadata;
    const loan = {
      apiVersion: RBAC,
      kind: "ClusterRoleBinding",
      name: `lastrites-loan:${home}:${name}`,
    };
    for (const one of [binding, instance]) await cluster.remove(one);
    return {
      target: instance,
      writes: 3,
      async meanwhile() {
        if ((await cluster.get(loan)) && (await cluster.get(instance)))
          await patch(instance, { metadata: { finalizers: null } });
      },
      check: async () => expect([await cluster.get(instance), await cluster.get(loan)]).toEqual([undefined, undefined]),
    };
  },

  async forcedNamespace(expect) {
    const { target, parts } = await broken("namespaceForced");
    const place = { apiVersion: "v1", kind: "Namespace", name: parts.namespace.metadata.name };
    const check = async () =>
      expect([await cluster.get(target), await cluster.get(place)]).toEqual([undefined, undefined]);
    return { target, writes: 2, check };
  },

  async finishedPod(expect) {
    const { target, parts } = await broken("claimHeldByFinishedPod");
    async function check() {
      await cluster.gone(target);
      expect((await cluster.get(parts.volume)).spec.persistentVolumeReclaimPolicy).toBe("Retain");
    }
    return { target, writes: 2, check };
  },
};
const ORDER = ["rebind", "loan", "rebind", "forcedNamespace", "rebind", "finishedPod"];

const isWrite = ({ method, path, query, body }) =>
  method !== "GET" && !path.includes("accessreviews") && !query.get("dryRun") && !body.includes("dryRun");

describe.concurrent("fix, killed at a random request, is finished by running it again", () => {
  test.for(SEEDS)("seed %i", async (seed, { expect }) => {
    const { target, writes, meanwhile, check } = await REPAIRS[ORDER[(seed - 1) % ORDER.length]](expect);
    const { write, moment, signal } = draw(seed, {
      write: fc.nat(writes - 1),
      moment: fc.constantFrom("before the write", "before its reply", "at the next request"),
      signal: fc.constantFrom("SIGKILL", "SIGKILL", "SIGTERM"),
    });
    await meanwhile?.();
    let isOver = false;
    const others = waitFor(async () => (await meanwhile?.(), isOver), { timeout: 600_000 });
    // Each run has a journal of its own, as on another machine.
    const start = (kubeconfig) =>
      cluster.spawnCli(["fix", ...argumentsOf(target), "--apply", "--force"], {
        kubeconfig,
        env: { XDG_STATE_HOME: `${scratch().dir}/${cluster.unique("state")}` },
      });
    try {
      const proxy = await cluster.proxy();
      let wasKilled = false;
      // A process that gets SIGTERM waits for its request, so only a SIGKILL is awaited.
      const kill = () => ((wasKilled = true), signal === "SIGKILL" ? first.kill(signal) : void first.kill(signal));
      const atWrite = { skip: write, times: 1 };
      if (moment === "before the write") proxy.before(isWrite, kill, atWrite);
      else if (moment === "before its reply") proxy.after(isWrite, kill, atWrite);
      else proxy.after(isWrite, () => void proxy.before(() => true, kill, { times: 1 }), atWrite);
      const first = await start(proxy.kubeconfig);
      await first.exited;
      expect(wasKilled, first.output).toBe(true);

      // A step that needs --force and comes to light during a run takes one more run.
      let last = await (await start(cluster.kubeconfig)).exited;
      if (last.stdout.includes("--force covers only")) last = await (await start(cluster.kubeconfig)).exited;
      expect(last.code, `${signal} ${moment} ${write}:\n${last.stdout}${last.stderr}`).toBe(0);
      await check();
    } finally {
      isOver = true;
      await others;
    }
  });
});

const envFrom = [{ secretRef: { name: "password" } }];
const configMap = (namespace, name, metadata = {}) =>
  cluster.apply(object("v1", "ConfigMap", { namespace, name, ...metadata }));

/** What can happen while `delete` asks. Each of these makes the plan that was shown untrue. */
const HARMFUL = {
  "a Deployment starts to use the Secret": ({ web }) =>
    patch(web, { spec: { template: { spec: { containers: [{ ...CONTAINERS[0], envFrom }] } } } }),
  "the volume is no longer retained": ({ volume }) =>
    patch(volume, { spec: { persistentVolumeReclaimPolicy: "Delete" } }),
  "a bystander becomes a dependent": ({ bystander, owner }) =>
    patch(bystander, { metadata: { ownerReferences: [ownerReference(owner)] } }),
  "the Secret gets a finalizer": ({ secret }) => patch(secret, { metadata: { finalizers: ["example.com/hold"] } }),
  "the dependent is marked to be kept": ({ dependent }) =>
    patch(dependent, { metadata: { annotations: { "lastrites.dev/keep": "true" } } }),
  "a pod mounts the claim": ({ home, podSpec }) =>
    cluster.apply(object("v1", "Pod", { namespace: home, name: "late" }, { spec: podSpec })),
};
const HARMLESS = {
  "the Secret is edited": ({ secret }) => patch(secret, { stringData: { password: "new" } }),
  "the owner is labelled": ({ owner }) => patch(owner, { metadata: { labels: { seen: "yes" } } }),
  "the Deployment is scaled": ({ web }) => patch(web, { spec: { replicas: 2 } }),
  "an unrelated object appears": ({ home }) => configMap(home, "unrelated"),
};

describe.concurrent("delete stops if, and only if, the cluster changes its plan while it asks", () => {
  test.for([...SEEDS, SEEDS.length + 1])("seed %i", async (seed, { expect }) => {
    const place = await namespace("asking");
    const home = place.metadata.name;
    const { volume, claim, podSpec } = await storage(place);
    await patch(volume, { spec: { persistentVolumeReclaimPolicy: "Retain" } });
    const [secret, owner, bystander, web] = await Promise.all([
      cluster.apply(object("v1", "Secret", { namespace: home, name: "password" })),
      configMap(home, "owner"),
      configMap(home, "bystander"),
      deploymentOf(home, { containers: CONTAINERS }),
    ]);
    const dependent = await configMap(home, "dependent", { ownerReferences: [ownerReference(owner)] });
    const parts = { home, volume, podSpec, secret, owner, bystander, web, dependent };
    // Seven seeds in a row take each harmful change once, and once none.
    const harmful = Object.entries(HARMFUL)[seed % 7];
    const { changes } = draw(seed, { changes: fc.shuffledSubarray(Object.entries(HARMLESS), { minLength: 2 }) });
    if (harmful) changes.splice(seed % changes.length, 0, harmful);

    const names = ["secret/password", "cm/owner", "pvc/data"];
    const asking = await atTerminal(["delete", ...names, "-n", home, "-o", "json"], cluster.kubeconfig);
    for (const [, change] of changes) await change(parts);
    const { code, stdout } = await asking.answer("y");

    const live = await Promise.all([secret, owner, claim, dependent].map(isLive));
    expect(
      { code, outcome: JSON.parse(stdout).outcome, live },
      `${changes.map(([name]) => name).join()}\n${stdout}`,
    ).toEqual(
      harmful
        ? { code: 2, outcome: "changed", live: [true, true, true, true] }
        : { code: 0, outcome: "deleted", live: [false, false, false, false] },
    );
  });
});
