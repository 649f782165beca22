import { execFileSync, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import * as fs from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { waitFor } from "../wait-for.ts";
import { findPrograms } from "./find.ts";
import { downloadsOf } from "./releases.ts";

const PROGRAMS = ["etcd", "helm", "kube-apiserver", "kube-controller-manager", "kubectl"];
const CACHED = "kubernetes-1.34.3-linux-x64";
const sha256 = (content) => createHash("sha256").update(content).digest("hex");
const read = (...path) => fs.readFileSync(join(...path), "utf8");
const systemTool = (name) => execFileSync("/bin/sh", ["-c", `command -v ${name}`], { encoding: "utf8" }).trim();

function script(path, body) {
  fs.mkdirSync(dirname(path), { recursive: true });
  fs.writeFileSync(path, `#!/bin/sh\n${body}\n`, { mode: 0o755 });
}

/** A machine with an empty cache, no package manager, and the makers' sites on loopback. */
async function machine() {
  const root = fs.mkdtempSync(join(tmpdir(), "lastrites find "));
  const path = join(root, "path");
  fs.mkdirSync(path);
  for (const tool of ["tar", "gzip", "mkdir", "chmod"]) fs.symlinkSync(systemTool(tool), join(path, tool));

  const files = new Map();
  const asked: string[] = [];
  const server = createServer(({ url = "" }, response) => {
    // As the real sites do, these redirect to where the file is.
    if (!url.startsWith("/store/")) return void response.writeHead(302, { location: `/store${url}` }).end();
    asked.push(basename(url));
    const file = files.get(basename(url));
    if (typeof file === "function") file(response);
    else response.writeHead(file ? 200 : 404).end(file);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close().closeAllConnections();
    fs.rmSync(root, { recursive: true });
  });
  const site = `http://127.0.0.1:${(server.address() as any).port}`;
  const sites = { kubernetes: site, etcd: site, helm: site };

  for (const { program, url, checksums, member } of downloadsOf(sites, "1.34.3", "x64")) {
    const source = join(root, "made", member ?? program);
    script(source, `echo official ${program}`);
    const content = member ? execFileSync("tar", ["-czf", "-", "-C", join(root, "made"), member]) : read(source);
    files.set(basename(url), content);
    const listing = `${sha256("other")}  another.tar.gz\n${sha256(content)}  ${basename(url)}\n`;
    files.set(basename(checksums), member ? listing : sha256(content));
  }

  const host = { env: { PATH: path, HOME: root } as NodeJS.ProcessEnv, platform: "linux", arch: "x64", sites };
  const progress: string[] = [];
  const cache = join(root, ".cache", "lastrites");
  const find = (options = {}) => findPrograms({ onProgress: (line) => progress.push(line), ...options }, host);
  const tool = (name, dir = path) =>
    script(
      join(dir, name),
      `echo "$*" > "$HOME/args"; mkdir -p "$5/bin"; cd "$5/bin"
       for p in ${PROGRAMS.join(" ")}; do printf '#!/bin/sh\\necho ${name} %s' $p > $p; chmod +x $p; done`,
    );
  return { root, path, files, asked, host, progress, cache, find, tool };
}

const origin = (bin, program = "etcd") => execFileSync(join(bin, program), { encoding: "utf8" }).trim();

describe("a folder that the user names", () => {
  test("comes first, the option before the variable, and needs no Helm", async () => {
    const { root, host, find, cache } = await machine();
    for (const dir of ["a", "b"]) for (const p of PROGRAMS) if (p !== "helm") script(join(root, dir, p), "");
    host.env.LASTRITES_BIN_DIR = join(root, "a");
    expect(await find()).toBe(join(root, "a"));
    expect(await find({ binDir: join(root, "b") })).toBe(join(root, "b"));
    expect(fs.existsSync(cache)).toBe(false);
  });

  test("is never replaced by a download, and what it lacks is named", async () => {
    const { root, host, find, asked } = await machine();
    for (const p of ["etcd", "kube-apiserver", "kubectl"]) script(join(root, "envtest", p), "");
    fs.chmodSync(join(root, "envtest", "kubectl"), 0o644);
    host.env.LASTRITES_BIN_DIR = join(root, "envtest");
    await expect(find()).rejects.toThrow(/LASTRITES_BIN_DIR .* no executable kube-controller-manager, kubectl\./);
    expect(asked).toEqual([]);
  });
});

describe("conda-forge", () => {
  test.for([
    [["conda", "mamba", "micromamba"], "micromamba"],
    [["conda", "mamba"], "mamba"],
    [["conda"], "conda"],
  ])("of %j, %s is used", async ([installed, used]) => {
    const { find, tool, asked } = await machine();
    for (const name of installed) tool(name);
    expect(origin(await find())).toBe(`${String(used)} etcd`);
    expect(asked).toEqual([]);
  });

  test("is asked for the chosen version, on no other channel, by a tool that only MAMBA_EXE names", async () => {
    const { root, host, find, tool } = await machine();
    tool("micromamba", join(root, "opt"));
    host.env.MAMBA_EXE = join(root, "opt", "micromamba");
    host.env.LASTRITES_KUBE_VERSION = "v1.33.4\n";
    host.env.XDG_CACHE_HOME = join(root, "xdg");
    expect(await find()).toBe(join(root, "xdg/lastrites/kubernetes-1.33.4-linux-x64/bin"));
    expect(read(root, "args")).toContain(
      "--override-channels --channel conda-forge kubernetes-server=1.33.4 kubernetes-client=1.33.4 etcd kubernetes-helm",
    );
  });

  test("gives way to the next route if it fails, or installs too little", async () => {
    const { path, find } = await machine();
    script(join(path, "micromamba"), "exit 1");
    script(join(path, "conda"), "exit 0");
    expect(origin(await find())).toBe("official etcd");
  });
});

describe("official releases", () => {
  test("are installed with progress, and then come from the cache in silence", async () => {
    const { find, asked, progress, cache } = await machine();
    const bin = await find();
    expect(PROGRAMS.map((p) => origin(bin, p))).toEqual(PROGRAMS.map((p) => `official ${p}`));
    expect(progress.filter((line) => line.startsWith("Downloading"))).toHaveLength(5);
    expect(fs.readdirSync(cache)).toEqual([CACHED]);
    asked.length = progress.length = 0;
    expect(await find()).toBe(bin);
    expect([...asked, ...progress]).toEqual([]);
  });

  test.for([
    ["an altered program", "kubectl", "altered", /kubectl failed: its SHA-256 checksum is/],
    ["an altered archive", "etcd-v3.6.4-linux-amd64.tar.gz", "altered", /tar\.gz failed: its SHA-256 checksum is/],
    ["a missing checksum", "kubectl.sha256", undefined, /kubectl\.sha256 gave HTTP 404/],
    ["a page in place of a checksum", "kubectl.sha256", "<html>Sign in</html>", /no checksum is published/],
    ["checksums of other files", "SHA256SUMS", `${sha256("x")}  other.tar.gz\n`, /no checksum is published/],
    ["a broken connection", "kubectl", (r) => r.write("#!", () => r.destroy()), /Downloading .*kubectl failed/],
  ])("with %s leave nothing in the cache", async ([, name, content, message]) => {
    const { files, find, cache } = await machine();
    files.set(name, content);
    await expect(find()).rejects.toThrow(message as RegExp);
    expect(fs.readdirSync(cache)).toEqual([]);
  });
});

describe("the cache", () => {
  test("is filled once by callers that come together", async () => {
    const { find, asked, cache } = await machine();
    const bins = await Promise.all([find(), find(), find()]);
    expect(bins.map((bin) => origin(bin))).toEqual(Array(3).fill("official etcd"));
    expect(asked.filter((name) => name === "kubectl")).toHaveLength(1);
    expect(fs.readdirSync(cache)).toEqual([CACHED]);
  });

  test("is mended if a program has been removed from it", async () => {
    const { find } = await machine();
    fs.rmSync(join(await find(), "etcd"));
    expect(origin(await find())).toBe("official etcd");
  });

  test("keeps nothing of an install that was killed, and the next one succeeds", async () => {
    const { files, asked, host, find, cache } = await machine();
    const kubectl = files.get("kubectl");
    files.set("kubectl", (response) => response.write("#!"));
    const code = `const { findPrograms } = await import(${JSON.stringify(new URL("find.ts", import.meta.url))});
      await findPrograms({}, ${JSON.stringify(host)});`;
    const child = spawn(process.execPath, ["--import", "tsx", "--input-type=module", "-e", code], { stdio: "ignore" });
    onTestFinished(() => void child.kill("SIGKILL"));
    await waitFor(() => asked.includes("kubectl"));
    child.kill("SIGKILL");
    await waitFor(() => fs.readdirSync(cache).join() === `${CACHED}.lock`);
    files.set("kubectl", kubectl);
    expect(origin(await find(), "kubectl")).toBe("official kubectl");
    expect(fs.readdirSync(cache)).toEqual([CACHED]);
  });

  test("is not held by the lock of a machine that lost power", async () => {
    const { find, cache } = await machine();
    const abandoned = join(cache, `${CACHED}.partial-old`);
    fs.mkdirSync(abandoned, { recursive: true });
    fs.utimesSync(abandoned, 1, 1);
    fs.symlinkSync(abandoned, join(cache, `${CACHED}.lock`));
    expect(origin(await find())).toBe("official etcd");
  });

  test("says what to set if it cannot be written", async () => {
    const { root, find } = await machine();
    fs.writeFileSync(join(root, ".cache"), "");
    await expect(find()).rejects.toThrow(/Cannot write to the cache .* XDG_CACHE_HOME/);
  });
});

test("when no route works, the error gives each cause and what to install", async () => {
  const { path, host, find, asked } = await machine();
  host.platform = "darwin";
  await expect(find()).rejects.toThrow(/None of micromamba.*Linux only.*Install micromamba.*LASTRITES_BIN_DIR/s);
  script(join(path, "conda"), "echo no such package >&2; exit 1");
  await expect(find()).rejects.toThrow(/conda failed:\s+no such package/);
  host.platform = "win32";
  await expect(find()).rejects.toThrow("WSL");
  expect(asked).toEqual([]);
});

test.for(["1.34", "latest", "../1.34.3", "1.34.3 --x"])("%j is refused as a version", async (version) => {
  const { find } = await machine();
  await expect(find({ version })).rejects.toMatchObject({ code: "InvalidVersion" });
});
