// Upgrading from the first release, and going back to it, with that release's real operator.
import { execFile } from "node:child_process";
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { beforeAll, describe, expect, test } from "vitest";
import { DELETION_RULE } from "../../src/model/rules/spec.ts";
import { scratch, spawnProgram, waitFor } from "../support/index.ts";
import { useRules } from "./support.ts";

const FIRST_RELEASE = "00279ab";
const UPGRADE_FIRST = "upgrade or start the operator first";
const ConfigMap = { apiVersion: "v1", kind: "ConfigMap" };
const { cluster, scene } = useRules();

let program;
beforeAll(async () => {
  const run = promisify(execFile);
  const [root, cwd] = [join(import.meta.dirname, "../.."), join(scratch().dir, "first-release")];
  mkdirSync(cwd);
  await run("git", ["archive", "-o", join(cwd, "source.tar"), FIRST_RELEASE], { cwd: root });
  await run("tar", ["-xf", "source.tar"], { cwd });
  symlinkSync(join(root, "node_modules"), join(cwd, "node_modules"));
  await run(process.execPath, ["-e", 'import("./scripts/bundle.mjs").then(({ bundle }) => bundle("lastrites.cjs"))'], {
    cwd,
  });
  program = join(cwd, "lastrites.cjs");
});

function startFirstRelease(s, { onTestFinished }) {
  const args = [program, "operator", "--no-leader-election", "--selector", `scene=${s.name}`];
  const operator = spawnProgram(process.execPath, args, { kubeconfig: s.proxy.kubeconfig });
  onTestFinished(() => operator.kill("SIGKILL"));
  return operator;
}

const unlessRetained = (s) => ({ ...s.byLabel("Cascade"), unless: { fields: { ".spec.retain": "true" } } });
const deletes = (s) => s.proxy.requests({ method: "DELETE" });

describe.concurrent("with the new definitions and the old operator", () => {
  test.for([
    ["dryRun", (s) => ({ dryRun: true, dependents: [s.byLabel("Cascade")] })],
    ["unless", (s) => ({ dependents: [unlessRetained(s)] })],
    ["removeOnly", (s) => ({ removeOnly: true, dependents: [s.byLabel()] })],
  ])("a new rule with %s is left for the new operator", async ([, spec], context) => {
    const s = await scene(context);
    const finalizer = "example.com/old";
    const [stuck, other, thing] = await Promise.all([
      s.app("a", { finalizers: [finalizer] }),
      s.app("other"),
      s.thing("t", { spec: { retain: true } }),
    ]);
    await cluster.remove(stuck);
    await s.rule({ finalizer, ...spec(s) });
    const old = startFirstRelease(s, context);
    await waitFor(() => old.output.split(UPGRADE_FIRST).length > 3);
    expect([await s.finalizers(stuck), await s.finalizers(other), deletes(s)]).toEqual([[finalizer], [], []]);
    await old.kill();
    await s.start();
    await s.is(spec(s).dryRun ? "DryRun" : "Enforcing");
    expect(await s.live(thing)).toBe(true);
  });

  test("a rule that is deleted before the new operator has seen it goes once that runs", async (context) => {
    const s = await scene(context);
    const spec = { target: s.App, dependents: [unlessRetained(s)] };
    const metadata = { name: s.name, labels: { scene: s.name }, finalizers: ["example.com/latch"] };
    const rule = await cluster.apply({ ...DELETION_RULE, metadata, spec });
    await cluster.remove(rule);
    const unlatch = () => s.patch(rule, { metadata: { finalizers: null } });
    await expect(unlatch()).rejects.toThrow(UPGRADE_FIRST);
    await s.start();
    await waitFor(unlatch);
  });

  test("it adds no finalizer under a rule with a deadline", async (context) => {
    const s = await scene(context);
    const app = await s.app();
    await s.rule({ dependents: [s.byLabel()], deadline: { after: "1h" } });
    await startFirstRelease(s, context).waitForOutput(UPGRADE_FIRST);
    expect(await s.finalizers(app)).toEqual([]);
  });
});

test.concurrent("a stored rule works on under both operators, and takes new fields only under the new one", async (context) => {
  const s = await scene(context);
  const named = (name) => Promise.all([s.app(name), s.thing(name, { labels: { app: name } })]);
  const [before, waiting, between] = await Promise.all(["before", "waiting", "between"].map(named));
  const gate = await s.make(ConfigMap, "gate", { labels: { app: "waiting" } });
  const wait = { ...s.byLabel(), ...ConfigMap };
  await s.rule({ dependents: [wait, s.byLabel("Cascade")] });
  const old = startFirstRelease(s, context);
  await s.is();
  await s.nextSecond(2);
  await Promise.all([cluster.remove(before[0]), cluster.remove(waiting[0])]);
  await Promise.all([cluster.gone(before[1]), s.held(waiting[0])]);
  await expect(s.rule({ dependents: [wait, unlessRetained(s)] })).rejects.toThrow(UPGRADE_FIRST);
  await old.kill();

  await cluster.remove(between[0]);
  await cluster.remove(gate);
  expect(JSON.stringify(await s.why(between[0]))).not.toContain("in force");
  await s.start();
  await Promise.all([...waiting, ...between].map((object) => cluster.gone(object)));
  await waitFor(async () => (await s.stored()).status.supportedFields);
  await s.rule({ dependents: [wait, unlessRetained(s)] });
  await s.is();
});

test.concurrent("a rule that the old operator enforced and that is invalid now holds, and says why", async (context) => {
  const s = await scene(context);
  const victim = await cluster.namespace();
  const Tenant = await cluster.defineCrd({ kind: "Tenant", group: `${s.name}.example.com`, scope: "Cluster" });
  const tenant = await cluster.apply({ ...Tenant, metadata: { name: victim } });
  const match = { labels: { "kubernetes.io/metadata.name": "$(name)" } };
  await s.rule({ target: Tenant, dependents: [{ apiVersion: "v1", kind: "Namespace", match, onDelete: "Cascade" }] });
  const old = startFirstRelease(s, context);
  await s.is();
  await old.kill();
  await cluster.remove(tenant);
  await s.start();
  const problem = "only repeats the dependent's name";
  expect((await s.is("InvalidRule")).message).toContain(problem);
  await s.held(tenant, problem);
  expect(JSON.stringify(await s.why(tenant))).toContain(problem);
  expect((await cluster.runCli(["audit", "-A", "-o", "json"])).stdout).toContain(problem);
  expect(deletes(s)).toEqual([]);
});

test.concurrent("after a rollback, the old operator deletes nothing under unless, and covers nothing under dryRun", async (context) => {
  const s = await scene(context);
  const [app] = await Promise.all([s.app(), s.thing("t", { spec: { retain: true } })]);
  const trial = `trial-${s.name}`;
  await s.rule({ dryRun: true, dependents: [s.byLabel("Cascade")] }, trial);
  const operator = await s.enforce({ dependents: [unlessRetained(s)] });
  await s.is("DryRun", trial);
  await operator.kill();
  const old = startFirstRelease(s, context);
  await old.waitForOutput("a rule under dryRun covers no object");
  await cluster.remove(app);
  await s.held(app, "nothing is deleted until the admission policy is in force");
  expect([await s.finalizers(app), deletes(s)]).toEqual([[s.finalizer], []]);
});
