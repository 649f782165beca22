// Installs the working tree as users do, outside the checkout, and uses what arrives.
// The package is built once, by a global install from a git URL, which is the route with the most steps. The files
// that it installs are then the tarball for the other installs, the demo and the library guide.
//   --all   also builds by `npm pack`, by a local install from git and by `npm start`, and runs the demo from each install
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import * as fs from "node:fs";
import { devNull, tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import { brokenLinks } from "./links.mjs";

const { all } = parseArgs({ options: { all: { type: "boolean" } } }).values;

const { version } = JSON.parse(fs.readFileSync("package.json", "utf8"));
const root = fs.mkdtempSync(join(tmpdir(), "lastrites-package-"));
process.once("exit", () => fs.rmSync(root, { recursive: true, force: true, maxRetries: 3 }));
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => process.exit(1));

// Leave out what users would not have: the checkout's tools and folders, from `npm run`, and a git hook's repository.
const inherited = /^(npm_(package|lifecycle)_|npm_config_(\w+_)?prefix$|INIT_CWD$|GIT_(DIR|INDEX_FILE|WORK_TREE)$)/;
const env = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !inherited.test(name))),
  PATH: process.env.PATH.split(delimiter)
    .filter((folder) => !folder.includes("node_modules"))
    .join(delimiter),
  KUBECONFIG: devNull,
  LASTRITES_CODE_CACHE: join(root, "code"),
  npm_config_audit: "false",
  npm_config_fund: "false",
  npm_config_loglevel: "error",
  npm_config_prefer_offline: "true",
};

function run(cwd, program, args, extraEnv = {}) {
  return new Promise((done, fail) => {
    const options = { cwd, env: { ...env, ...extraEnv }, timeout: 600_000, maxBuffer: Infinity };
    execFile(program, args, options, (error, stdout) =>
      error ? fail(new Error(`${error.message}\n${stdout}`)) : done(stdout),
    ).stdin.end();
  });
}

/** Reports how `work` went, and gives its result, or undefined if it failed. */
async function step(name, work) {
  const start = Date.now();
  try {
    const result = await work();
    console.log(`ok      ${name} (${Math.round((Date.now() - start) / 1000)} s)`);
    return result;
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

async function packFromClone() {
  const clone = await freshClone("to-pack");
  const [{ filename }] = JSON.parse(await run(clone, "npm", ["pack", "--json"]));
  return join(clone, filename);
}

/** Makes a tarball of an installed package. `npm pack` would run `prepare`, and so build again. */
async function packFromInstall({ project }) {
  const tarball = join(root, "lastrites.tgz");
  await run(join(project, "node_modules"), "tar", ["-czf", tarball, "--exclude=node_modules", "lastrites"]);
  return tarball;
}

async function checkContents(tarball) {
  const paths = (await run(root, "tar", ["-tzf", tarball])).trim().split("\n");
  const wanted =
    /^[^/]+\/(package\.json|README\.md|LICENSE|Dockerfile|api\.txt|(charts|docs|examples)\/.*|dist\/(?!cli\/|.*\.test[.-]).*)$/;
  const needless = paths.filter((path) => !path.endsWith("/") && !wanted.test(path));
  assert.deepEqual(needless, [], `the package carries needless files: ${needless.join(", ")}`);
}

/** The README, the manual and the examples may link only to what is installed with them. */
function checkManual({ project }) {
  const folder = join(project, "node_modules/lastrites");
  const pages = ["docs", "examples"]
    .flatMap((part) => fs.readdirSync(join(folder, part), { recursive: true }).map((file) => join(part, file)))
    .filter((file) => file.endsWith(".md"));
  const broken = brokenLinks(folder, ["README.md", ...pages]);
  assert.deepEqual(broken, [], `these links lead out of the package:\n${broken.join("\n")}`);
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
import { plan } from "lastrites/inspect";
import { startControlPlane } from "lastrites/testing";
console.log(typeof library.Manager, typeof plan, typeof startControlPlane);
`;

async function use({ project, bin }) {
  fs.writeFileSync(join(project, "use.mjs"), consumer);
  assert.equal(await run(project, process.execPath, ["use.mjs"]), "function function function\n");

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

const installAndUse = (name, source, global) =>
  step(name, async () => {
    const installed = await install(name, source, global);
    await use(installed);
    return { name, ...installed };
  });

const runDemo = ({ name, bin }) => step(`demo from ${name}`, () => run(root, join(bin, "lastrites"), ["demo"]));

const gitUrl = `git+${pathToFileURL(repository).href}`;
const fromGit = await installAndUse("git URL, global", gitUrl, true);
if (!fromGit) process.exit(1);
const tarball = await (all ? packFromClone() : packFromInstall(fromGit));
await step("the tarball's contents", () => checkContents(tarball));
await step("the links of the installed manual", () => checkManual(fromGit));
const installs = await Promise.all([
  installAndUse("tarball, local", tarball, false),
  installAndUse("tarball, global", tarball, true),
  all && installAndUse("git URL, local", gitUrl, false),
]);

// The demo and the guide run together, since both spend most of their time waiting for a control plane.
const guide = step("the library guide and the examples, against the tarball", () => {
  const vitest = ["node_modules/vitest/vitest.mjs", "run", "test/library/guide.test.ts"];
  return run(".", process.execPath, vitest, { LASTRITES_TEST_PACKAGE: tarball });
});
for (const installed of all ? [...installs, fromGit] : installs.slice(0, 1)) if (installed) await runDemo(installed);
await guide;
if (all) await step("npm start in a fresh clone", async () => run(await freshClone("fresh"), "npm", ["start"]));
