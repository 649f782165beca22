// Installs the dependencies unless they are there, so that `npm start` and `npm test` work on a fresh clone.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";

const read = (path) => JSON.parse(readFileSync(path, "utf8"));
const { dependencies, devDependencies, engines } = read("package.json");

const oldest = engines.node.replace(">=", "");
if (process.versions.node.localeCompare(oldest, "en", { numeric: true }) < 0) {
  console.error(`lastrites needs Node ${oldest} or later, and this is ${process.versions.node}.`);
  process.exit(1);
}

const installed = Object.entries({ ...dependencies, ...devDependencies }).every(([name, version]) => {
  const path = `node_modules/${name}/package.json`;
  return existsSync(path) && read(path).version === version;
});

if (!installed) {
  console.error("Installing dependencies.");
  // An outer `npm install --global` or `npm pack --dry-run` hands its settings down, and they must not apply here.
  const here = "--global=false --location=project --prefix . --dry-run=false --json=false";
  const command = `npm ci ${here} --include=dev --include=optional --ignore-scripts --no-audit --no-fund`;
  // Standard output is left to the command that follows: `npm pack` prints the file's name there.
  const { status } = spawnSync(command, { shell: true, stdio: ["ignore", 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}

await import("./catalog.mjs");
