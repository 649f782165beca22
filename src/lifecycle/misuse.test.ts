// Calls as a JavaScript user might write them, with no compiler to object. Nothing here sends a request.
import { expect, test } from "vitest";
import { addFinalizer, connect, Manager, notYet, readManifests, requeueAfter, syncChildren } from "../index.ts";
import { readApplyResult, readCleanupResult } from "./controller/results.ts";

const MAP = { apiVersion: "v1", kind: "ConfigMap" };
const POD = { apiVersion: "v1", kind: "Pod" };
const OFFLINE = { server: "https://127.0.0.1:1", token: "none" };
const finalizer = "example.com/cleanup";
const client: any = connect(OFFLINE);
const manager = (options = {}): any => new Manager({ name: "test", client, ...options });
const control = (options) => manager().control(MAP, options);
const ref = { ...MAP, namespace: "a", name: "b" };
const owner = { ...MAP, metadata: { namespace: "a", name: "b", uid: "u" } };
const run = () => {};
const enforce = (rule, options?) =>
  manager().enforce({ name: "rule", target: MAP, dependents: [POD], ...rule }, options);
const mirror = (options) => manager().mirror({ name: "copies", source: { ...MAP, client }, ...options });

const TAKES_SELECTOR = {
  selector: (selector) => control({ selector }),
  shard: (shard) => control({ shard }),
  "retired.children": (selector) => control({ retired: { children: [{ ...POD, selector }] } }),
  watch: (selector) => control({}).watch(POD, { by: "owner", selector }),
  list: (selector) => client.list(POD, { selector }),
};

test.for(Object.keys(TAKES_SELECTOR))("%s refuses each selector that would match everything", async (name) => {
  for (const [selector, message] of [
    [{ app: "web" }, 'a selector has no field "app": write it as {matchLabels: {app: "web"}}'],
    ["app=web", "a selector must be an object"],
    [["app=web"], "a selector must be an object"],
    [new Map([["app", "web"]]), "a selector must be an object"],
    [{ matchlabels: { app: "web" } }, "did you mean matchLabels?"],
    [{ matchLabels: new Map([["app", "web"]]) }, "matchLabels must be an object"],
    [{ matchLabels: { app: undefined } }, "each value of label app must be a string"],
    [{ matchExpressions: { key: "app", operator: "Exists" } }, "matchExpressions must be a list"],
    [{ matchExpressions: [{ key: "app", operator: "NotIn", values: "web" }] }, "where values is a list"],
  ]) {
    const refusal = { code: "InvalidSelector", message: expect.stringContaining(message as string) };
    await expect(async () => TAKES_SELECTOR[name](selector)).rejects.toMatchObject(refusal);
  }
});

class Misspelt {
  finalizer = finalizer;
  cleanUp() {}
}

