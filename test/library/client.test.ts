import { connect } from "lastrites";
import { describe, test } from "vitest";
import { useCluster } from "../support/index.ts";

const cluster = useCluster({ controllerManager: false });
const MAP = { apiVersion: "v1", kind: "ConfigMap" };
const propagation = "Background";

async function setup({ onTestFinished }) {
  const [namespace, proxy] = await Promise.all([cluster.namespace(), cluster.proxy()]);
  const client: any = connect({ kubeconfig: proxy.kubeconfig, namespace });
  onTestFinished(() => client.close());
  const make = (name, metadata = {}) => cluster.apply({ ...MAP, metadata: { namespace, name, ...metadata } });
  const deletes = () => proxy.requests({ verb: "delete" }).map(({ body }) => JSON.parse(String(body)));
  return { namespace, proxy, client, make, deletes, refTo: (name) => ({ ...MAP, namespace, name }) };
}

describe.concurrent("the client", () => {
  test("get, patch and delete each take a reference, an object or a manifest", async (context) => {
    const { client, make, refTo, deletes } = await setup(context);
    const forms = {
      ref: () => refTo("ref"),
      object: (it) => it,
      manifest: () => ({ ...MAP, metadata: { name: "manifest" } }),
    };
    for (const [name, formOf] of Object.entries(forms)) {
      const made = await make(name);
      context.expect(await client.get(formOf(made))).toEqual(made);
      const patched = await client.patch(formOf(made), { merge: { data: { a: "1" } } });
      context.expect(patched.data).toEqual({ a: "1" });
      context.expect(await client.delete(formOf(patched), { propagation })).toBe("accepted");
      const { uid, resourceVersion } = patched.metadata;
      context
        .expect(deletes().at(-1))
        .toEqual({ preconditions: { uid, resourceVersion }, propagationPolicy: propagation });
      context.expect(await client.delete(formOf(patched), { propagation })).toBe("gone");
    }
  });

  test("an object, or a reference with a uid, does not stand for a new object of the same name", async (context) => {
    const { expect } = context;
    const { client, make, refTo } = await setup(context);
    const old = await make("a");
    await cluster.remove(old);
    const namesake = await make("a");
    expect(await client.get(old)).toBeUndefined();
    for (const patch of [
      { merge: { data: { a: "1" } } },
      { json: [{ op: "add", path: "/data", value: { a: "1" } }] },
    ]) {
      await expect(client.patch(old, patch)).rejects.toMatchObject({ status: 422 });
    }
    expect(await client.delete(old, { propagation })).toBe("changed");
    expect(await client.delete({ ...refTo("a"), uid: old.metadata.uid }, { propagation })).toBe("gone");
    expect(await client.get(refTo("a"))).toEqual(namesake);
  });

  test("law 6: a delete by reference follows an edit, but not a replacement, and never deletes twice", async (context) => {
    const { expect } = context;
    const { client, proxy, make, refTo, deletes } = await setup(context);
    await make("edited", { finalizers: ["example.com/hold"] });
    const edit = () => cluster.client.patch(refTo("edited"), { merge: { data: { a: "1" } } });
    proxy.before({ verb: "delete", name: "edited" }, edit, { times: 1 });
    expect(await client.delete(refTo("edited"), { propagation })).toBe("accepted");
    expect(await client.delete(refTo("edited"), { propagation: "Orphan" })).toBe("terminating");
    expect(deletes()).toHaveLength(2);

    const replaced = await make("replaced");
    proxy.before({ verb: "delete", name: "replaced" }, () => cluster.remove(replaced).then(() => make("replaced")), {
      times: 1,
    });
    expect(await client.delete(refTo("replaced"), { propagation })).toBe("gone");
    expect(await cluster.get(refTo("replaced"))).toBeDefined();
  });

  test("Unset names no policy, so that the server orphans a Job's pods", async (context) => {
    const { client, namespace, deletes } = await setup(context);
    const template = { spec: { restartPolicy: "Never", containers: [{ name: "a", image: "a" }] } };
    const job = () =>
      client.create({
        apiVersion: "batch/v1",
        kind: "Job",
        metadata: { namespace, generateName: "job-" },
        spec: { template },
      });
    const [unset, forgotten] = [await job(), await job()];
    await client.delete(unset, { propagation: "Unset" });
    await client.delete(forgotten);
    context.expect(deletes().map(({ propagationPolicy }) => propagationPolicy)).toEqual([undefined, "Orphan"]);
    for (const it of [unset, forgotten]) context.expect((await client.get(it)).metadata.finalizers).toEqual(["orphan"]);
  });

  test("list stops at its limit, after one request", async (context) => {
    const { client, proxy, make, namespace } = await setup(context);
    const [a] = await Promise.all(["a", "b", "c"].map((name) => make(name)));
    const names = async (options) => (await client.list(MAP, options)).map(({ metadata }) => metadata.name);
    context.expect(await names({ namespace, limit: 2 })).toEqual(["a", "b"]);
    context.expect(proxy.requests({ verb: "list" }).map(({ query }) => query.get("limit"))).toEqual(["2"]);
    context.expect(await names({ namespace, limit: 5000 })).toEqual(["a", "b", "c"]);
    context.expect(await names({ ...a.metadata, labels: {} })).toEqual(["a", "b", "c"]);
  });
});
