// `why` on a stuck namespace, beside the kubectl commands that people use to look into one. kubectl only lists the
// objects, and explains nothing.
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { cleanup, cliPath } from "../test/support/cli.ts";
import { startCluster } from "../test/support/cluster.ts";

const ROUNDS = 9;
const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1]!;

export async function run(): Promise<void> {
  // With no controller manager a deleted namespace keeps its contents, so every round sees the same objects.
  const cluster = await startCluster({ controllerManager: false });
  try {
    const kind = await cluster.defineCrd({ kind: "Queue" });
    const stuckNamespace = async (size: number) => {
      const namespace = await cluster.namespace();
      const text = "x".repeat(1000);
      const queue = { ...kind, metadata: { namespace, name: "orders", finalizers: ["example.com/drain"] } };
      await Promise.all(
        Array.from({ length: size - 1 }, (_, index) => {
          const metadata = { namespace, name: `object-${index}` };
          const bodies = [
            { apiVersion: "v1", kind: "ConfigMap", data: { text } },
            { apiVersion: "v1", kind: "Secret", stringData: { text } },
            { ...kind, spec: { text } },
          ];
          return cluster.client.create({ ...bodies[index % bodies.length]!, metadata });
        }),
      );
      await cluster.remove(await cluster.client.create(queue));
      await cluster.kubectl(["delete", "namespace", namespace, "--wait=false"]);
      return namespace;
    };
    const [small, large] = [await stuckNamespace(10), await stuckNamespace(3000)];

    const kubectl = join(cluster.bin, "kubectl");
    const cli = await cliPath();
    const listKinds = "api-resources --verbs=list --namespaced -o name";
    const kinds = (await cluster.kubectl(listKinds.split(" "))).trim().split("\n").join();
    const oneByOne = `"$0" ${listKinds} | xargs -n1 "$0" get --show-kind --ignore-not-found -n "$1"`;
    // A home of its own, where kubectl keeps its discovery cache warm between rounds.
    const env = { PATH: process.env.PATH, HOME: cluster.dir, KUBECONFIG: cluster.kubeconfig };
    const time = (status: number, [program, ...args]: string[]) => {
      const start = performance.now();
      const result = spawnSync(program!, args, { env, encoding: "utf8", maxBuffer: 2 ** 28 });
      const ms = performance.now() - start;
      if (result.status !== status || !result.stdout.includes("orders")) {
        throw new Error(`${args.join(" ")} did not find the stuck object:\n${result.stdout}${result.stderr}`);
      }
      return ms;
    };

    const cases = [
      {
        objects: 3000,
        namespace: large,
        kubectlCommand: "api-resources | xargs -n1 get",
        words: ["sh", "-c", oneByOne, kubectl, large],
      },
      { objects: 10, namespace: small, kubectlCommand: "get kind,kind,…", words: [kubectl, "get", kinds, "-n", small] },
    ];
    console.table(
      cases.map(({ objects, namespace, kubectlCommand, words }) => {
        // Alternately, so that other load on the machine falls on both. The first round warms caches.
        const rounds = Array.from({ length: ROUNDS + 1 }, () => ({
          ours: time(2, [process.execPath, cli, "why", `ns/${namespace}`]),
          theirs: time(0, words),
        })).slice(1);
        const [ours, theirs] = [median(rounds.map((r) => r.ours)), median(rounds.map((r) => r.theirs))];
        const ratio = Number((theirs / ours).toFixed(2));
        return {
          objects,
          kubectl: kubectlCommand,
          "kubectl ms": Math.round(theirs),
          "why ms": Math.round(ours),
          "times faster": ratio,
        };
      }),
    );
  } finally {
    await cluster.stop();
    await cleanup();
  }
}
