// Guards N objects with a finalizer and releases them all: the same job for each subject below.
// The floor is a bare loop of PATCHes, and the peers are two other libraries. The time runs from the subject's start
// until the last object is gone, and includes the DELETEs, which are sent 16 at a time.
import { append } from "../src/model/graph.ts";
import type { Cluster } from "../test/support/cluster.ts";
import { inParallel, mean, observe, range, round, setUp, withCluster } from "./support.ts";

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
  await inParallel(names, (name) => bench.create(bench.App, name));
  if (subject === "operator")
    await bench.rule({ dependents: [{ ...bench.Thing, match: { labels: { app: "$(name)" } } }] });
  const apps = await observe(cluster, bench.App);

  const began = performance.now();
  const running =
    subject === "operator" ? await bench.operator("--no-leader-election") : bench.subject(SUBJECTS[subject]);
  const sendLine = subject === "floor" ? running.sendLine : () => {};
  for (const name of names) sendLine(`add ${name}`);
  await apps.until(({ guarded }) => guarded === size);
  await inParallel(names, (name) => bench.remove(bench.App, name).then(() => sendLine(`remove ${name}`)));
  await apps.until(({ left }) => left === 0);
  const result = { wall: (performance.now() - began) / 1000, cpu: running.cpuSeconds(), peak: running.peakMb() };
  apps.close();
  await running.stop();
  return { ...result, requests: (await running.requests()).length / size };
}

type Measurement = Awaited<ReturnType<typeof measure>>;

/**
 * A server slows down as its history grows, and a shared machine drifts. So our subjects and the floor run in one
 * order and then in reverse. A peer takes minutes, and runs once, in the middle.
 */
function runOrder(repeats: number, ours: Subject[], peers: Subject[] = []): Subject[] {
  const half = range(repeats).flatMap(() => ["floor" as const, ...ours]);
  return [...half, ...peers, ...half.toReversed()];
}

/** `short` runs only the floor and the operator, on 1,000 objects. */
export async function run({ short = false }): Promise<void> {
  const runs: [number, Subject[]][] = short
    ? [[1000, runOrder(2, ["operator"])]]
    : [
        [1000, runOrder(2, ["operator", "library"], ["client-node", "@dot-i"])],
        [10_000, runOrder(1, ["operator", "library"], ["client-node"])],
      ];
  await withCluster(async (cluster) => {
    await measure(cluster, "floor", 500);
    const rows = [];
    for (const [size, subjects] of runs) {
      const results = new Map<Subject, Measurement[]>();
      for (const subject of subjects) append(results, subject, await measure(cluster, subject, size));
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
