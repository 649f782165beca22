import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect, createServer, type AddressInfo, type Socket } from "node:net";
import { describe, test } from "vitest";
import { waitFor } from "../support/index.ts";
import { corner, hub, LOCAL, member, mirrored, patch, REMOTE, SECRET } from "./pair.ts";

const text = (path: string) => readFileSync(path, "utf8");

describe.concurrent("a hub that cannot be relied on", () => {
  test.concurrent("deletes nothing, is shown, and is taken up again with a rotated Secret", async ({ expect }) => {
    const c = await mirrored("rotate");
    const good = text(hub.kubeconfig);
    const user = (field: string) => good.replace(/token: .*/, field);
    const cases = [
      ["Unauthorized", text(hub.kubeconfigFor({ token: "refused" })), "the hub"],
      ["Forbidden", text(hub.kubeconfigFor({ token: hub.tokens.limited })), "kube-system"],
      ["HubChanged", text(member.kubeconfig), (await c.status()).hub],
      [
        "UnsafeKubeconfig",
        user("exec: {apiVersion: client.authentication.k8s.io/v1, command: 'true'}"),
        "run a program",
      ],
      ["SecretMissing", "", "nothing under kubeconfig"],
      ["UnsafeKubeconfig", user("tokenFile: token"), "read a file"],
    ];
    for (const [at, [reason, kubeconfig, words]] of cases.entries()) {
      await c.setKubeconfig(kubeconfig);
      expect(await c.reason(reason)).toContain(words);
      if (at === 0) await hub.remove(c.a);
    }
    expect((await c.status()).conditions).toMatchObject([{ type: "Connected", status: "False" }, { type: "Ready" }]);
    expect(c.home.requests({ method: "DELETE" })).toEqual([]);
    await c.setKubeconfig(good);
    await hub.gone(c.a);
    expect(JSON.stringify(c.log)).not.toContain(hub.tokens.admin);
  });

  test.concurrent("deletes nothing when its address comes to lead to another cluster", async ({
    expect,
    onTestFinished,
  }) => {
    const c = await mirrored("swapped");
    const impostor = await member.proxy();
    const sockets: Socket[] = [];
    let behind = c.link;
    const address = createServer((socket) => {
      const onward = connect(Number(new URL(behind.server).port), "127.0.0.1");
      for (const end of [socket, onward]) sockets.push(end.on("error", () => {}));
      socket.pipe(onward).pipe(socket);
    });
    const swap = (to: typeof behind) => {
      behind = to;
      for (const socket of sockets.splice(0)) socket.destroy();
    };
    onTestFinished(() => void address.close());
    await once(address.listen(0, "127.0.0.1"), "listening");
    const server = `http://127.0.0.1:${(address.address() as AddressInfo).port}`;
    await c.setKubeconfig(text(hub.kubeconfigFor({ server })));
    await waitFor(() => sockets.length > 0);
    await c.source("b");
    await c.local(LOCAL, "b");

    const theirs = await member.apply({ ...REMOTE, metadata: { name: "theirs", labels: { to: c.name } } }, c.name);
    swap(impostor);
    await c.reason("HubChanged");
    expect(await member.get(theirs)).toEqual(theirs);
    expect(c.home.requests({ method: "DELETE" })).toEqual([]);
    swap(c.link);
    await c.reason("Mirrored");
    expect(await member.get(c.copy)).toEqual(c.copy);
  });

  test.concurrent("is noticed when it falls silent, while the operator's other Mirrors carry on", async ({
    expect,
  }) => {
    const c = await mirrored("silent");
    c.link.blackhole();
    await hub.remove(c.a);
    await member.apply(
      { ...SECRET, metadata: { name: "direct" }, stringData: { kubeconfig: text(hub.kubeconfig) } },
      c.name,
    );
    const other = await c.mirror({ source: { kubeconfigSecretRef: { namespace: c.name, name: "direct" } } }, "heard");
    await patch(member, other, { metadata: { labels: { shard: c.name } } });
    await c.source("b", {}, { labels: { to: "heard" } });
    await c.local(LOCAL, "b");
    await c.reason("Unreachable");
    expect(await member.get(c.copy)).toEqual(c.copy);
    c.link.reset();
    await hub.gone(c.a);
  });

  test.concurrent("is asked who it is after the read that would permit a delete", async ({ expect }) => {
    const c = await mirrored("identity");
    const refuse = () => c.link.fail({ resource: "namespaces" }, { status: 403 });
    c.link.after({ verb: "get", resource: "remotes" }, refuse, { times: 1 });
    await hub.remove(c.a);
    await c.reason("Forbidden");
    expect(c.home.requests({ method: "DELETE" })).toEqual([]);
    c.link.reset();
    await hub.gone(c.a);
  });

  test.concurrent("deletes nothing while the source kind is not served", async ({ expect }) => {
    const c = await corner("unserved");
    const kind = await hub.defineCrd({ kind: "Shy" });
    const source = await hub.apply({ ...kind, metadata: { name: "a", labels: { to: c.name } } }, c.name);
    await Promise.all([c.mirror({ source: kind }), c.start()]);
    const copy = await c.local(LOCAL, "a");
    const crd = {
      apiVersion: "apiextensions.k8s.io/v1",
      kind: "CustomResourceDefinition",
      name: `shys.${kind.apiVersion.split("/")[0]}`,
    };
    const serve = (value: boolean) =>
      hub.client.patch(crd, { json: [{ op: "replace", path: "/spec/versions/0/served", value }] });
    await serve(false);
    await c.reason("KindNotServed");
    await serve(true);
    await c.reason("Mirrored");
    expect(await member.get(copy)).toEqual(copy);
    await hub.remove(source).then(() => member.gone(copy));
  });

  test.concurrent("can be given up, with a record of what is left", async ({ expect }) => {
    const c = await mirrored("abandon", { deletionPolicy: "Delete" });
    const { hub: uid, finalizer } = await c.status();
    c.link.cut();
    await member.remove(c.ref);
    await c.reason("Unreachable");
    await patch(member, c.ref, { metadata: { annotations: { "mirror.lastrites.dev/abandon-hub": uid } } });
    await member.gone(c.ref);
    const record = await c.local({ apiVersion: "v1", kind: "ConfigMap" }, `abandon-left-behind-${uid.slice(0, 8)}`);
    expect(record.data).toMatchObject({
      copies: "Local abandon/a",
      companions: "Secret abandon/s",
      summary: expect.stringContaining(finalizer),
    });
    expect(await member.get(c.copy)).toEqual(c.copy);
    expect((await member.get(c.at(SECRET, "hub"))).metadata.finalizers).toBeUndefined();
  });

  test.concurrent("does not hold a Mirror that never reached it", async ({ expect }) => {
    const c = await corner("never");
    c.link.cut();
    await Promise.all([c.mirror(), c.start()]);
    await c.reason("Unreachable");
    await member.remove(c.ref).then(() => member.gone(c.ref));
    expect((await member.get(c.at(SECRET, "hub"))).metadata.finalizers).toBeUndefined();
  });
});
