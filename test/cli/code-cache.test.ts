import { once } from "node:events";
import * as fs from "node:fs";
import { createServer, type AddressInfo } from "node:net";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { VERSION } from "../../src/version.ts";
import { cleanup, cliPath, runCli, scratch, spawnCli, spawnProgram } from "../support/index.ts";

// A copy of the bundle that prints another version saves a cache. The real bundle prints that version if it loads the cache.
const MARK = VERSION.replace(/\d/g, "9");
let marked: Buffer;

const newFolder = () => fs.mkdtempSync(join(scratch().dir, "cache-"));
const envFor = (folder: string) => ({ LASTRITES_CODE_CACHE: folder, NODE_EXTRA_CA_CERTS: undefined });

async function versionWith(env: Record<string, string | undefined>) {
  const { code, stdout, stderr } = await runCli(["--version"], { env });
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  return stdout.trim();
}

function markedCache() {
  const parent = newFolder();
  const folder = join(parent, "code");
  fs.mkdirSync(folder, 0o700);
  fs.writeFileSync(join(folder, "help"), marked, { mode: 0o600 });
  return { parent, folder, file: join(folder, "help") };
}

beforeAll(async () => {
  const [copy, folder] = [join(newFolder(), "lastrites.cjs"), newFolder()];
  fs.writeFileSync(copy, fs.readFileSync(await cliPath(), "utf8").replaceAll(`"${VERSION}"`, `"${MARK}"`));
  await spawnProgram(process.execPath, [copy, "--version"], { env: envFor(folder) }).exited;
  marked = fs.readFileSync(join(folder, "help"));
});
afterAll(cleanup);

test("a private cache is loaded", async () => {
  expect(await versionWith(envFor(markedCache().folder))).toBe(MARK);
});

type Change = (cache: ReturnType<typeof markedCache>) => void;
const inHeader =
  (from: string | RegExp, to: string): Change =>
  ({ file }) =>
    fs.writeFileSync(file, marked.toString("latin1").replace(from, to), "latin1");

test.concurrent.each<[string, Change]>([
  ["that the group can write", ({ file }) => fs.chmodSync(file, 0o620)],
  ["in a folder that others can write", ({ folder }) => fs.chmodSync(folder, 0o1777)],
  ["in a folder that others can move", ({ parent }) => fs.chmodSync(parent, 0o777)],
  ["from another build", inHeader(/^\w+/, "0".repeat(64))],
  ["from another version of Node", inHeader(process.version, "v18.0.0")],
  ["that is damaged", ({ file }) => fs.writeFileSync(file, Buffer.from(marked).fill(1, 5000, 6000))],
  ["that is empty", ({ file }) => fs.truncateSync(file)],
])("a cache %s is not loaded", async (_, change) => {
  const cache = markedCache();
  change(cache);
  expect(await versionWith(envFor(cache.folder))).toBe(VERSION);
});

// Only root can give a file away.
test.runIf(process.geteuid?.() === 0).each(["file", "folder", "parent"] as const)(
  "a cache whose %s belongs to another user is not loaded",
  async (part) => {
    const cache = markedCache();
    fs.chownSync(cache[part], 65534, 65534);
    expect(await versionWith(envFor(cache.folder))).toBe(VERSION);
  },
);

test("the cache is saved in the user's cache folder, for that user alone, unless it is turned off", async () => {
  const home = newFolder();
  await versionWith({ HOME: home, XDG_CACHE_HOME: undefined, LASTRITES_CODE_CACHE: "off" });
  expect(fs.readdirSync(home)).toEqual([]);
  await versionWith({ HOME: home, XDG_CACHE_HOME: undefined, LASTRITES_CODE_CACHE: undefined });
  const folder = join(home, ".cache/lastrites/code");
  expect(fs.readdirSync(folder)).toEqual(["help"]);
  expect([folder, join(folder, "help")].map((path) => fs.statSync(path).mode & 0o777)).toEqual([0o700, 0o600]);
});

test("a command works where no cache can be saved", async () => {
  expect(await versionWith(envFor(join(markedCache().file, "below-a-file")))).toBe(VERSION);
});

test("a command that changes V8's flags saves a cache that the next run accepts", async ({ onTestFinished }) => {
  const folder = newFolder();
  const server = createServer((socket) => socket.destroy());
  onTestFinished(() => void server.close());
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  const operator = await spawnCli(["operator", "--server", `http://127.0.0.1:${port}`], { env: envFor(folder) });
  await operator.waitForOutput("starting");
  await operator.kill();
  const report = `const vm = require("node:vm");
    vm.Script = class extends vm.Script { runInThisContext() { console.log(this.cachedDataRejected); return () => {}; } };`;
  fs.writeFileSync(join(folder, "report.cjs"), report);
  const env = { ...envFor(folder), NODE_OPTIONS: `--require ${join(folder, "report.cjs")}` };
  expect((await runCli(["operator"], { env })).stdout).toBe("false\n");
});
