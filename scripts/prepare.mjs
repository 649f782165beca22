// npm runs this after installing in a checkout, before packing, and in its own clone when installing from a git URL.
import { cpSync, existsSync, lstatSync, mkdirSync, readFileSync, realpathSync, unlinkSync } from "node:fs";
import { basename, join } from "node:path";

// Under `npm install --global GIT_URL`, the install that npm runs in its clone is global too, and replaces the package's
// folder with a link to that clone. npm would then unpack through the link, remove the clone, and report success.
// The link is removed first, since npm may still be unpacking dependencies through it, and that would break `npm ci`.
const globalFolder = globalLinkToThisClone();
if (globalFolder) {
  unlinkSync(globalFolder);
  mkdirSync(globalFolder, { recursive: true });
}

await import("./setup.mjs");
await import("./build.mjs");

// The dependencies that npm had already unpacked were lost with the folder that the link replaced.
if (globalFolder) {
  const { packages } = JSON.parse(readFileSync("package-lock.json", "utf8"));
  for (const [path, { dev }] of Object.entries(packages)) {
    if (path && !dev && existsSync(path)) cpSync(path, join(globalFolder, path), { recursive: true });
  }
}

/** The package's global folder, if it is a link to npm's temporary clone. A link made by `npm link` does not count. */
function globalLinkToThisClone() {
  const { npm_config_global_prefix: prefix } = process.env;
  const here = realpathSync(".");
  if (!prefix || !basename(here).startsWith("git-clone")) return undefined;
  const folder = join(prefix, process.platform === "win32" ? "" : "lib", "node_modules", "lastrites");
  return existsSync(folder) && lstatSync(folder).isSymbolicLink() && realpathSync(folder) === here ? folder : undefined;
}
