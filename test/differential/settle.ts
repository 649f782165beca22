import { editFinalizers } from "../../src/kube/finalizers.ts";
import { conditionOf, conditionsOf } from "../../src/model/conditions.ts";
import { hasFinalizer, isTerminating, type KubeObject } from "../../src/model/object.ts";
import type { Cluster } from "../support/cluster.ts";
import { waitFor } from "../support/wait-for.ts";
import { HOME, KEEPERS, KINDS, SPECS } from "./stage.ts";
import type { KindName } from "./scenario.ts";

const PATIENCE = 100_000;

/** By uid. */
export type Objects = Map<string, KubeObject>;

async function read(cluster: Cluster): Promise<Objects> {
  const lists = await Promise.all(Object.values(KINDS).map((kind) => cluster.client.list(kind)));
  return new Map(lists.flat().map((object) => [object.metadata.uid, object]));
}

/**
 * Sends something through the collector's queue for each kind, and through the operator's, and waits for it to come
 * out. Each works through its events in order, so by then it has seen all that happened before.
 */
async function flush(cluster: Cluster): Promise<void> {
  const name = cluster.unique("flush");
  const ownerReferences = [{ ...KINDS.Gadget, name: "absent", uid: `${name}-absent` }];
  const make = (kind: KindName, metadata: object) =>
    cluster.client.create({
      ...KINDS[kind],
      metadata: { namespace: kind === "Gadget" ? undefined : HOME, name, ...metadata },
      spec: SPECS[kind],
    });
  await Promise.all([
    ...(["ConfigMap", "Pod", "Job", "Widget", "Gadget"] as const).map(async (kind) =>
      cluster.gone(await make(kind, { ownerReferences })),
    ),
    ...(["Widget", "Gadget"] as const).map(async (kind) => {
      const target = await make(kind, { name: `${name}-ruled`, labels: { "rule.test/wait": "on" } });
      await waitFor(async () => (await cluster.get(target)).metadata.finalizers, { message: "the operator" });
      await cluster.remove(target);
      await cluster.gone(target);
    }),
  ]);
}

/** The namespace controller polls, so what it has yet to do shows only in the namespace and its contents. */
export function awaitsSweep(namespace: KubeObject, objects: KubeObject[]): boolean {
  const { spec } = namespace as { spec?: { finalizers?: string[] } };
  if (!isTerminating(namespace) || !spec?.finalizers?.length) return false;
  const contents = objects.filter(({ metadata }) => metadata.namespace === namespace.metadata.name);
  if (conditionsOf(namespace).length === 0 || contents.length === 0) return true;
  if (conditionOf(namespace, "NamespaceDeletionContentFailure")?.status === "True") return false;
  const pods = contents.filter(({ kind }) => kind === "Pod");
  return !(pods.length > 0 ? pods : contents).every(isTerminating);
}

/**
 * Plays the controllers that run, until a whole flush changes nothing and `done` agrees. If it does not agree within
 * `PATIENCE` of the last change, the state is given as it is: refused deletes are retried only after a back-off.
 */
export async function settle(
  cluster: Cluster,
  unknownRuns: (object: KubeObject) => boolean,
  done: (objects: Objects) => boolean | Promise<boolean>,
): Promise<Objects> {
  let [last, changed] = ["", Date.now()];
  return waitFor(
    async () => {
      await flush(cluster);
      const objects = await read(cluster);
      const all = [...objects.values()];
      const work = all.filter(isTerminating).flatMap((object) => {
        const mine = [KEEPERS.running.finalizer, ...(unknownRuns(object) ? [KEEPERS.unknown.finalizer] : [])];
        return mine.some((name) => hasFinalizer(object, name))
          ? editFinalizers(cluster.client, object, { remove: mine })
          : [];
      });
      await Promise.all(work);
      const now = JSON.stringify(
        all.map(({ metadata: m }) => [m.uid, m.deletionTimestamp, m.finalizers, m.ownerReferences]),
      );
      if (now !== last) return void ([last, changed] = [now, Date.now()]);
      if (Date.now() - changed > PATIENCE) return objects;
      const sweeping = all.some((object) => object.kind === "Namespace" && awaitsSweep(object, all));
      return !sweeping && (await done(objects)) && objects;
    },
    { timeout: 15 * 60_000, message: "the cluster to settle" },
  );
}
