// Deletes a namespace of 1,000 objects with kubectl, and times `undo`: until it has saved the archive, and until it ends.
import { cleanup } from "../test/support/cli.ts";
import { startCluster, type Cluster } from "../test/support/cluster.ts";
import { inParallel, range, round } from "./support.ts";

const OBJECTS = 1000;
const KINDS = ["ConfigMap", "Secret"].map((kind) => ({ apiVersion: "v1", kind }));

async function measure(cluster: Cluster) {
  const namespace = await cluster.namespace();
  const create = (index: number, metadata = {}) =>
    cluster.client.create({
      ...KINDS[index % 2]!,
      metadata: { namespace, name: `object-${index}`, ...metadata },
      data: { value: "AAAA".repeat(256) },
    });
  // One object in ten owns the other nine.
  await inParallel(range(OBJECTS / 10), async (group) => {
    const { apiVersion, kind, metadata } = await create(group * 10);
    const ownerReferences = [{ apiVersion, kind, name: metadata.name, uid: metadata.uid }];
    for (const index of range(9)) await create(group * 10 + index + 1, { ownerReferences });
  });
  await cluster.kubectl(["delete", "namespace", namespace]);
  await cluster.runCli(["--version"]);

  const began = performance.now();
  const seconds = () => round((performance.now() - began) / 1000, 1);
  const undo = await cluster.spawnCli(["undo", `ns/${namespace}`, "--yes"]);
  await undo.waitForOutput("Saved ", 300_000);
  const archived = seconds();
  const { code } = await undo.exited;
  const back = seconds();
  const lists = await Promise.all(KINDS.map((kind) => cluster.client.list(kind, { namespace, metadataOnly: true })));
  const objects = lists.flat().filter(({ metadata }) => metadata.name.startsWith("object-")).length;
  if (code !== 0 || objects !== OBJECTS)
    throw new Error(`undo exited with ${code} and restored ${objects}:\n${undo.output}`);
  return { objects, "archived s": archived, "back s": back };
}

export async function run(): Promise<void> {
  const cluster = await startCluster();
  try {
    console.table([await measure(cluster), await measure(cluster)]);
  } finally {
    await cluster.stop();
    await cleanup();
  }
}
