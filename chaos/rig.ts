import { readFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { waitFor, type FaultProxy } from "../src/testing/index.ts";
import { spawnProgram } from "../test/support/cli.ts";
import { startCluster, type Cluster } from "../test/support/cluster.ts";
import { undone } from "./check/rest.ts";
import { definitionOf, pluralOf } from "./check/timeline.ts";
import type { History, Revisions, Side } from "./history.ts";
import { Operators } from "./operators.ts";
import { Recorder } from "./recorder.ts";
import { User } from "./user.ts";
import { definitionSpec, HUB_SECRET, KINDS, NAMESPACES, role, TYPES } from "./world.ts";

const OPERATOR = "limited";
const TICK_MS = 100;

export interface Plane {
  side: Side;
  cluster: Cluster;
  recorder: Recorder;
  user: User;
  /** The operators' only way in. */
  proxy: FaultProxy;
}

export type Rig = Awaited<ReturnType<typeof startRig>>;

/** No controller manager runs: users do the collector's part in an orphaning delete, and bind and release volumes. */
async function startPlane(side: Side, stops: (() => Promise<void>)[]): Promise<Plane> {
  const asJson = side === "member" && { apiServerFlags: ["--storage-media-type=application/json"] };
  const cluster = await startCluster({ controllerManager: false, ...asJson });
  const recorder = new Recorder(cluster, side === "member");
  const user = new User(cluster, recorder.log.acts);
  stops.push(
    () => cluster.stop(),
    () => recorder.stop(),
    () => user.close(),
  );
  await recorder.start();
  const resources = KINDS[side].map((kind) => pluralOf({ kind }));
  for (const resource of resources) await user.create(definitionOf(resource), { spec: definitionSpec(resource) });
  const { apiVersion } = await cluster.apply(role(side));
  await cluster.apply([
    ...NAMESPACES.map((name) => ({ apiVersion: "v1", kind: "Namespace", metadata: { name } })),
    {
      apiVersion,
      kind: "ClusterRoleBinding",
      metadata: { name: "chaos" },
      roleRef: { kind: "ClusterRole", name: "chaos" },
      subjects: [{ kind: "User", name: OPERATOR }],
    },
  ]);
  await Promise.all(resources.map((resource) => waitFor(() => cluster.client.list(TYPES[resource]!))));
  const proxy = await cluster.proxy({ token: cluster.tokens.limited, onReply: recorder.onReply });
  return { side, cluster, recorder, user, proxy };
}

/** A member and a hub on loopback, both on record, and two operators of this bundle in the member. */
export async function startRig(program: string) {
  const stops: (() => Promise<void>)[] = [];
  const [member, hub] = await Promise.all([startPlane("member", stops), startPlane("hub", stops)]);
  const { kubeconfig } = member.cluster;
  const installed = await spawnProgram(process.execPath, [program, "install", "--crds-only"], { kubeconfig }).exited;
  if (installed.code !== 0) throw new Error(`Could not install the definitions: ${installed.stderr}`);
  const stringData = { kubeconfig: readFileSync(hub.proxy.kubeconfig, "utf8") };
  await member.cluster.apply({ apiVersion: "v1", kind: "Secret", metadata: HUB_SECRET, stringData });

  const operators = new Operators();
  operators.start(program, [member.proxy.kubeconfig, member.proxy.kubeconfig]);
  const [ticks, rests]: [Revisions[], Revisions[]] = [[], []];
  const tick = async () => ticks.push({ hub: await hub.recorder.revision(), member: await member.recorder.revision() });
  const stopped = new AbortController();
  const ticking = (async () => {
    while (!stopped.signal.aborted) await tick().then(() => setTimeout(TICK_MS));
  })();

  return {
    member,
    hub,
    operators,
    /** Waits until the operators have nothing left to do, or gives false after so long. The checker judges what is left. */
    async rest(patienceMs: number): Promise<boolean> {
      const clusters = { member: member.recorder.timeline, hub: hub.recorder.timeline };
      for (const deadline = performance.now() + patienceMs; ; await setTimeout(TICK_MS)) {
        const now = { hub: await hub.recorder.caughtUp(), member: await member.recorder.caughtUp() };
        const left = undone(clusters, now);
        if (left.length > 0 && performance.now() < deadline) continue;
        rests.push(now);
        return left.length === 0;
      }
    },
    async history(): Promise<History> {
      const [ofMember, ofHub] = [await member.recorder.complete(OPERATOR), await hub.recorder.complete(OPERATOR)];
      await Promise.all([member.recorder.caughtUp(), hub.recorder.caughtUp()]);
      return { member: ofMember, hub: ofHub, ticks, rests, crashes: operators.crashes };
    },
    async stop(): Promise<void> {
      stopped.abort();
      await Promise.allSettled([ticking, operators.stop()]);
      for (const stop of stops.toReversed()) await stop();
    },
  };
}
