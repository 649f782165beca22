import { copyFileSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { describe, expect, test } from "vitest";
import { DELETION_RULE } from "../../src/model/rules/spec.ts";
import { customResourceDefinitions } from "../../src/operator/crds.ts";
import { cliPath } from "../support/cli.ts";
import { scratch, spawnProgram, useCluster, waitFor } from "../support/index.ts";
import { CHART, finalizersOf, isReady, LEASE, output, root } from "./support.ts";

const cluster = useCluster({ controllerManager: false });
const SERVING = ["--metrics-bind-address=127.0.0.1:0", "--health-probe-bind-address=127.0.0.1:0"];
const WRITES = ["POST", "PUT", "PATCH", "DELETE"];
const leads = (operator) => operator.stderr.includes('"msg":"started"');
const logOf = (operator) =>
  operator.stderr
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

async function ask(operator, path, method = "GET") {
  const [, port] = /"port":(\d+)/.exec(await operator.waitForOutput(/"port":\d+,/));
  const response = await fetch(`http://127.0.0.1:${port}${path}`, { method });
  return { status: response.status, text: await response.text() };
}
const becomesReady = (operator) => waitFor(async () => (await ask(operator, "/readyz")).status === 200);

async function metrics(operator) {
  const lines = (await ask(operator, "/metrics")).text.split("\n").filter((line) => /^\w/.test(line));
  return Object.fromEntries(lines.map((line) => [line.replace(/ \S+$/, ""), Number(line.split(" ").at(-1))]));
}

/** Kinds, a namespace for Leases and a label of its own. */
async function scene({ onTestFinished, expect }) {
  const name = cluster.unique("scene");
  const [App, Part, namespace] = await Promise.all([
    cluster.defineCrd({ kind: "App" }),
    cluster.defineCrd({ kind: "Part" }),
    cluster.namespace(),
  ]);
  return {
    expect,
    name,
    namespace,
    app: (app) => cluster.apply({ ...App, metadata: { name: app, namespace } }),
    part: () => cluster.apply({ ...Part, metadata: { name: "part", namespace } }),
    rule: (rule = name, { labels = {}, target = App } = {}) =>
      cluster.apply({
        ...DELETION_RULE,
        metadata: { name: rule, labels: { scene: name, ...labels } },
        spec: { target, dependents: [Part] },
      }),
    start: async ({ flags = [], selector = `scene=${name}`, kubeconfig = cluster.kubeconfig } = {}) => {
      const operator = await cluster.spawnCli(["operator", "-n", namespace, "-l", selector, ...SERVING, ...flags], {
        kubeconfig,
      });
      onTestFinished(() => operator.kill("SIGKILL"));
      return operator;
    },
    guards: (object, rule = name) =>
      expect.poll(() => finalizersOf(cluster, object)).toContain(`lastrites.dev/${rule}`),
  };
}

test("the image's entry point, alone in a folder, says that the definitions are missing, and recovers", async (context) => {
  const { name, app, rule, guards } = await scene(context);
  const dockerfile = readFileSync(root("Dockerfile"), "utf8");
  const [, copied, folder] = /^COPY (dist\/\S+\.cjs) .* (\S+)$/m.exec(dockerfile);
  const [[node, script], command] = ["ENTRYPOINT", "CMD"].map((word) =>
    JSON.parse(new RegExp(`^${word} (.*)$`, "m").exec(dockerfile)[1]),
  );
  expect([node, script]).toEqual(["node", join(folder, basename(copied))]);
  expect(copied).toBe(JSON.parse(readFileSync(root("package.json"), "utf8")).bin.lastrites);
  const cwd = join(scratch().dir, "image");
  mkdirSync(cwd);
  copyFileSync(await cliPath(), join(cwd, basename(script)));
  const words = [basename(script), ...command, ...SERVING, "-l", `scene=${name}`];
  const operator = spawnProgram(process.execPath, words, {
    cwd,
    kubeconfig: cluster.kubeconfig,
    env: { NODE_PATH: undefined, HOME: cwd },
  });

  await operator.waitForOutput("lastrites install --crds-only");
  expect(await ask(operator, "/readyz")).toMatchObject({ status: 503, text: expect.stringContaining("not installed") });
  expect(await ask(operator, "/healthz")).toMatchObject({ status: 200 });
  // Helm's upgrade adds no definition, so rules must work without that of Protections.
  await cluster.apply(customResourceDefinitions().filter(({ spec }) => spec.names.kind !== "Protection"));
  await waitFor(() => rule());
  await guards(await app("a"));
  await becomesReady(operator);
  await operator.waitForOutput("Protections are not enforced, since their definition is not installed");
  await output(cluster.runCli(["install", "--crds-only"]));
  expect(await metrics(operator)).toHaveProperty("process_resident_memory_bytes");

  expect(await operator.kill()).toMatchObject({ code: 0, stdout: "" });
  expect(logOf(operator).at(-1)).toMatchObject({ level: "info", msg: "stopped" });
  expect(readdirSync(cwd)).toEqual([basename(script)]);
});

describe.concurrent("the operator", () => {
  test("reports each rule, and stays ready beside a bad one", async (context) => {
    const { expect, name, app, part, rule, start, guards } = await scene(context);
    const bad = `${name}-bad`;
    const [operator, target, stored, dependent] = await Promise.all([
      start(),
      app("a"),
      rule(),
      part(),
      rule(bad, { target: { apiVersion: "v1", kind: "Nothing" } }),
    ]);
    await guards(target);
    await cluster.remove(target);
    const of = (metric, which = name) => `lastrites_rule_${metric}{rule="${which}"}`;
    await expect
      .poll(() => metrics(operator))
      .toMatchObject({ [of("held_objects")]: 1, [of("targets")]: 1, [of("ready")]: 1, [of("ready", bad)]: 0 });
    await becomesReady(operator);

    const age = async () => (Date.now() - Date.parse((await cluster.get(target)).metadata.deletionTimestamp)) / 1000;
    const [before, scraped, after] = [await age(), await metrics(operator), await age()];
    expect(scraped[of("oldest_hold_seconds")]).toBeGreaterThanOrEqual(before);
    expect(scraped[of("oldest_hold_seconds")]).toBeLessThanOrEqual(after);
    expect(scraped[`controller_runtime_reconcile_total{controller="rule/${name}",result="success"}`]).toBeGreaterThan(
      0,
    );
    expect(
      scraped[`rest_client_requests_total{code="200",host="${new URL(cluster.server).host}",method="PATCH"}`],
    ).toBeGreaterThan(0);
    const served = (await ask(operator, "/metrics")).text.match(/(?<=# TYPE )\w+/g);
    const alerted = readFileSync(join(CHART, "alerts.yaml"), "utf8").match(
      /\b(lastrites|leader|controller|workqueue)_\w+/g,
    );
    expect(served).toEqual(expect.arrayContaining(alerted));
    expect([(await ask(operator, "/nothing")).status, (await ask(operator, "/metrics", "POST")).status]).toEqual([
      404, 405,
    ]);

    await cluster.remove(dependent);
    await expect
      .poll(() => metrics(operator))
      .toMatchObject({ [of("held_objects")]: 0, [of("oldest_hold_seconds")]: 0 });
    await cluster.remove(stored);
    await expect
      .poll(async () => Object.keys(await metrics(operator)).filter((series) => series.includes(`${name}"`)))
      .toEqual([]);
  });

  test("is not ready without the right to read rules, and says so when its port is taken", async (context) => {
    const { expect, start } = await scene(context);
    const operator = await start({ kubeconfig: cluster.kubeconfigFor({ token: cluster.tokens.limited }) });
    await expect
      .poll(() => ask(operator, "/readyz"))
      .toMatchObject({ status: 503, text: expect.stringContaining("cannot read") });
    const { port } = logOf(operator).find(({ msg }) => msg === "listening");
    const second = await start({ flags: [`--metrics-bind-address=127.0.0.1:${port}`] });
    expect(await second.exited).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/cannot serve \/metrics.*in use/),
    });
  });

  test("has a ready standby, which takes over from a leader that stops and from one that is killed", async (context) => {
    const { expect, app, part, rule, start, guards } = await scene(context);
    const leading = async (operator) =>
      Object.entries(await metrics(operator)).find(([series]) => series.startsWith("leader_"))[1];
    // So long that only a hand-over can explain the next leader.
    const [first] = await Promise.all([start({ flags: ["--lease-duration=300"] }), rule()]);
    const [target, dependent] = await Promise.all([app("a"), part()]);
    await guards(target);
    const second = await start({ flags: ["--lease-duration=9"] });
    await becomesReady(second);
    expect([await leading(first), await leading(second)]).toEqual([1, 0]);

    await output(first.kill());
    await guards(await app("b"));
    expect(await leading(second)).toBe(1);
    const third = await start({ flags: ["--lease-duration=9"] });
    await cluster.remove(target);
    await second.kill("SIGKILL");
    await cluster.remove(dependent);
    await cluster.gone(target);
    expect(leads(third)).toBe(true);
  });

  test("writes nothing after a pause past its Lease, and exits", async (context) => {
    const { expect, app, rule, start, guards } = await scene(context);
    const flags = ["--lease-duration=9"];
    const proxy = await cluster.proxy();
    const [leader] = await Promise.all([start({ flags, kubeconfig: proxy.kubeconfig }), rule()]);
    await guards(await app("before"));
    const standby = await start({ flags });
    await becomesReady(standby);

    process.kill(leader.pid, "SIGSTOP");
    // These wait in its sockets, and each asks for a write.
    const apps = await Promise.all(["a", "b", "c"].map(app));
    for (const one of apps) await guards(one);
    expect(leads(standby)).toBe(true);
    const writes = proxy.requests({ method: WRITES }).length;
    expect(writes).toBeGreaterThan(0);
    expect((await leader.kill("SIGCONT")).code).toBe(1);
    expect(proxy.requests({ method: WRITES }).slice(writes)).toEqual([]);
    expect(logOf(leader).at(-1)).toMatchObject({ level: "error", code: "LeadershipLost" });
    expect(standby.done).toBe(false);
  });

  test("splits rules between shards, each with a Lease, and hands one over without letting go", async (context) => {
    const { expect, name, namespace, app, part, rule, start, guards } = await scene(context);
    const [east, west] = ["east", "west"].map((side) => `${name}-${side}`);
    const operators = await Promise.all(
      [`scene=${name},side=east`, `side!=east, scene=${name}`].map((selector) => start({ selector })),
    );
    const [target] = await Promise.all([app("a"), part(), rule(east, { labels: { side: "east" } }), rule(west)]);
    await Promise.all([guards(target, east), guards(target, west), isReady(cluster, east), isReady(cluster, west)]);
    const holders = async (operator) => {
      const scraped = await metrics(operator);
      return [east, west].filter((one) => scraped[`lastrites_rule_held_objects{rule="${one}"}`] === 1);
    };
    await cluster.remove(target);
    await expect.poll(() => Promise.all(operators.map(holders))).toEqual([[east], [west]]);
    expect(await cluster.client.list(LEASE, { namespace })).toHaveLength(2);

    await rule(west, { labels: { side: "east" } });
    await expect.poll(() => Promise.all(operators.map(holders))).toEqual([[east, west], []]);
    expect(await finalizersOf(cluster, target)).toHaveLength(2);
  });
});
