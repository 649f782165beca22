// npm run bench [-- NAME… --short]. docs/operate/performance.md has the method and the latest figures.
import { availableParallelism, cpus } from "node:os";
import { parseArgs } from "node:util";

const ALL = [
  "release",
  "burst",
  "bulk",
  "footprint",
  "windows",
  "mirror",
  "why",
  "analyses",
  "manifests",
  "undo",
  "monitor",
  "protection",
];
const { values, positionals } = parseArgs({ options: { short: { type: "boolean" } }, allowPositionals: true });
const chosen = positionals.length > 0 ? positionals : ALL;
const unknown = chosen.find((name) => !ALL.includes(name));
if (unknown) {
  console.error(`There is no benchmark named ${unknown}. Choose from: ${ALL.join(", ")}`);
  process.exit(1);
}

console.log(`Node ${process.versions.node}, ${availableParallelism()} cores of ${cpus()[0]?.model}`);
for (const name of chosen) {
  console.log(`\n${name}`);
  const { run } = (await import(`./${name}.ts`)) as { run: (options: typeof values) => Promise<void> };
  await run(values);
}
