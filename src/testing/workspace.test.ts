import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { waitFor } from "./wait-for.ts";

// A zombie has ended, though a container's first process may never reap it.
const alive = (pid) => /^\s*[^\sZ]/.test(spawnSync("ps", ["-o", "stat=", "-p", pid], { encoding: "utf8" }).stdout);

const owner = `
  import { Workspace } from ${JSON.stringify(new URL("workspace.ts", import.meta.url))};
  import { waitFor } from ${JSON.stringify(new URL("wait-for.ts", import.meta.url))};
  const workspace = new Workspace();
  const daemon = workspace.start("/bin/sh", ["-c", "trap '' INT TERM; echo $$; exec sleep 600"], process.env);
  console.log(JSON.stringify({ dir: workspace.dir, pid: await waitFor(daemon.logTail) }));
  process.stdin.once("data", () => { throw new Error("crash"); });`;

test.for(["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL", "an uncaught error"])("nothing outlives %s", async (end) => {
  const child = spawn(process.execPath, ["--import", "tsx", "--input-type=module", "-e", owner], { detached: true });
  onTestFinished(() => void child.kill("SIGKILL"));
  const { dir, pid } = JSON.parse(String(await once(child.stdout, "data")));
  expect([existsSync(dir), alive(pid)]).toEqual([true, true]);
  // To the whole group, as a terminal or a CI runner sends it.
  if (end.startsWith("SIG")) process.kill(-child.pid!, end);
  else child.stdin.write("now");
  await waitFor(() => !existsSync(dir) && !alive(pid));
});