// prettier-ignore
test.for<[string, () => unknown]>([
  ["controller configmap: unknown option cleanUp; did you mean cleanup?", () => control({ finalizer, cleanUp: run })],
  ["unknown option cleanUp; did you mean cleanup?", () => control(new Misspelt())],
  ["unknown option reconcile; did you mean apply?", () => control({ reconcile: run })],
  ["unknown option finalizers; did you mean finalizer?", () => control({ finalizers: [finalizer] })],
  ["unknown option destroy; the options are name, finalizer, apply", () => control({ finalizer, destroy: run })],
  ["unknown option timeout; did you mean timeoutMs?", () => control({ timeout: 5 })],
  ["unknown option retired.finalizer; did you mean finalizers?", () => control({ retired: { finalizer: "old" } })],
  ["retired.finalizers must be a list, not a string", () => control({ retired: { finalizers: "old" } })],
  ["retired.children[0].labels; did you mean selector?", () => control({ retired: { children: [{ ...POD, labels: {} }] } })],
  ["cleanup must be a function, not a promise", () => control({ finalizer, cleanup: Promise.resolve() })],
  ["cleanup must be a function, not an object", () => control({ finalizer, cleanup: { name: "a", run } })],
  ["cleanup[0] must be an object, not a function", () => control({ finalizer, cleanup: [run] })],
  ["cleanup[0].run is required", () => control({ finalizer, cleanup: [{ name: "a", handler: run }] })],
  ['must be one of generation, labels, annotations, not "spec"', () => control({ filter: ["spec"] })],
  ["indexes.secret must be a function", () => control({ indexes: { secret: ".spec.secret" } })],
  ["namespace must be a string, not a list", () => control({ namespace: ["a", "b"] })],
  ['namespace "*" matches nothing', () => control({ namespace: "*" })],
  ["the options must be an object, not a function", () => control(run)],
  ["control: the first argument must be a kind", () => manager().control("ConfigMap", {})],
  ["watch of Pod: by is required", () => control({}).watch(POD, {})],
  ['must be one of owner, not "owners"', () => control({}).watch(POD, { by: "owners" })],
  ["unknown option by.label", () => control({}).watch(POD, { by: { label: "app" } })],
  ["enqueue takes {namespace, name}", () => control({}).enqueue("a/b")],
  ["enqueue takes {namespace, name}, such as", () => control({}).enqueue(owner)],
  ["rule rule: unknown option dependants; did you mean dependents?", () => enforce({ dependants: [POD] })],
  ["unknown option dryrun; did you mean dryRun?", () => enforce({ dryrun: true })],
  ["unknown option target.namespace; did you mean namespaceSelector?", () => enforce({ target: { ...MAP, namespace: "a" } })],
  ["unknown option dependents[0].match.label; did you mean labels?", () => enforce({ dependents: [{ ...POD, match: { label: {} } }] })],
  ["unknown option suspended; did you mean suspend?", () => enforce({}).update({ name: "rule", target: MAP, suspended: true })],
  ['a selector has no field "app"', () => enforce({ target: { ...MAP, selector: { app: "web" } } })],
  ["a selector must be an object", () => enforce({ dependents: [{ ...POD, selector: "app=web" }] })],
  ["enforce: unknown option admission; did you mean admissionPolicy?", () => enforce({}, { admission: true })],
  ["mirror copies: unknown option companion; did you mean companions?", () => mirror({ companion: [] })],
  ['a selector has no field "app"', () => mirror({ source: { ...MAP, client, selector: { app: "web" } } })],
  ['a selector has no field "app"', () => mirror({ adopt: { app: "web" } })],
  ['must be one of Orphan, Delete, Abandon, not "orphan"', () => mirror({}).withdraw("orphan")],
  ["readManifests: the paths must be a list, not a string", () => readManifests("deploy" as any)],
  ["new Manager: name is required", () => manager({ name: undefined })],
  ["unknown option leaderElect; did you mean leaderElection?", () => manager({ leaderElect: true })],
  ["unknown option kubeconfig; the options are", () => manager({ kubeconfig: "other" })],
  ["client must be a client from connect()", () => manager({ client: OFFLINE })],
  ["logger must be an object with the methods", () => manager({ logger: console.log })],
  ["endpoints.metrics must be an address", () => manager({ endpoints: { metrics: 8080 } })],
  ["run: the argument must be an AbortSignal", () => manager().run(new AbortController())],
  ["connect: unknown option kubeConfig; did you mean kubeconfig?", () => connect({ kubeConfig: "other" } as any)],
  ["connect: the options must be an object, not a string", () => connect("other" as any)],
  ["unknown option labelSelector; did you mean selector?", () => client.list(POD, { namespace: "a", labelSelector: "a=b" })],
  ["unknown option app; to select by label", () => client.list(POD, { app: "web" })],
  ["client.list: the options must be an object, not a string", () => client.list(POD, "default")],
  ["give the namespace in the options", () => client.list({ ...POD, namespace: "a" })],
  ["limit must be a whole number above 0, not 0", () => client.list(POD, { limit: 0 })],
  ["unknown option dryrun; did you mean dryRun?", () => client.delete(ref, { propagation: "Orphan", dryrun: true })],
  ["unknown option propagationPolicy; did you mean propagation?", () => client.delete(ref, { propagationPolicy: "Orphan" })],
  ['propagation must be one of Background, Foreground, Orphan, Unset, not "orphan"', () => client.delete(ref, { propagation: "orphan" })],
  ["the patch must be {merge: {...}} or {json: [...]}", () => client.patch(ref, { data: {} })],
  ["but it has no name", () => client.get(MAP)],
  ["but got undefined", () => client.delete(undefined, { propagation: "Background" })],
  ["notYet: unknown option after; did you mean afterMs?", () => notYet("a", { after: 5 } as any)],
  ["notYet: the options must be an object, not 5000", () => notYet("a", 5000 as any)],
  ["requeueAfter: the delay in milliseconds must be", () => requeueAfter("5m" as any)],
  ["addFinalizer: the first argument must be a client", () => addFinalizer(owner as any, client, finalizer)],
  ["syncChildren: the children must be a list", () => syncChildren(client, owner, owner as any, { controller: "a" })],
  ["unknown option finaliser; did you mean finalizer?", () => syncChildren(client, owner, [], { controller: "a", finaliser: "a/b" } as any)],
])("%s", async ([message, call]) => {
  await expect(async () => call()).rejects.toMatchObject({ name: "LastritesError", message: expect.stringContaining(message) });
});

test("a message does not quote a string, which may be a credential", () => {
  expect(() => connect("token: hunter2" as any)).toThrow(/^(?!.*hunter2)/);
  expect(() => connect({ token: ["hunter2"] } as any)).toThrow("connect: token must be a string, not a list");
});

test("objects with more in them than options are still accepted", () => {
  class Reconciler {
    cloud = {};
    finalizer = finalizer;
    cleanup = run;
    describe() {}
  }
  expect(control(new Reconciler()).synced).toBe(false);
  expect(control({ selector: { matchLabels: undefined }, shard: null, extra: undefined }).synced).toBe(false);
  expect(connect({ ...OFFLINE, name: "bucket-operator", verbose: true } as any).server).toBe(OFFLINE.server);
});

const INCIDENTAL = [undefined, null, true, 0, 3, "", "accepted", "gone", [], [false], owner, { requeue: false }];

test.for(INCIDENTAL.map((value) => [value]))("%j from a handler means that it is done", ([value]) => {
  expect([readCleanupResult(value), readApplyResult(value)]).toEqual([undefined, undefined]);
});

test.for<[unknown, string]>([
  [false, "cleanup returned false, so the finalizer stays: return notYet"],
  [{ requeueAfter: 5000 }, "cleanup returned {requeueAfter}"],
  [{ Requeue: true }, "cleanup returned {Requeue}"],
  [requeueAfter(0), "cleanup returned {requeueAfterMs}"],
  [notYet, "cleanup returned the function notYet: call it"],
  [new Error("returned, not thrown"), "returned, not thrown"],
  ["changed", "how client.delete says that it deleted nothing"],
  [["accepted", "changed"], "how client.delete says that it deleted nothing"],
])("%j from a cleanup is a failure", ([value, message]) => expect(() => readCleanupResult(value)).toThrow(message));

test("apply may return false, but not a requeue in another library's form", () => {
  expect(readApplyResult(false)).toBeUndefined();
  expect(() => readApplyResult({ requeueAfter: 5000 })).toThrow("return requeueAfter(ms)");
});

test("a notYet among the results of Promise.all still waits", () => {
  expect(readCleanupResult([undefined, notYet("draining")])).toEqual({ notYet: "draining", afterMs: 10_000 });
});
