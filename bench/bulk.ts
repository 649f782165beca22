// Guards N objects with a finalizer and releases them all: the same job for the floor, for us and for two peers.
// The clock runs from the subject's start until the last object is gone, and the DELETEs, 16 at once, fall inside it.
import { append } from "../src/model/graph.ts";
import type { Cluster } from "../test/support/cluster.ts";
import { each, observe, range, round, setUp, withCluster } from "./rig.ts";

const SUBJECTS = {
  floor: "floor.mjs",
  operator: "",
  library: "library.mjs",
  "client-node": "client-node.mjs",
  "@dot-i": "dot-i.mjs",
};
type Subject = keyof typeof SUBJECTS;

async function measure(cluster: Cluster, subject: Subject, size: number) {
  const bench = await setUp(cluster);
  const names = range(size).map((index) => `app-${index}`);
  await each(names, (name) => bench.create(bench.App, name));
  if (subject === "operator")
    await bench.rule({ dependents: [{ ...bench.Thing, match: { labels: { app: "$(name)" } } }] });
  const apps = await observe(cluster, bench.App);

  const began = performance.now();
  const running =
    subject === "operator" ? await bench.operator("--no-leader-election") : bench.subject(SUBJECTS[subject]);
  const tell = subject === "floor" ? running.tell : () => {};
  for (const name of names) tell(`add ${name}`);
  await apps.until(({ guarded }) => guarded === size);
  await each(names, (name) => bench.remove(bench.App, name).then(() => tell(`remove ${name}`)));
  await apps.until(({ left }) => left === 0);
  const result = { wall: (performance.now() - began) / 1000, cpu: running.cpuSeconds(), peak: running.peakMb() };
  apps.close();
  await running.stop();
  return { ...result, requests: (await running.requests()).length / size };
}

type Result = Awaited<ReturnType<typeof measure>>;

/**
 * A server slows down as its history grows, and a shared machine drifts. So our subjects and the floor run in one
 * order and then in reverse. A peer takes minutes, and runs once, in the middle.
 */
function turns(laps: number, peers: Subject[]): Subject[] {
  const half = range(laps).flatMap((): Subject[] => ["floor", "operator", "library"]);
  return [...half, ...peers, ...half.toReversed()];
}

export async function run(): Promise<void> {
  const runs: [number, Subject[]][] = [
    [1000, turns(2, ["client-node", "@dot-i"])],
    [10_000, turns(1, ["client-node"])],
  ];
  await withCluster(async (cluster) => {
    await measure(cluster, "floor", 500);
    const rows = [];
    for (const [size, subjects] of runs) {
      const results = new Map<Subject, Result[]>();
      for (const subject of subjects) append(results, subject, await measure(cluster, subject, size));
      const mean = (all: Result[], field: keyof Result) => all.reduce((sum, one) => sum + one[field], 0) / all.length;
      const floor = results.get("floor")!;
      for (const [subject, all] of results) {
        rows.push({
          objects: size,
          subject,
          "wall s": all.map(({ wall }) => round(wall, 1)).join(" "),
          "× floor": round(mean(all, "wall") / mean(floor, "wall")),
          "CPU s": round(mean(all, "cpu")),
          "CPU × floor": round(mean(all, "cpu") / mean(floor, "cpu")),
          "requests each": round(mean(all, "requests"), 3),
          "peak MB": Math.max(...all.map(({ peak }) => peak)),
        });
      }
    }
    console.table(rows);
  });
}
