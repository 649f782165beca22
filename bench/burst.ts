// Releases 1,000 held objects at once: they are all terminating already, and all wait for one dependent. The time runs
// from that dependent's DELETE until the last object is gone. The floor is a bare loop of PATCHes, told to start then.
import { groupBy } from "../src/model/graph.ts";
import type { Cluster } from "../test/support/cluster.ts";
import { inParallel, mean, observe, range, round, setUp, withCluster } from "./support.ts";

const SIZE = 1000;
type Subject = "floor" | "operator";

async function measure(cluster: Cluster, subject: Subject, size: number) {
  const bench = await setUp(cluster);
  const names = range(size).map((index) => `app-${index}`);
  await inParallel(names, (name) => bench.create(bench.App, name));
  await bench.create(bench.Thing, "last");
  const apps = await observe(cluster, bench.App);
  if (subject === "operator") await bench.rule({ dependents: [bench.Thing] });
  // Each subject adds the finalizers itself, so that both have open connections and warm code when the clock starts.
  const running = subject === "operator" ? await bench.operator("--no-leader-election") : bench.subject("floor.mjs");
  const tellFloor = (verb: string) =>
    subject === "floor" && names.forEach((name) => running.sendLine(`${verb} ${name}`));
  tellFloor("add");
  await apps.until(({ guarded }) => guarded === size);
  await inParallel(names, (name) => bench.remove(bench.App, name));
  if (subject === "operator") await bench.status(({ heldTargets }) => heldTargets === size);

  const [auditPosition, cpuBefore, began] = [running.auditPosition(), running.cpuSeconds(), performance.now()];
  await bench.remove(bench.Thing, "last");
  tellFloor("remove");
  await apps.until(({ left }) => left === 0);
  const [wall, cpu] = [(performance.now() - began) / 1000, running.cpuSeconds() - cpuBefore];
  apps.close();
  await running.stop();
  return { subject, wall, cpu, requests: (await running.requests(auditPosition)).length / size };
}

export async function run(): Promise<void> {
  await withCluster(async (cluster) => {
    await measure(cluster, "floor", 200);
    const half = range(2).flatMap((): Subject[] => ["floor", "operator"]);
    const results = [];
    for (const subject of [...half, ...half.toReversed()]) results.push(await measure(cluster, subject, SIZE));
    const bySubject = groupBy(results, ({ subject }) => subject);
    const floor = bySubject.get("floor")!;
    console.table(
      [...bySubject].map(([subject, all]) => ({
        subject,
        "wall s": all.map(({ wall }) => round(wall)).join(" "),
        "× floor": round(mean(all, "wall") / mean(floor, "wall")),
        "CPU s": round(mean(all, "cpu")),
        "requests each": round(mean(all, "requests"), 3),
      })),
    );
  });
}
