import { describe, expect, test } from "vitest";
import { useRules, WRITES } from "./support.ts";

const { cluster, scene } = useRules();
const OLD = "example.com/old";
const condition = async (s, type) => (await s.stored()).status.conditions.find((one) => one.type === type);

describe.concurrent("removeOnly", () => {
  test("holds and releases only targets that have the finalizer, and leaves it when the rule goes", async (context) => {
    const s = await scene(context);
    const has = { finalizers: [OLD] };
    const [going, staying, without] = await Promise.all([s.app("a", has), s.app("staying", has), s.app("without")]);
    const thing = await s.thing();
    await s.enforce({ finalizer: OLD, removeOnly: true, dependents: [s.Thing] });
    expect(await s.finalizers(without)).toEqual([]);
    await cluster.remove(going);
    await s.held(going, "waits for Thing");
    const rule = await s.stored();
    await cluster.remove(rule);
    await s.is("Withdrawing");
    await cluster.remove(thing);
    await Promise.all([cluster.gone(going), cluster.gone(rule)]);
    expect(await s.finalizers(staying)).toEqual([OLD]);
  });

  test("with no dependents retires the finalizer from its targets at once, and from no others", async (context) => {
    const s = await scene(context);
    const old = { finalizers: [OLD, "example.com/other"], labels: { old: "yes" } };
    const [live, stuck, outside] = await Promise.all([
      s.app("live", old),
      s.app("stuck", old),
      s.app("outside", { finalizers: [OLD] }),
    ]);
    await cluster.remove(stuck);
    await s.enforce({ target: { ...s.App, selector: { matchLabels: old.labels } }, finalizer: OLD, removeOnly: true });
    expect(await Promise.all([live, stuck, outside].map(s.finalizers))).toEqual([
      ["example.com/other"],
      ["example.com/other"],
      [OLD],
    ]);
  });
});

test.concurrent("when and unless count only some objects, and follow their changes", async (context) => {
  const s = await scene(context);
  const [app, exempt] = await Promise.all([s.app(), s.app("exempt", { spec: { scratch: true } })]);
  const phased = (name, phase) => s.thing(name, { spec: { phase } });
  const [running] = await Promise.all([phased("running", "Running"), phased("done", "Succeeded")]);
  await s.enforce({
    target: { ...s.App, unless: { fields: { ".spec.scratch": true } } },
    dependents: [{ ...s.byLabel(), unless: { fields: { ".spec.phase": ["Succeeded", "Failed"] } } }],
  });
  expect(await s.finalizers(exempt)).toEqual([]);
  await s.patch(exempt, { spec: { scratch: false } });
  await s.guarded(exempt);
  await cluster.remove(app);
  await s.held(app, /^waits for Thing \S+running$/);
  expect((await s.why(app)).map(({ culprit }) => culprit.name)).toContain("running");
  expect(JSON.stringify(await s.why(app))).not.toContain("/done");
  await s.patch(running, { spec: { phase: "Failed" } });
  await cluster.gone(app);
});

test.concurrent("a rule that cannot mean what it seems to warns in its status, in audit and in rbac", async (context) => {
  const s = await scene(context);
  const rule = await s.rule({ dependents: [{ ...s.Thing, match: { fields: { ".status.phase": "!Succeeded" } } }] });
  await s.start();
  const advice = "write unless: {fields: {.status.phase: Succeeded}}";
  expect((await s.is()).message).toContain(advice);
  const input = JSON.stringify(rule);
  const [audit, rbac] = await Promise.all([
    cluster.runCli(["audit", "--from", "-", "-o", "json"], { input }),
    cluster.runCli(["rbac", "-f", "-"], { input }),
  ]);
  expect(JSON.parse(audit.stdout).findings).toMatchObject([
    { code: "RuleMisleading", remedy: expect.stringContaining(advice) },
  ]);
  expect(rbac).toMatchObject({ code: 0, stderr: expect.stringContaining(advice) });
  await s.rule({ dependents: [s.Thing] });
  await s.is();
  expect((await s.stored()).status.warnings).toBeUndefined();
});

