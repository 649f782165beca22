// `plan --from` on large snapshots, through the bundled command line: start-up, reading and printing included.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { formatSnapshot } from "../src/kube/snapshot/format.ts";
import { graphOf, held, make, operator, owned } from "../test/support/cases-offline.ts";
import { cleanup, cliPath, scratch } from "../test/support/cli.ts";

const ROUNDS = 3;

/** Applications of ten objects each, all in one namespace, with an operator elsewhere. */
function applications(size: number) {
  const objects = [make("Namespace", "shop"), ...Object.values(operator("system/queue-operator", "example.com"))];
  for (let n = 0; objects.length < size; n++) {
    const [name, key] = [`app-${n}`, `shop/app-${n}`];
    const containers = [{ name: "main", image: "example.com/app:1", envFrom: [{ secretRef: { name } }] }];
    const spec = { containers, volumes: [{ name: "settings", configMap: { name } }] };
    const queue = held(make("example.com/v1 Queue", key), "example.com/drain", "queue-operator");
    const deployment = owned(make("Deployment", key, { spec: { replicas: 4, template: { spec } } }), queue);
    const replicaSet = owned(make("ReplicaSet", key, { spec: { template: { spec } } }), deployment, {
      controller: true,
    });
    const pods = [0, 1, 2, 3].map((pod) =>
      owned(make("Pod", `${key}-${pod}`, { spec }), replicaSet, { controller: true }),
    );
    const rest = ["Service", "ConfigMap", "Secret"].map((kind) => owned(make(kind, key), queue));
    objects.push(queue, deployment, replicaSet, ...pods, ...rest);
  }
  return objects;
}

/** Each owns the next, and the last has a finalizer that nobody removes. */
function chain(size: number) {
  const objects = [make("ConfigMap", "shop/link-0")];
  while (objects.length < size) objects.push(owned(make("ConfigMap", `shop/link-${objects.length}`), objects.at(-1)));
  return [...objects.slice(0, -1), held(objects.at(-1), "example.com/nobody")];
}

const SHAPES = [
  { shape: "namespace", build: applications, args: ["ns/shop"], stuck: false },
  { shape: "stuck chain", build: chain, args: ["cm/link-0", "-n", "shop", "--cascade=foreground"], stuck: true },
];

export async function run(): Promise<void> {
  try {
    const cli = await cliPath();
    const usageFile = scratch().write("usage.json", "");
    const meter = scratch().write(
      "meter.cjs",
      `process.on("exit", () => require("fs").writeFileSync(${JSON.stringify(usageFile)}, JSON.stringify(process.resourceUsage())));`,
    );
    const rows = [];
    for (const { shape, build, args, stuck } of SHAPES) {
      for (const objects of [10_000, 100_000]) {
        const file = scratch().write("snapshot.json", [...formatSnapshot(graphOf(build(objects)).snapshot)].join(""));
        for (const output of ["text", "json"]) {
          const runs = Array.from({ length: ROUNDS }, () => {
            const start = performance.now();
            const command = ["--require", meter, cli, "plan", ...args, "--from", file, "-o", output];
            const { status, stdout, stderr } = spawnSync(process.execPath, command, { maxBuffer: 2 ** 30 });
            const seconds = (performance.now() - start) / 1000;
            if (status !== (stuck ? 2 : 0)) throw new Error(`plan exited with ${status}: ${stderr.toString()}`);
            return { seconds, bytes: stdout.length, ...JSON.parse(readFileSync(usageFile, "utf8")) };
          });
          const median = runs.toSorted((a, b) => a.seconds - b.seconds)[ROUNDS >> 1]!;
          rows.push({
            shape,
            objects,
            output,
            "time (s)": Number(median.seconds.toFixed(2)),
            "CPU (s)": Number(((median.userCPUTime + median.systemCPUTime) / 1e6).toFixed(2)),
            "peak memory (MB)": Math.round(Math.max(...runs.map(({ maxRSS }) => maxRSS)) / 1024),
            "report (KB)": Math.ceil(median.bytes / 1024),
          });
        }
      }
    }
    console.table(rows);
  } finally {
    await cleanup();
  }
}

if (import.meta.url === pathToFileURL(process.argv[1] ?? "").href) await run();
