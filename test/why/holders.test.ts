import { once } from "node:events";
import { createServer } from "node:https";
import { json } from "node:stream/consumers";
import { describe, test } from "vitest";
import { useRules } from "../rules/support.ts";
import { ADMISSION, argumentsOf, object } from "../support/cases-kit.ts";
import { waitFor } from "../support/index.ts";

const { cluster, scene } = useRules();

const ask = (target, ...flags) => cluster.runCli(["why", ...argumentsOf(target), ...flags]);

async function causesOf(target) {
  const { targets } = JSON.parse((await ask(target, "-o", "json")).stdout);
  return targets[0].causes.map(({ code, culprit, confidence }) => `${code} ${culprit.name} ${confidence}`);
}

describe.concurrent("why", () => {
  test("a rule's hold is told once, whether or not the operator runs", async (context) => {
    const { app, thing, rule, App, byLabel, start, guarded } = await scene(context);
    const [target, ...things] = await Promise.all([app(), thing("t1"), thing("t2")]);
    await rule({ target: App, dependents: [byLabel()] });
    const operator = await start();
    await guarded(target);
    await cluster.remove(target);
    const { code, stdout } = await ask(target);
    context.expect([code, stdout.match(/keeps it for Thing \S+t1|Likewise: .*t2/g)?.length]).toEqual([2, 2]);
    context.expect(stdout.match(/Do this/g)).toHaveLength(1);

    await operator.kill("SIGKILL");
    await cluster.remove(things[0]);
    context.expect(await causesOf(target)).toEqual(["RuleHolds t2 certain"]);
  });

  test("the user of a guarded object is found, though it has no finalizer", async (context) => {
    const { app, thing } = await scene(context);
    const target = await app("a", { finalizers: ["example.com/in-use"] });
    await Promise.all([thing("user", { spec: { appRef: { name: "a" } } }), thing("other")]);
    await cluster.remove(target);
    context.expect(await causesOf(target)).toEqual(["InUse user likely"]);
  });

  test("a webhook that puts the finalizer back is named, and only then", async (context) => {
    const { app, App, name, patch } = await scene(context);
    const finalizers = ["example.com/clean"];
    const restore = btoa(JSON.stringify([{ op: "add", path: "/metadata/finalizers", value: finalizers }]));
    const identity = cluster.certificateFor("webhook");
    let calls = 0;
    const server = createServer(identity, (request, response) => {
      void json(request).then(({ request: review, ...envelope }: any) => {
        calls++;
        const change = review.name === "kept" && { patchType: "JSONPatch", patch: restore };
        response.setHeader("content-type", "application/json");
        response.end(JSON.stringify({ ...envelope, response: { uid: review.uid, allowed: true, ...change } }));
      });
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    context.onTestFinished(() => void server.close());
    const [kept, free] = await Promise.all([app("kept", { finalizers }), app("free", { finalizers })]);
    const webhook = {
      name: "restore.example.com",
      admissionReviewVersions: ["v1"],
      sideEffects: "None",
      clientConfig: { url: `https://127.0.0.1:${server.address().port}`, caBundle: btoa(cluster.ca) },
      rules: [
        { apiGroups: [App.apiVersion.split("/")[0]], apiVersions: ["*"], resources: ["*"], operations: ["UPDATE"] },
      ],
    };
    await cluster.apply(object(ADMISSION, "MutatingWebhookConfiguration", { name }, { webhooks: [webhook] }));
    await waitFor(async () => (await patch(free, { metadata: { labels: { a: "b" } } })) && calls > 0);
    await Promise.all([cluster.remove(kept), cluster.remove(free)]);
    const [blamed, spared] = await Promise.all([causesOf(kept), causesOf(free)]);
    context.expect(blamed[0]).toBe(`WebhookDenies ${name} certain`);
    context.expect(spared).toEqual(["ControllerUnknown free likely"]);
  });
});
