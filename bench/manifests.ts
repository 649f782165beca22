// Reading a dump of many objects, beside a bare JSON.parse. Times are CPU, so they hold on a busy machine.
import { stringify } from "yaml";
import { manifestsIn, parseDocuments } from "../src/kube/manifests/read.ts";

const item = (name: string) => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name, namespace: "shop", uid: `uid-${name}`, resourceVersion: "1", labels: { app: "shop" } },
  data: { text: "x".repeat(100) },
});

async function measure(label: string, text: string, work: (text: string) => unknown): Promise<void> {
  const start = process.cpuUsage();
  await work(text);
  const { user, system } = process.cpuUsage(start);
  const [size, peak] = [text.length / 1e6, process.resourceUsage().maxRSS / 1e3];
  console.log(
    `${label}: ${size.toFixed(1)} MB, ${((user + system) / 1e6).toFixed(2)} s, peak so far ${peak.toFixed(0)} MB`,
  );
}

export async function run(): Promise<void> {
  const read = async (text: string) => (await parseDocuments(text, "dump")).flatMap(manifestsIn);
  const template = stringify([item("NAME")]);
  for (const size of [10_000, 100_000]) {
    const names = Array.from({ length: size }, (_, index) => `map-${index}`);
    const yaml = `items:\n${names.map((name) => template.replaceAll("NAME", name)).join("")}kind: List\n`;
    await measure(`${size} objects, YAML`, yaml, read);
    const json = JSON.stringify({ items: names.map(item), kind: "List" }, null, 4);
    await measure(`${size} objects, JSON.parse alone`, json, JSON.parse);
    await measure(`${size} objects, JSON`, json, read);
  }
}
