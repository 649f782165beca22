// The three short periods in which a rule cannot protect a target, timed with a healthy operator. See docs/operate/limits.md.
import { EventEmitter, once } from "node:events";
import type { Kind, KubeObject } from "../src/model/object.ts";
import type { Cluster } from "../test/support/cluster.ts";
import { inParallel, isReady, percentile, range, round, setUp, withCluster } from "./support.ts";

const SAMPLES = 300;
const TIMEOUT_MS = 60_000;

function summary(window: string, times: number[]) {
  const [median, p99] = [0.5, 0.99].map((p) => round(percentile(times, p), 1));
  return { window, samples: times.length, "median ms": median, "p99 ms": p99 };
}

/** Times a write from before it is sent until a watch shows its effect, which is a little longer than the window. */
async function startWriteTimer({ client }: Cluster, kind: Kind) {
  const events = new EventEmitter().setMaxListeners(0);
  const stop = new AbortController();
  const resourceVersion = await client.scan(
    kind,
    {},
    () => {},
    () => {},
  );
  const watching = client
    .watch(kind, { resourceVersion, timeoutSeconds: 3600, signal: stop.signal }, ({ type, object }) => {
      const states = type === "DELETED" ? ["gone"] : ((object as KubeObject).metadata.finalizers ?? []);
      for (const state of states) events.emit(`${object.metadata.name} ${state}`, performance.now());
    })
    .catch(() => {});
  return {
    /** When the write was sent, and when the object had this finalizer, or was `gone`. */
    async time(write: () => Promise<unknown>, name: string, state: string) {
      const seen = once(events, `${name} ${state}`, { signal: AbortSignal.timeout(TIMEOUT_MS) });
      const sent = performance.now();
      const [[at]] = await Promise.all([seen, write()]);
      return { sent, at: at as number };
    },
    stop: () => (stop.abort(), watching),
  };
}

/** From a target's creation to its finalizer, and from a dependent's creation to the mark of `Refuse`. */
async function finalizerDelays(cluster: Cluster) {
  const bench = await setUp(cluster);
  const { App, Thing, create } = bench;
  await bench.rule({ dependents: [{ ...Thing, match: { labels: { app: "$(name)" } }, onDelete: "Refuse" }] });
  const [watch, operator] = [await startWriteTimer(cluster, App), await bench.operator("--no-leader-election")];
  await bench.status(isReady);
  const [finalizers, marks] = [[], []] as [number[], number[]];
  for (const app of range(SAMPLES).map((index) => `app-${index}`)) {
    const guarded = await watch.time(() => create(App, app), app, bench.finalizer);
    const marked = await watch.time(() => create(Thing, app, { labels: { app } }), app, `in-use.${bench.finalizer}`);
    finalizers.push(guarded.at - guarded.sent);
    marks.push(marked.at - marked.sent);
  }
  await Promise.all([watch.stop(), operator.stop()]);
  return [summary("before the finalizer lands", finalizers), summary("before Refuse's mark lands", marks)];
}

/**
 * The time from the operator's list of dependents until the target is gone, with `atOnce` targets deleted at a time.
 * A proxy records each list, and adds its own latency. A release is timed from the first list after its target's
 * delete was sent, since no earlier list can have led to that release.
 */
async function afterRead(cluster: Cluster, atOnce: number, samples: number) {
  const bench = await setUp(cluster);
  const { App, Thing } = bench;
  const names = range(samples).map((index) => `app-${index}`);
  await inParallel(names, (name) => bench.create(App, name));
  await bench.rule({ dependents: [{ ...Thing, match: { labels: { app: "$(name)" } } }] });
  const proxy = await cluster.proxy();
  const lists: number[] = [];
  proxy.before({ verb: "list", resource: "things" }, () => lists.push(performance.now()));
  const flags = ["--no-leader-election", "--selector", `bench=${bench.name}`];
  const operator = await cluster.spawnCli(["operator", ...flags], { kubeconfig: proxy.kubeconfig });
  await bench.status(isReady);
  const watch = await startWriteTimer(cluster, App);
  const times: number[] = [];
  while (names.length > 0) {
    const timings = names.splice(0, atOnce).map((name) => watch.time(() => bench.remove(App, name), name, "gone"));
    for (const { sent, at } of await Promise.all(timings)) times.push(at - lists.find((asked) => asked > sent)!);
  }
  await Promise.all([watch.stop(), operator.kill()]);
  return summary(`after the last read, ${atOnce} deleted at a time`, times);
}

export async function run(): Promise<void> {
  await withCluster(async (cluster) => {
    console.table([
      ...(await finalizerDelays(cluster)),
      await afterRead(cluster, 1, SAMPLES),
      await afterRead(cluster, 100, 1000),
    ]);
  });
}
