import { fileURLToPath } from "node:url";
import { describe, expect, test } from "vitest";
import { runCli, scratch } from "../support/index.ts";

const saved = fileURLToPath(new URL("../../src/kube/snapshot/version-1.fixture", import.meta.url));

describe.concurrent("with no cluster", () => {
  test.each([
    [["wyh"], /Did you mean why/],
    [["why", "--tokn=CANARY"], /unknown option '--tokn'/],
    [["why", "-o", "wide"], /Choose from text, json, yaml, html, dot/],
    [["why", "--from", "absent.yaml"], /cannot read absent.yaml: no such file/],
    [["why", "--from", saved, "configmpa/parent"], /did you mean configmap\?/],
    [["why", "--from", saved, "\x1b[2J/x"], /no kind "\\u001b\[2J"/],
    [["why", "--from", "-", "-f", "-"], /cannot both read standard input/],
    [["snapshot", "--from", saved, "-o", "absent/x.json"], /cannot write absent\/x.json: no such file/],
    [["completion", "tcsh"], /bash, zsh, fish/],
    [["uninstall", "cert-manager"], /removes lastrites itself.*delete --release/],
  ])("%j is a short error", async (args, message) => {
    const { code, stdout, stderr } = await runCli(args);
    expect([code, stdout, stderr]).toEqual([1, "", expect.stringMatching(message)]);
    expect(stderr).not.toMatch(/CANARY|^\s+at /m);
  });

  test.each(["text", "json", "yaml", "html", "dot"])(
    "-o=%s has what was not read, and no colour in a pipe",
    async (format) => {
      const { code, stdout } = await runCli(["why", "--from", saved, "-n", "shop", "cm", "parent", `-o=${format}`]);
      expect([code, stdout]).toEqual([2, expect.stringContaining("outside namespace shop")]);
      expect(stdout).not.toContain("\x1b");
    },
  );

  test("-f finds the objects of a file, in the namespace that -n gives", async () => {
    const file = scratch().write("parent.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: parent}}");
    const { stdout } = await runCli(["why", "--from", saved, "-n", "shop", "-f", file, "-o", "json"]);
    expect(JSON.parse(stdout).targets.map(({ object }) => object.uid)).toEqual(["1"]);
  });

  test.each([
    [["why", "-o", "j"], "json\n:4\n"],
    [["why", "--output=y"], "--output=yaml\n:4\n"],
    [["why", "--from", ""], ":0\n"],
    [["why", "--from", saved, "-nshop", "cm", "parent", ""], "child\n:4\n"],
    [["why", `--from=${saved}`, "cm/parent", "conf"], "configmaps/\n:6\n"],
    [["why", "ns/"], ":4\n"],
  ])("completes %j", async (words, stdout) => {
    expect(await runCli(["__complete", ...words])).toEqual({ code: 0, stdout, stderr: "" });
  });
});
