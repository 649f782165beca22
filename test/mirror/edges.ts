import { readFileSync, writeFileSync } from "node:fs";
import { describe, test } from "vitest";
import { CRD } from "../../src/model/kinds.ts";
import { groupOf, refOf } from "../../src/model/object.ts";
import { editVersion, scratch, waitFor } from "../support/index.ts";
import { base64, corner, hub, LOCAL, member, mirrored, patch, SECRET, SERVICE, WRITES } from "./pair.ts";

const CLUSTER_ROLE = { apiVersion: "rbac.authorization.k8s.io/v1", kind: "ClusterRole" };
const CLASS = { apiVersion: "scheduling.k8s.io/v1", kind: "PriorityClass" };

describe.concurrent("a Mirror", () => {
  test("of a cluster-scoped kind copies it with its companions, and tears both down", async ({ expect }) => {
    const c = await corner("scoped");
    const metadata = { name: "scoped:reader", labels: { to: c.name } };
    const rules = [{ apiGroups: [""], resources: ["pods"], verbs: ["get"] }];
    const [source] = await hub.apply([
      { ...CLUSTER_ROLE, metadata, rules },
      { ...CLASS, metadata: { name: "scoped" }, value: 7 },
    ]);
    await Promise.all([
      c.mirror({ source: CLUSTER_ROLE, copy: {}, companions: [{ ...CLASS, name: "scoped" }] }),
      c.start(),
    ]);
    await c.reason("Mirrored");
    const made = () =>
      Promise.all([member.get({ ...CLUSTER_ROLE, ...metadata }), member.get({ ...CLASS, name: "scoped" })]);
    expect(await made()).toMatchObject([{ rules }, { value: 7 }]);
    await hub.remove(source).then(() => hub.gone(source));
    expect(await made()).toEqual([undefined, undefined]);
  });

  test("slows down a fight over a copy, and says so", async ({ expect }) => {
    const c = await mirrored("contested");
    const undo = () => patch(member, c.copy, { spec: { secrets: ["theirs"] } });
    c.home.after({ ...WRITES, resource: "locals" }, undo);
    await undo();
    expect(await c.reason("Contested")).toContain("Local contested/a");
    await c.mirror({ copy: { ...LOCAL, omit: [".spec.secrets"] } });
    await c.reason("Mirrored");
    expect((await member.get(c.copy)).spec.secrets).toEqual(["theirs"]);
  });

  test("makes a companion again where no update will do, unless the new one would be refused", async ({ expect }) => {
    const c = await corner("remade");
    const service = (spec: object) =>
      hub.apply({ ...SERVICE, metadata: { name: "s" }, spec: { ports: [{ port: 1 }], ...spec } }, c.name);
    const companions = [SERVICE, SECRET].map((kind) => ({ ...kind, name: "s" }));
    await Promise.all([service({ clusterIP: "None" }), c.secret("s", "one", { immutable: true }), c.source("a")]);
    await Promise.all([c.mirror({ companions }), c.start()]);
    await c.local(SERVICE, "s", ({ spec }) => spec.clusterIP === "None");
    const working = await c.local(SECRET, "s");
    await hub.remove(c.at(SERVICE, "s")).then(() => service({}));
    await c.local(SERVICE, "s", ({ spec }) => spec.clusterIP !== "None");

    const policy = c.home.fail({ resource: "secrets", method: ["POST", "PATCH"] }, { status: 422, reason: "Invalid" });
    await hub.remove(c.at(SECRET, "s")).then(() => c.secret("s", "two", { immutable: true }));
    await c.reason("Invalid");
    expect(await member.get(working)).toEqual(working);
    policy.remove();
    await c.local(SECRET, "s", ({ data }) => data.key === base64("two"));
  });

  test("that is restored from a backup removes the copy of a source that was deleted meanwhile", async ({ expect }) => {
    const c = await mirrored("restored");
    await c.kill();
    await patch(member, c.ref, { metadata: { finalizers: null } });
    await Promise.all([member.remove(c.ref), hub.remove(c.a)]);
    await Promise.all([c.mirror(), c.start()]);
    await hub.gone(c.a);
    expect(await member.get(c.copy)).toBeUndefined();
  });

  test("that loses its hub in the middle of a write does not warn of the watches that it closes", async ({
    expect,
  }) => {
    const c = await mirrored("quiet");
    // A watch that is under a second old waits before it tries again, which would hide the fault.
    const old = performance.now() + 1500;
    await waitFor(() => performance.now() > old);
    const stuck = c.home.before({ ...WRITES, name: "s" }, () => c.reason("SecretMissing"), { times: 1 });
    await c.secret("s", "two");
    await waitFor(() => stuck.hits > 0);
    await c.setKubeconfig("");
    await c.reason("SecretMissing");
    expect(c.log.filter((line) => line.includes("cannot watch"))).toEqual([]);
  });

  test("whose finalizer is stripped does not leave its Secret held", async ({ expect }) => {
    const c = await mirrored("forced");
    c.link.cut();
    await Promise.all([member.remove(c.at(SECRET, "hub")), member.remove(c.ref)]);
    await patch(member, c.ref, { metadata: { finalizers: null } });
    await member.gone(c.at(SECRET, "hub"));
    expect(await member.get(c.copy)).toEqual(c.copy);
  });

  test("can be deleted with its copies after the sources' CRD has gone", async ({ expect }) => {
    const c = await corner("retired");
    const kind = await hub.defineCrd({ kind: "Old" });
    await hub.apply({ ...kind, metadata: { name: "a", labels: { to: c.name } } }, c.name);
    await Promise.all([c.mirror({ source: kind, deletionPolicy: "Delete" }), c.start()]);
    const copy = await c.local(LOCAL, "a");
    const crd = { ...CRD, name: `olds.${groupOf(kind.apiVersion)}` };
    await hub.remove(crd).then(() => hub.gone(crd));
    expect(await member.get(copy)).toBeUndefined();
    await member.remove(c.ref).then(() => member.gone(c.ref));
  });

  test("carries on when the version of a companion kind that it no longer lists is retired", async ({ expect }) => {
    const c = await corner("upgraded");
    const defined = { kind: "Part", group: "upgraded.example.com" };
    const [kind] = await Promise.all([hub.defineCrd(defined), member.defineCrd(defined)]);
    await hub.apply({ ...kind, metadata: { name: "p" } }, c.name);
    const [source, kill] = await Promise.all([c.source("a"), c.start()]);
    await c.mirror({ companions: [{ ...kind, name: "p" }] });
    const part = await c.local(kind, "p");
    await c.reason("Mirrored");
    await kill();
    await editVersion(member, kind, { name: "v2" });
    await Promise.all([c.mirror({ companions: [] }), hub.remove(source)]);
    await c.start();
    await Promise.all([hub.gone(source), c.reason("Mirrored")]);
    expect(await member.get({ ...part, apiVersion: `${defined.group}/v2` })).toBeUndefined();
  });

  test("reports status once the sources' CRD has gained the subresource", async ({ expect }) => {
    const c = await corner("gained");
    const kind = await hub.defineCrd({ kind: "Plain" });
    await editVersion(hub, kind, { subresources: null });
    const source = await hub.apply({ ...kind, metadata: { name: "a", labels: { to: c.name } } }, c.name);
    await Promise.all([c.mirror({ source: kind }), c.start()]);
    const copy = await c.local(LOCAL, "a");
    await editVersion(hub, kind, { subresources: { status: {} } });
    await member.client.patch(refOf(copy), { merge: { status: { phase: "Up" } } }, { subresource: "status" });
    await expect.poll(async () => (await hub.get(source)).status).toMatchObject({ phase: "Up" });
  });

  test("refuses its own cluster's kubeconfig and one in UTF-16, and takes a right one from kubectl", async ({
    expect,
  }) => {
    const c = await corner("typed");
    const rotate = async (content: string) => {
      const file = `${scratch().dir}/hub.kubeconfig`;
      writeFileSync(file, content);
      const create = ["create", "secret", "generic", "hub", "-n", c.name, `--from-file=kubeconfig=${file}`];
      const input = await member.kubectl([...create, "--dry-run=client", "-o", "yaml"]);
      await member.kubectl(["apply", "--server-side", "--force-conflicts", "-f", "-"], { input });
    };
    await c.setKubeconfig(readFileSync(member.kubeconfig, "utf8"));
    await Promise.all([c.source("a"), c.mirror(), c.start()]);
    expect(await c.reason("InvalidMirror")).toContain("this very cluster");
    const fromWindows = `\uFEFF${readFileSync(hub.kubeconfig, "utf8").replaceAll("\n", "\r\n")}`;
    await patch(member, c.at(SECRET, "hub"), {
      data: { kubeconfig: Buffer.from(fromWindows, "utf16le").toString("base64") },
    });
    expect(await c.reason("InvalidKubeconfig")).toContain("UTF-8");
    await rotate(fromWindows);
    await c.local(LOCAL, "a");
  });
});