test.concurrent("dryRun writes only its own status, shows what it would delete, and cannot come back", async (context) => {
  const s = await scene(context);
  const [app, stuck, thing] = await Promise.all([
    s.app(),
    s.app("stuck", { finalizers: [OLD] }),
    s.thing(),
    s.app("idle"),
    s.thing("of-stuck", { labels: { app: "stuck" } }),
    s.thing("kept", { annotations: { "lastrites.dev/keep": "true" } }),
  ]);
  await cluster.remove(stuck);
  const spec = { finalizer: OLD, dependents: [s.byLabel("Cascade")] };
  await Promise.all([s.start(), s.rule({ ...spec, dryRun: true })]);
  await s.is("DryRun");
  expect((await s.stored()).status.preview).toMatchObject({
    targets: 3,
    wouldHold: 2,
    wouldDelete: 2,
    sample: [
      { object: { name: "a" }, wouldDelete: [{ name: "t" }] },
      { object: { name: "stuck" }, wouldDelete: [{ name: "of-stuck" }] },
      { object: { name: "idle" }, message: "if deleted, it would go at once" },
    ],
  });
  await s.thing("another");
  await s.poll(async () => (await s.stored()).status.preview.wouldDelete).toBe(3);
  const writes = s.proxy.requests({ method: WRITES }).map(({ resource, subresource }) => `${resource}/${subresource}`);
  expect(new Set(writes)).toEqual(new Set(["deletionrules/status"]));

  await s.rule(spec);
  await s.is();
  expect((await s.stored()).status.preview).toBeUndefined();
  await s.held(stuck, "cannot show that it was in force");
  await expect(s.rule({ ...spec, dryRun: true })).rejects.toThrow("dryRun cannot be turned on again");
  await cluster.remove(app);
  await cluster.gone(thing);
});

describe.concurrent("a deadline", () => {
  async function overdue(context, deadline, ...flags) {
    const s = await scene(context);
    const [app, thing] = await Promise.all([s.app(), s.thing()]);
    const [operator] = await Promise.all([s.start(...flags), s.rule({ dependents: [s.byLabel()], deadline })]);
    await s.is();
    expect(await condition(s, "DeadlineExceeded")).toMatchObject({ status: "False" });
    await cluster.remove(app);
    const reasons = async () => (await s.events(app)).map(({ reason }) => reason);
    return { s, app, thing, operator, reasons };
  }

  test("that reports raises a condition, an Event and a metric, and keeps holding", async (context) => {
    const { s, app, thing, operator, reasons } = await overdue(
      context,
      { after: "2s" },
      "--metrics-bind-address=127.0.0.1:0",
    );
    await s
      .poll(() => condition(s, "DeadlineExceeded"))
      .toMatchObject({ status: "True", message: expect.stringContaining("waits for Thing") });
    await s.poll(reasons).toContain("DeadlineExceeded");
    const [, port] = /"port":(\d+)/.exec(operator.output);
    expect(await (await fetch(`http://127.0.0.1:${port}/metrics`)).text()).toContain(
      `lastrites_rule_overdue_objects{rule="${s.name}"} 1`,
    );
    await s.held(app, "deadline passed");
    await cluster.remove(thing);
    await s.poll(() => condition(s, "DeadlineExceeded")).toMatchObject({ status: "False" });
  });

  test("that releases lets the target go, and records what was left", async (context) => {
    const { s, app, thing, reasons } = await overdue(context, { after: "2s", then: "Release" });
    await cluster.gone(app);
    await s
      .poll(async () => (await s.stored()).status.released)
      .toMatchObject({ count: 1, latest: [{ object: { name: "a" }, heldBy: [{ name: "t" }] }] });
    expect(await reasons()).toContain("ReleasedAtDeadline");
    expect(await s.live(thing)).toBe(true);
  });

  test("that passed while the operator was down lets it try the Cascade first, and releases if that fails", async (context) => {
    const s = await scene(context);
    const [a, b, thing, undeletable] = await Promise.all([
      s.app(),
      s.app("b"),
      s.thing(),
      s.thing("u", { labels: { app: "b" } }),
    ]);
    const operator = await s.enforce({
      dependents: [s.byLabel("Cascade")],
      deadline: { after: "0s", then: "Release" },
    });
    await operator.kill("SIGKILL");
    await Promise.all([cluster.remove(a), cluster.remove(b)]);
    s.proxy.fail({ verb: "delete", name: "u" }, { status: 403 });
    await s.start();
    await Promise.all([a, b, thing].map((object) => cluster.gone(object)));
    expect(await s.live(undeletable)).toBe(true);
    await s
      .poll(async () => (await s.stored()).status.released?.latest)
      .toMatchObject([{ message: expect.stringContaining("cannot delete Thing") }]);
  });
});
