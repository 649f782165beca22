import assert from "node:assert/strict";
import * as fs from "node:fs";
import { dirname, join, resolve } from "node:path";
import { scratch, spawnProgram } from "../support/cli.ts";

async function run(cwd: string, program: string, ...args: string[]) {
  const { code, stdout, stderr } = await spawnProgram(program, args, { cwd }).exited;
  assert.equal(code, 0, `${args.join(" ")}\n${stdout}${stderr}`);
}

const tsc = (cwd: string, ...args: string[]) =>
  run(cwd, process.execPath, resolve("node_modules/typescript/bin/tsc"), ...args);

/** Each block of the guide that is not shell, by the name in its first line. */
export function guideFiles(): Map<string, string> {
  const blocks = [...fs.readFileSync("docs/reference/library.md", "utf8").matchAll(/^```(\w+)\n([^]*?)^```$/gm)];
  return new Map(
    blocks
      .filter(([, language]) => language !== "sh")
      .map(([, , text]) => [
        /^(?:\/\/|#) ([\w.]+)\n/.exec(text)?.[1] ?? assert.fail(`no file name in:\n${text}`),
        text,
      ]),
  );
}

/**
 * Compiles the guide and the examples in a new project outside the checkout, and gives its folder.
 * `LASTRITES_TEST_PACKAGE` names a tarball to install. Without it the library is built from the sources.
 */
export async function buildProject(): Promise<string> {
  const project = join(scratch().dir, "project");
  const installed = join(project, "node_modules/lastrites");
  const link = (name: string) => {
    const path = join(project, "node_modules", name);
    fs.mkdirSync(dirname(path), { recursive: true });
    fs.symlinkSync(resolve("node_modules", name), path);
  };
  fs.mkdirSync(project);
  fs.writeFileSync(join(project, "package.json"), '{"type": "module"}');
  if (process.env.LASTRITES_TEST_PACKAGE) {
    await run(project, "npm", "install", "--no-audit", "--prefer-offline", process.env.LASTRITES_TEST_PACKAGE);
  } else {
    await tsc(".", "--project", "tsconfig.build.json", "--noCheck", "--outDir", join(installed, "dist"));
    fs.copyFileSync("package.json", join(installed, "package.json"));
    Object.keys(JSON.parse(fs.readFileSync("package.json", "utf8")).dependencies).forEach(link);
  }
  link("@types/node");
  for (const [name, text] of guideFiles()) fs.writeFileSync(join(project, name), text);
  for (const name of ["monitoring-agent", "tier-operator"])
    fs.cpSync(join("examples", name), join(project, name), { recursive: true });
  await tsc(project);
  return project;
}
