// npm run bench [-- NAME…]. docs/operate/performance.md has the method and the latest figures.
import { availableParallelism, cpus } from "node:os";

const ALL = ["release", "bulk", "footprint", "windows", "mirror", "why", "analyses", "manifests", "undo"];
const chosen = process.argv.length > 2 ? process.argv.slice(2) : ALL;
const unknown = chosen.find((name) => !ALL.includes(name));
if (unknown) {
  console.error(`There is no benchmark named ${unknown}. Choose from: ${ALL.join(", ")}`);
  process.exit(1);
}

console.log(`Node ${process.versions.node}, ${availableParallelism()} cores of ${cpus()[0]?.model}`);
for (const name of chosen) {
  console.log(`\n${name}`);
  const { run } = (await import(`./${name}.ts`)) as { run: () => Promise<void> };
  await run();
}
