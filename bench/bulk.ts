// Guards N objects with a finalizer and releases them all: the same job for the floor, for us and for two peers.
// The clock runs from the subject's start until the last object is gone, and the DELETEs, 16 at once, fall inside it.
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

export async function run(): Promise<void> {
  // At 10,000 objects each peer takes minutes, so only the better one runs.
  const runs: [number, number, Subject[]][] = [
    [1000, 3, ["floor", "operator", "library"]],
    [1000, 1, ["client-node", "@dot-i"]],
    [10_000, 1, ["floor", "operator", "library", "client-node"]],
  ];
  await withCluster(async (cluster) => {
    await measure(cluster, "floor", 500);
    const rows = [];
    const floors = new Map<number, { wall: number; cpu: number }>();
    for (const [size, rounds, subjects] of runs) {
      const results = new Map(subjects.map((subject) => [subject, [] as Awaited<ReturnType<typeof measure>>[]]));
      for (const _ of range(rounds))
        for (const subject of subjects) results.get(subject)!.push(await measure(cluster, subject, size));
      for (const [subject, all] of results) {
        const { wall, cpu, peak, requests } = all.toSorted((a, b) => a.wall - b.wall)[rounds >> 1]!;
        if (subject === "floor") floors.set(size, { wall, cpu });
        const floor = floors.get(size)!;
        rows.push({
          objects: size,
          subject,
          "wall s": round(wall),
          "× floor": round(wall / floor.wall),
          "CPU s": round(cpu),
          "CPU × floor": round(cpu / floor.cpu),
          "requests each": round(requests, 3),
          "peak MB": peak,
        });
      }
    }
    console.table(rows);
  });
}
