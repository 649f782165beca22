import { setTimeout } from "node:timers/promises";
import { hasCode } from "../src/model/errors.ts";
import { waitFor, type Fault, type ProxiedRequest } from "../src/testing/index.ts";
import { PROTECTIONS, VAULTS } from "./check/refuse.ts";
import { VOLUME_CLAIMS, VOLUMES } from "./check/retain.ts";
import { definitionOf, GROUP } from "./check/timeline.ts";
import type { Random } from "./random.ts";
import type { Plane, Rig } from "./rig.ts";
import { SCENES, serveV1 } from "./scenes.ts";
import type { Workload } from "./workload.ts";
import { definitionSpec, role, VERBS } from "./world.ts";

export interface FaultContext {
  rig: Rig;
  random: Random;
  workload: Workload;
}

export interface FaultKind {
  name: string;
  weight: number;
  /** Two faults that need the same thing do not overlap. Default: its name. */
  needs?: string;
  /** Its first strike comes before those of other faults, whose after-effects would make it slow. */
  early?: boolean;
  /** Causes the fault and ends it. False if nothing ran into it, and then it is not counted. */
  strike(context: FaultContext): Promise<boolean>;
}

const PATIENCE = { timeout: 120_000 };
const RULE_RESOURCES = ["apps", "tasks", "parts", "grants", "claims", "sites"];
const isWrite = ({ method, group, resource }: ProxiedRequest) =>
  method !== "GET" && (group === GROUP || resource === VOLUMES);
const planeOf = ({ rig, random }: Omit<FaultContext, "workload">) => (random.percent(75) ? rig.member : rig.hub);
const awhile = (random: Random) => setTimeout(200 + random.below(1000));
const within = <T>(timeout: number, condition: () => T) => waitFor(condition, { timeout }).catch(() => undefined);
const leaderOf = ({ operators }: Rig) => within(4000 * operators.leaseSeconds, () => operators.leader);

/** Leaves a proxy's fault in place until it has struck, and a little longer. */
async function endure(fault: Fault, random: Random): Promise<boolean> {
  const lasting = 200 + random.below(1000);
  if (await within(3000, () => fault.hits)) await setTimeout(lasting);
  fault.remove();
  return fault.hits > 0;
}

function refuse(status: number) {
  return (context: FaultContext) => {
    const { random } = context;
    const match = random.pick([isWrite, { verb: "list" }, { verb: ["get", "watch"] }, {}]);
    return endure(planeOf(context).proxy.fail(match, { status, retryAfter: status === 429 ? 1 : undefined }), random);
  };
}

function sever(how: "cut" | "blackhole") {
  return async (context: FaultContext) => {
    const { proxy } = planeOf(context);
    if (!(await leaderOf(context.rig))) return false;
    proxy[how]();
    await context.rig.operators.disturb(() => awhile(context.random));
    proxy.heal();
    return true;
  };
}

async function restart({ operators }: Rig, { cluster }: Plane, whileDown?: () => unknown): Promise<boolean> {
  await operators.disturb(() => cluster.restartApiServer(whileDown));
  return true;
}

