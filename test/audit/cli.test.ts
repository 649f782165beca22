import { expect, test } from "vitest";
import { parse } from "yaml";
import { runCli } from "../support/index.ts";

const queue = (name: string) => `
apiVersion: example.com/v1
kind: Queue
metadata: {name: ${JSON.stringify(name)}, finalizers: [example.com/drain]}
---`;
const OPERATOR = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: queue-operator}
spec: {template: {spec: {containers: [{name: main, image: example.com/queue-operator}]}}}
---`;
const WARNING = OPERATOR + queue("orders");
const ERROR = `
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: agent, ownerReferences: [{apiVersion: v1, kind: Secret, name: key, uid: "1"}]}
---`;

const audit = (input: string, ...args: string[]) => runCli(["audit", "--from", "-", "-n", "shop", ...args], { input });

test.concurrent.for([
  [OPERATOR, [], 0],
  [WARNING, [], 2],
  [WARNING, ["--fail-on", "error"], 0],
  [WARNING + ERROR, ["--fail-on=error"], 2],
  [ERROR, ["--fail-on", "never"], 0],
  [WARNING + ERROR, ["--ignore", "namespacedowner"], 2],
  [WARNING + ERROR, ["--ignore", "NamespacedOwner", "--ignore", "OwnerCycle, ControllerInNamespace"], 0],
  ["", [], 1],
] as const)("exit code %#", async ([input, args, code], { expect }) => {
  expect((await audit(input, ...args)).code).toBe(code);
});

test("a mistyped code is an error", async () => {
  const result = await audit(WARNING, "--ignore", "OwnerCylce");
  expect(result).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining("did you mean OwnerCycle?") });
});

test("JSON and YAML have the same report", async () => {
  const report = JSON.parse((await audit(WARNING, "-o", "json")).stdout);
  const object = { apiVersion: "example.com/v1", kind: "Queue", namespace: "shop", name: "orders" };
  const texts = {
    message: expect.stringContaining("queue-operator"),
    remedy: expect.stringContaining("queue-operator"),
  };
  expect(report).toMatchObject({
    findings: [{ code: "ControllerInNamespace", severity: "warning", object, ...texts }],
    unread: [],
  });
  expect(parse((await audit(WARNING, "-o", "yaml")).stdout)).toEqual(report);
});

test("many objects with one finding are one block, and their names stay text", async () => {
  const queues = Array.from({ length: 300 }, (_, i) => queue(`q${i}`));
  const { stdout } = await audit(OPERATOR + queue("\u001b[2J") + queues.join(""));
  expect(stdout).toContain("301 Queues (shop/\\u001b[2J, shop/q0 and 299 more) (likely)\n");
  expect(stdout.match(/Do this/g)).toHaveLength(1);
});

test("manifests pass once the suggested rules are among them", async () => {
  for (const format of ["text", "json"]) {
    const { code, stdout } = await audit(WARNING, "--suggest-rules", "-o", format);
    expect([code, (await audit(`${WARNING}\n${stdout}`)).code]).toEqual([2, 0]);
  }
});
