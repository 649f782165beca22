// Installs the working tree as users do, outside the checkout, and uses what arrives.
//   --demo one    the default: the demo runs in full from the packed package
//   --demo all    from every route, and by `npm start` in a fresh clone
//   --demo none
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import * as fs from "node:fs";
import { devNull, tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { parseArgs } from "node:util";

const { demo } = parseArgs({ options: { demo: { type: "string", default: "one" } } }).values;
assert(["one", "all", "none"].includes(demo), "--demo takes one, all or none");

const { version } = JSON.parse(fs.readFileSync("package.json", "utf8"));
const root = fs.mkdtempSync(join(tmpdir(), "lastrites-package-"));
process.once("exit", () => fs.rmSync(root, { recursive: true, force: true, maxRetries: 3 }));
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => process.exit(1));

// `npm run` puts the checkout's tools and folders in the environment, and a git hook its repository. Users have neither.
const inherited = /^(npm_(package|lifecycle)_|npm_config_(\w+_)?prefix$|INIT_CWD$|GIT_(DIR|INDEX_FILE|WORK_TREE)$)/;
const env = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !inherited.test(name))),
  PATH: process.env.PATH.split(delimiter)
    .filter((folder) => !folder.includes("node_modules"))
    .join(delimiter),
  KUBECONFIG: devNull,
  npm_config_audit: "false",
  npm_config_fund: "false",
  npm_config_loglevel: "error",
  npm_config_prefer_offline: "true",
};

function run(cwd, program, args, more = {}) {
  return new Promise((done, fail) => {
    const options = { cwd, env: { ...env, ...more }, timeout: 600_000, maxBuffer: Infinity };
    execFile(program, args, options, (error, stdout) =>
      error ? fail(new Error(`${error.message}\n${stdout}`)) : done(stdout),
    ).stdin.end();
  });
}

async function step(name, work) {
  const start = Date.now();
  try {
    await work();
    console.log(`ok      ${name} (${Math.round((Date.now() - start) / 1000)} s)`);
  } catch (error) {
    console.log(`FAILED  ${name}\n${error.message}`);
    process.exitCode = 1;
  }
}

/** A repository of the working tree, so that changes are checked before they are committed. */
async function commitWorkingTree() {
  const repository = join(root, "repository");
  const files = await run(".", "git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"]);
  for (const file of files.split("\0")) if (fs.existsSync(file)) fs.cpSync(file, join(repository, file));
  const identity = ["-c", "user.name=check", "-c", "user.email=check@example.com"];
  for (const args of [["init"], ["add", "--all"], [...identity, "commit", "--message=check"]]) {
    await run(repository, "git", args, { GIT_CONFIG_GLOBAL: devNull });
  }
  return repository;
}

const repository = await commitWorkingTree();

async function freshClone(name) {
  await run(root, "git", ["clone", repository, name]);
  return join(root, name);
}

async function pack() {
  const clone = await freshClone("to-pack");
  const [{ filename, files }] = JSON.parse(await run(clone, "npm", ["pack", "--json"]));
  const wanted = /^(package\.json|README\.md|LICENSE|Dockerfile|charts\/.*|dist\/(?!cli\/|.*\.test[.-]).*)$/;
  const needless = files.map(({ path }) => path).filter((path) => !wanted.test(path));
  assert.deepEqual(needless, [], `the package carries needless files: ${needless.join(", ")}`);
  return join(clone, filename);
}

/** Gives the folder from which the package can be imported, and the one with its programs. */
async function install(name, source, global) {
  const home = join(root, name.replace(/\W+/g, "-"));
  fs.mkdirSync(join(home, "lib"), { recursive: true });
  fs.writeFileSync(join(home, "package.json"), JSON.stringify({ private: true, type: "module" }));
  await run(home, "npm", ["install", ...(global ? ["--global"] : []), source], { npm_config_prefix: home });
  return { project: join(home, "lib"), bin: join(home, global ? "bin" : "node_modules/.bin") };
}

const consumer = `
import * as library from "lastrites";
import { startControlPlane } from "lastrites/testing";
console.log(typeof library.Manager, typeof startControlPlane);
`;

async function use({ project, bin }) {
  fs.writeFileSync(join(project, "use.mjs"), consumer);
  assert.equal(await run(project, process.execPath, ["use.mjs"]), "function function\n");

  // Declarations are checked too: they may name only what is shipped, or is a dependency.
  fs.writeFileSync(join(project, "use.mts"), consumer);
  const types = ["--typeRoots", resolve("node_modules/@types"), "--types", "node"];
  const flags = ["--noEmit", "--strict", "--module", "nodenext", "--lib", "es2023", ...types];
  await run(project, process.execPath, [resolve("node_modules/typescript/bin/tsc"), ...flags, "use.mts"]);

  for (const program of ["lastrites", "kubectl-lastrites"]) {
    assert.equal(await run(project, join(bin, program), ["--version"]), `${version}\n`);
  }
  assert.match(await run(project, join(bin, "lastrites"), ["demo", "--help"]), /lastrites demo/);
}

const packed = pack();
const gitUrl = `git+${pathToFileURL(repository).href}`;
const routes = [
  { name: "tarball, local", source: packed, global: false },
  { name: "tarball, global", source: packed, global: true },
  { name: "git URL, local", source: gitUrl, global: false },
  { name: "git URL, global", source: gitUrl, global: true },
];

const demonstrated = { none: [], one: routes.slice(0, 1), all: routes }[demo];

async function check(route) {
  let installed;
  await step(route.name, async () => {
    installed = await install(route.name, await route.source, route.global);
    await use(installed);
  });
  return installed;
}

async function demonstrate(installations) {
  for (const [at, { name }] of demonstrated.entries()) {
    const bin = installations[at]?.bin;
    if (bin) await step(`demo from ${name}`, () => run(root, join(bin, "lastrites"), ["demo"]));
  }
}

const installations = await Promise.all(routes.map(check));
// Both mostly wait for a control plane.
await Promise.all([
  demonstrate(installations),
  step("the library guide and the examples, against the tarball", async () => {
    const vitest = ["node_modules/vitest/vitest.mjs", "run", "test/library/guide.test.ts"];
    await run(".", process.execPath, vitest, { LASTRITES_TEST_PACKAGE: await packed });
  }),
]);
if (demo === "all")
  await step("npm start in a fresh clone", async () => run(await freshClone("fresh"), "npm", ["start"]));
