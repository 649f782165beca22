// npm runs this after installing in a checkout, before packing, and in its own clone when installing from a git URL.
import { cpSync, existsSync, lstatSync, mkdirSync, readFileSync, realpathSync, unlinkSync } from "node:fs";
import { basename, join } from "node:path";

await import("./setup.mjs");
await import("./build.mjs");

// Under `npm install --global GIT_URL`, the install that npm runs in its clone is global too, and links the package to
// that clone. npm would then unpack through the link, remove the clone, and report success. `npm link` is left alone.
const { npm_config_global_prefix: prefix } = process.env;
const here = realpathSync(".");
if (prefix && basename(here).startsWith("git-clone")) {
  const entry = join(prefix, process.platform === "win32" ? "" : "lib", "node_modules", "lastrites");
  if (existsSync(entry) && lstatSync(entry).isSymbolicLink() && realpathSync(entry) === here) {
    unlinkSync(entry);
    mkdirSync(entry);
    // The link displaced the folder into which npm had already unpacked our dependencies.
    const { packages } = JSON.parse(readFileSync("package-lock.json", "utf8"));
    for (const [path, { dev }] of Object.entries(packages)) {
      if (path && !dev && existsSync(path)) cpSync(path, join(entry, path), { recursive: true });
    }
  }
}
