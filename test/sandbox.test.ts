import { existsSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { cleanup, spawnCli, spawnProgram } from "./support/index.ts";

afterAll(cleanup);

test("the sandbox enforces a rule through the kubeconfig that it prints, and Ctrl-C removes it", async () => {
  const sandbox = await spawnCli(["sandbox"]);
  const output = await sandbox.waitForOutput("Press Ctrl-C", 150_000);
  const [, kubeconfig, bin] = /KUBECONFIG=(\S+)\n.*PATH":(\S+)/.exec(output);
  const kubectl = (...words) => spawnProgram(join(bin, "kubectl"), words, { kubeconfig }).exited;
  await kubectl("apply", "-f", join(import.meta.dirname, "../examples/rules/refuse/secret-in-use.yaml"));
  expect(await kubectl("wait", "--for=condition=Ready", "deletionrule/secret-in-use", "--timeout=60s")).toMatchObject({
    code: 0,
  });
  expect(await sandbox.kill("SIGINT")).toMatchObject({ code: 0 });
  expect(existsSync(kubeconfig)).toBe(false);
});