export const FAULTS: FaultKind[] = [
  ...Object.entries(SCENES).map(([name, play]) => ({
    name,
    weight: 1,
    early: true,
    // Other faults can keep the operators from setting a scene up in time. The next rest shows if they are stuck.
    strike: ({ rig, workload }: FaultContext) =>
      play(rig, workload.uniqueName()).then(
        () => true,
        (error: unknown) => (hasCode(error, "WaitTimedOut") ? false : Promise.reject(error)),
      ),
  })),
  {
    name: "CRD version retired",
    weight: 2,
    needs: "definitions",
    async strike({ rig, random }) {
      // The version stays retired through the next rests, until this fault picks the kind to be served again.
      const [retired, restored] = [random.pick(RULE_RESOURCES), random.pick(RULE_RESOURCES)];
      await serveV1(rig, restored, true);
      await serveV1(rig, retired, false);
      return true;
    },
  },
  {
    name: "SIGKILL",
    weight: 5,
    needs: "leader",
    async strike({ rig, random }) {
      const leader = await leaderOf(rig);
      if (!leader) return false;
      // Where it hurts most: a write has been stored, and the operator has not heard so.
      const fault = planeOf({ rig, random }).proxy.after(isWrite, () => rig.operators.kill(leader), { times: 1 });
      await within(1000, () => fault.hits);
      fault.remove();
      await rig.operators.kill(leader);
      return true;
    },
  },
  {
    name: "leader paused past its lease",
    weight: 2,
    needs: "leader",
    async strike({ rig }) {
      const leader = await leaderOf(rig);
      if (!leader) return false;
      void leader.kill("SIGSTOP");
      const isReplaced = () => ![leader, undefined].includes(rig.operators.leader);
      const replaced = await rig.operators.disturb(() => within(60_000, isReplaced));
      void leader.kill("SIGCONT");
      return replaced === true;
    },
  },
  {
    name: "API server restart",
    weight: 2,
    needs: "server",
    strike: (context) => restart(context.rig, planeOf(context)),
  },
  {
    name: "compaction",
    weight: 2,
    needs: "server",
    async strike(context) {
      const plane = planeOf(context);
      // Watches fall behind, and the history that they need goes, from etcd and from the API server's cache.
      const lag = plane.proxy.pauseWatches();
      await awhile(context.random);
      await restart(context.rig, plane, async () => {
        await plane.recorder.caughtUp();
        await plane.cluster.compact();
      });
      lag.resume();
      return true;
    },
  },
  { name: "cut connections", weight: 10, needs: "network", strike: sever("cut") },
  { name: "half-open connections", weight: 3, needs: "network", strike: sever("blackhole") },
  { name: "429", weight: 12, strike: refuse(429) },
  { name: "500", weight: 12, strike: refuse(500) },
  {
    name: "lost reply",
    weight: 14,
    strike(context) {
      const match = context.random.pick([isWrite, { method: ["POST", "PATCH", "DELETE"] }]);
      return endure(planeOf(context).proxy.loseReply(match, { times: 1 + context.random.below(8) }), context.random);
    },
  },
  {
    name: "lagging watch",
    weight: 14,
    strike(context) {
      const { side, proxy } = planeOf(context);
      const resources = side === "hub" ? ["sources"] : [...RULE_RESOURCES, "sources", VAULTS, VOLUMES, VOLUME_CLAIMS];
      return endure(
        proxy.pauseWatches({ resource: [context.random.pick(resources), "deletionrules", PROTECTIONS] }),
        context.random,
      );
    },
  },
  {
    name: "rights revoked",
    weight: 8,
    async strike(context) {
      const { random } = context;
      const { side, cluster, proxy } = planeOf(context);
      const resource =
        side === "hub" ? "sources" : random.pick(["apps", "tasks", "parts", "grants", "claims", "sources", VAULTS]);
      const verbs = random.pick([VERBS, VERBS, ["get", "list", "watch"], ["create", "patch", "delete"]]);
      await waitFor(() => cluster.apply(role(side, { resource, verbs })), PATIENCE);
      const struck = await endure(
        proxy.after(
          ({ status }) => status === 403,
          () => {},
        ),
        random,
      );
      await waitFor(() => cluster.apply(role(side)), PATIENCE);
      return struck;
    },
  },
  {
    name: "CRD deleted and recreated",
    weight: 2,
    needs: "definitions",
    async strike({ rig, random }) {
      const { user, recorder } = rig.member;
      const resource = random.pick(["tasks", "parts", "grants", "claims", "sites"]);
      const definition = () => recorder.timeline.definition(resource);
      await waitFor(async () => {
        const found = definition();
        if (found?.terminating === false) await user.delete(found);
        return !found;
      }, PATIENCE);
      await awhile(random);
      const make = () => user.create(definitionOf(resource), { spec: definitionSpec(resource) });
      await waitFor(async () => definition() ?? (await make()), PATIENCE);
      return true;
    },
  },
  {
    name: "rival finalizer writer",
    weight: 14,
    strike(context) {
      const plane = planeOf(context);
      const getInFirst = (request: ProxiedRequest) => context.workload.rival(plane, request);
      const match = { method: ["PATCH", "DELETE"], group: GROUP };
      return endure(plane.proxy.before(match, getInFirst, { times: 30 }), context.random);
    },
  },
];
