import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { bundle } from "./bundle.mjs";

rmSync("dist", { recursive: true, force: true });

// This compiles only what the library's entry points import. The command line is shipped as a bundle.
const tsc = ["node_modules/typescript/bin/tsc", "--project", "tsconfig.build.json"];
if (spawnSync(process.execPath, tsc, { stdio: "inherit" }).status !== 0) process.exit(1);

const inputs = await bundle("dist/lastrites.cjs");
writeFileSync("dist/THIRD-PARTY-NOTICES", notices(inputs));

/** The licences of the packages whose code is inside the bundle. */
function notices(files) {
  const folders = new Set(files.flatMap((file) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file) ?? []));
  const sections = [...folders].map((folder) => {
    const { name, version, license } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
    const texts = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
    return [`== ${name} ${version} (${license})`, ...texts.map((file) => readFileSync(`${folder}/${file}`, "utf8"))];
  });
  return ["lastrites.cjs contains code from these packages.", ...sections.flat()].join("\n\n");
}
