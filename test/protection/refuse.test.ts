import { describe, test } from "vitest";
import { hasSweepFailed } from "../../src/graph/sources/namespace-sweep.ts";
import { operatorManifests } from "../../src/install/manifests.ts";
import { POLICY_BINDING } from "../../src/model/admission.ts";
import { CRD, namespaceRef } from "../../src/model/kinds.ts";
import { refOf } from "../../src/model/object.ts";
import { PROTECTION } from "../../src/model/protection/spec.ts";
import { CLAIM, VOLUME } from "../../src/model/volumes.ts";
import { documents, output, root } from "../install/support.ts";
import { ARGO_FINALIZER, entryOf } from "../support/deployers.ts";
import { waitFor } from "../support/index.ts";
import { MAP, ownedBy, referenceTo, SECRET, useProtections } from "./refuse-support.ts";

const { cluster, scene } = useProtections();
const RBAC = "rbac.authorization.k8s.io/v1";
const ROLE = { apiVersion: RBAC, kind: "ClusterRole" };
const definitionOf = ({ apiVersion, kind }) =>
  cluster.get({ ...CRD, name: `${kind.toLowerCase()}s.${apiVersion.split("/")[0]}` });

describe.concurrent("Refuse", () => {
  test("covers a target, its namespace, its owners to the top and their CRD, and follows the cluster", async (context) => {
    const { expect } = context;
    const [s, Database] = await Promise.all([scene(context), cluster.defineCrd({ kind: "Database" })]);
    const top = await s.make(Database, "top");
    const middle = await s.make(MAP, "middle", ownedBy(top));
    const target = await s.make(SECRET, "data", { ...s.kept, ...ownedBy(middle) });
    const [sibling, definition] = await Promise.all([
      s.make(SECRET, "sibling", ownedBy(middle)),
      definitionOf(Database),
    ]);
    await s.enforce({}, { message: 'Ask "the\nDBAs" + \\ first.' });

    // No wait here: Ready means that the policy refuses.
    expect(await s.answer(s.home)).toBe(
      `refused: Protection ${s.name} protects Secret ${s.namespace}/data, which this delete would take. ` +
        `To lift that, annotate the protected object lastrites.dev/release=${s.name}. Ask "the DBAs" + \\ first.`,
    );
    expect(await s.answer(target)).toContain(`protects Secret ${s.namespace}/data. To lift that`);
    await s.is({ targets: 1, covered: 5 });
    const all = [target, middle, top, s.home, definition, sibling];
    expect(await s.verdicts(all)).toBe("refused refused refused refused refused accepted");
    expect(await s.verdicts(all, "Orphan")).toBe("refused accepted accepted refused refused accepted");
    const collection = `/api/v1/namespaces/${s.namespace}/configmaps`;
    await expect(cluster.client.request("DELETE", collection)).rejects.toThrow(`Protection ${s.name} protects`);

    const later = await s.make(MAP, "later");
    const second = await s.make(SECRET, "second", { ...s.kept, ...ownedBy(later) });
    expect(await s.answer(second)).toMatch(/^refused/);
    await s.release(target);
    expect(await s.answer(target)).toBe("accepted");
    await s.is({ targets: 1, covered: 3 });
    expect(await s.verdicts([later, s.home, middle, top, definition])).toBe(
      "refused refused accepted accepted accepted",
    );

    await cluster.remove(await s.stored(), "Orphan");
    await expect.poll(() => s.answer(s.home)).toBe("accepted");
  });

  test("of several owners one must stay, even if all are deleted at once", async (context) => {
    const s = await scene(context);
    const owners = await Promise.all(["a", "b", "c"].map((name) => s.make(MAP, name)));
    await s.make(SECRET, "data", { ...s.kept, ...ownedBy(...owners) });
    await s.enforce();
    context.expect(await s.verdicts(owners)).toBe("accepted accepted refused");
    const outcomes = await Promise.allSettled(owners.map((owner) => cluster.remove(owner)));
    context.expect(outcomes.map(({ status }) => status)).toEqual(["fulfilled", "fulfilled", "rejected"]);

    // A binding that someone deletes is made again.
    await cluster.remove({ ...s.policy, ...POLICY_BINDING });
    await waitFor(() => cluster.get({ ...s.policy, ...POLICY_BINDING }));
  });

  test("whoever edits a target reaches nothing outside its namespace, unless reach is Cluster", async (context) => {
    const { expect } = context;
    const s = await scene(context);
    const strange = `${s.name}"]}) || true \\ é\u{1f600}`;
    const [theirs, namesake, role] = await Promise.all([
      s.make(MAP, s.name, { namespace: "default" }),
      s.make(MAP, "namesake"),
      cluster.apply({ ...ROLE, metadata: { name: s.name } }),
    ]);
    const owner = await s.make({ apiVersion: RBAC, kind: "Role" }, "owner");
    // The reference to an unknown kind also keeps the collector from acting on the others.
    const ownerReferences = [
      referenceTo(owner),
      referenceTo(theirs),
      referenceTo(namesake, { uid: role.metadata.uid.replace(/^./, "x") }),
      referenceTo(namesake, { kind: "Goose", apiVersion: "unknown.example.com/v1" }),
    ];
    const kind = { apiVersion: RBAC, kind: "Role" };
    const target = await cluster.client.create({
      ...kind,
      metadata: { name: strange, namespace: s.namespace, ...s.kept, ownerReferences },
    });
    await s.make(kind, "plain", { ...s.kept, ...ownedBy(role) });
    await s.enforce(kind);
    expect(await s.verdicts([target, owner, theirs, namesake, role])).toBe(
      "refused refused accepted accepted accepted",
    );
    expect(await s.answer(target)).toContain(strange);

    await s.protect(kind, { reach: "Cluster" });
    await s.is();
    expect(await s.verdicts([theirs, namesake, role])).toBe("accepted accepted refused");
  });

  test("the policy's selectors and the operator's agree", async (context) => {
    const s = await scene(context);
    const tier = s.name;
    const [inside, outside] = await Promise.all([
      cluster.namespace("test", { tier }),
      cluster.namespace("test", { tier, skip: "" }),
    ]);
    const objects = await Promise.all([
      s.make(SECRET, "a", { namespace: inside }),
      s.make(SECRET, "b", { namespace: inside, labels: { use: "cache" } }),
      s.make(SECRET, "c", { namespace: inside, labels: { use: "keys" } }, { type: "example.com/keys" }),
      s.make(SECRET, "unnamed", { namespace: inside }),
      s.make(SECRET, "a", { namespace: outside }),
      s.make(SECRET, "a"),
    ]);
    const target = {
      names: ["a", "b", "c"],
      selector: { matchExpressions: [{ key: "use", operator: "NotIn", values: ["cache"] }] },
      namespaceSelector: { matchLabels: { tier }, matchExpressions: [{ key: "skip", operator: "DoesNotExist" }] },
    };
    await s.enforce(target);
    context.expect(await s.verdicts(objects)).toBe("refused accepted refused accepted accepted accepted");
    await s.protect({ ...target, when: { fields: { ".type": "example.com/keys" } } });
    await s.is({ targets: 1 });
    context.expect(await s.verdicts(objects)).toBe("accepted accepted refused accepted accepted accepted");
    await s.release(objects[2]);
    context.expect(await s.answer(objects[2])).toBe("accepted");
  });

  test("covers a volume's claim, that claim's owner and namespace, and lets a Job orphan by default", async (context) => {
    const s = await scene(context);
    const template = { spec: { restartPolicy: "Never", containers: [{ name: "main", image: "none" }] } };
    const job = await s.make({ apiVersion: "batch/v1", kind: "Job" }, "job", {}, { spec: { suspend: true, template } });
    const [accessModes, storage] = [["ReadWriteOnce"], "1Gi"];
    const spec = { accessModes, resources: { requests: { storage } }, storageClassName: "", volumeName: s.name };
    const claim = await s.make(CLAIM, "data", ownedBy(job), { spec });
    const volume = await cluster.apply({
      ...VOLUME,
      metadata: { name: s.name, ...s.kept },
      spec: { accessModes, capacity: { storage }, hostPath: { path: "/none" }, claimRef: refOf(claim) },
    });
    await s.enforce(VOLUME);
    context.expect(await s.verdicts([volume, claim, job, s.home])).toBe("refused refused refused refused");
    context.expect(await s.verdicts([claim, job], "Unset")).toBe("refused accepted");
  });

  test("covers a deployer that is installed later, for as long as its deletion would take the target", async (context) => {
    const { expect } = context;
    const s = await scene(context);
    const annotations = { "argocd.argoproj.io/tracking-id": `shop:/Namespace:/${s.namespace}` };
    await Promise.all([s.make(SECRET, "data", s.kept), s.annotate(s.home, annotations)]);
    await s.enforce({}, { reach: "Cluster" });
    const [Application, namespace] = await Promise.all([
      cluster.defineCrd({ kind: "Application", group: "argoproj.io" }),
      cluster.namespace(),
    ]);
    const application = await s.make(Application, "shop", { namespace, finalizers: [ARGO_FINALIZER] });
    const status = { controllerNamespace: namespace, resources: [entryOf(s.home)] };
    await cluster.client.patch(application, { merge: { status } }, { subresource: "status" });
    await s.is({ covered: 5 });
    const above = [application, await cluster.get(namespaceRef(namespace)), await definitionOf(Application)];
    expect(await s.verdicts(above, "Orphan")).toBe("refused refused refused");
    await cluster.client.patch(application, { merge: { metadata: { finalizers: null } } });
    await s.is({ covered: 2 });
    expect(await s.answer(application)).toBe("accepted");
  });

  test("stays in force while the operator is down, and goes with its Protection", async (context) => {
    const { expect } = context;
    const s = await scene(context);
    const leaving = await s.make(SECRET, "leaving", { ...s.kept, finalizers: ["example.com/hold"] });
    await cluster.remove(leaving);
    const target = await s.make(SECRET, "data", s.kept);
    const stop = await s.enforce();
    await stop();

    const path = `/api/v1/namespaces/${s.namespace}/secrets/leaving`;
    await cluster.client.request("DELETE", path);
    const owner = await s.make(MAP, "owner");
    const later = await s.make(SECRET, "later", { ...s.kept, ...ownedBy(owner) });
    await expect.poll(() => s.answer(later)).toMatch(/^refused/);
    // Nobody has added the new owner to the policy, so the collector is refused in its place.
    await cluster.remove(owner);
    expect(await s.causes(later)).toMatchObject([
      { code: "PolicyDenies", confidence: "certain", culprit: { ...PROTECTION, name: s.name } },
    ]);
    expect(await cluster.get(target)).toBeDefined();

    await cluster.remove(await s.stored());
    await Promise.all([cluster.gone(s.policy), cluster.gone({ ...s.policy, ...POLICY_BINDING })]);
    await expect.poll(() => s.answer(s.home)).toBe("accepted");
  });

  test("why names the Protection that holds up the sweep of a namespace", async (context) => {
    const s = await scene(context);
    await (
      await s.enforce()
    )();
    const target = await s.make(SECRET, "data", s.kept);
    await cluster.remove(s.home);
    await waitFor(async () => hasSweepFailed(await cluster.get(s.home)));
    const causes = await s.causes(s.home);
    context
      .expect(causes)
      .toMatchObject([{ code: "PolicyDenies", culprit: { ...PROTECTION, name: s.name }, held: [refOf(target)] }]);
    context
      .expect(causes[0].remedy)
      .toContain(`kubectl annotate secret/data -n ${s.namespace} --overwrite lastrites.dev/release=${s.name}`);
  });

  test("a lagging watch takes nothing off the list", async (context) => {
    const s = await scene(context);
    const top = await s.make(MAP, "top");
    const [first, marker] = await Promise.all([s.make(MAP, "first", ownedBy(top)), s.make(MAP, "marker")]);
    await s.make(SECRET, "data", { ...s.kept, ...ownedBy(first) });
    await s.enforce();
    s.proxy.pauseWatches({ resource: "configmaps" });
    const unseen = await s.make(MAP, "unseen", ownedBy(top));
    await s.make(SECRET, "data", { ...s.kept, ...ownedBy(unseen) });
    await s.make(SECRET, "other", { ...s.kept, ...ownedBy(marker) });
    await s.is({ targets: 2 });
    context.expect(await s.verdicts([top, unseen, first])).toBe("refused refused accepted");
  });

  test("runs with the roles that rbac prints, says which are missing, and keeps what it cannot read", async (context) => {
    const { expect } = context;
    const [s, Database, other] = await Promise.all([
      scene(context),
      cluster.defineCrd({ kind: "Database" }),
      cluster.namespace(),
    ]);
    const resource = `databases.${Database.apiVersion.split("/")[0]}`;
    const owner = await s.make(Database, "owner");
    const [elsewhere, otherHome] = await Promise.all([
      s.make(SECRET, "data", { ...s.kept, namespace: other }),
      cluster.get(namespaceRef(other)),
      s.make(SECRET, "data", { ...s.kept, ...ownedBy(owner) }),
    ]);
    const grant = ({ metadata: { name }, rules }) =>
      cluster.apply([
        { ...ROLE, metadata: { name }, rules },
        {
          apiVersion: RBAC,
          kind: "ClusterRoleBinding",
          metadata: { name },
          roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name },
          subjects: [{ kind: "User", name: "limited" }],
        },
      ]);
    const base = operatorManifests({ namespace: "none", image: "none" }).find(
      ({ metadata }) => metadata.name === "lastrites-base",
    );
    const input = JSON.stringify(await s.protect());
    const [role, ownersRole] = documents(
      await output(cluster.runCli(["rbac", "-f", "-", "--owners", resource], { input })),
    );
    const kubeconfig = cluster.kubeconfigFor({ token: cluster.tokens.limited });
    const limited = await cluster.connect(kubeconfig);
    const restart = async (mayReadOwners, log?) => {
      await waitFor(
        async () =>
          (await limited.list(Database).then(
            () => true,
            () => false,
          )) === mayReadOwners,
      );
      return s.start(kubeconfig, log);
    };

    const log = [];
    let stop = await restart(false, log);
    await expect.poll(() => log.join()).toContain("Protections are not enforced, since the operator may not list");
    await stop();
    await Promise.all([base, role, ownersRole].map(grant));
    stop = await restart(true);
    await s.is({ covered: 6 });
    await stop();

    await cluster.remove({ ...ROLE, name: ownersRole.metadata.name });
    await s.release(elsewhere);
    await restart(false);
    await s.is({
      reason: "Forbidden",
      targets: 1,
      message: expect.stringContaining(`lastrites rbac -f - --owners ${resource}`),
    });
    await expect.poll(() => s.answer(otherHome)).toBe("accepted");
    expect(await s.verdicts([owner, await definitionOf(Database)])).toBe("refused refused");
  });

  test("the definition rejects what cannot be meant", async (context) => {
    const s = await scene(context);
    await context.expect(s.protect({}, { onDelete: "Retain", retainFor: "1h" })).rejects.toThrow("only for the kind");
    await context.expect(s.protect(CLAIM, { onDelete: "Retain" })).rejects.toThrow("needs retainFor");
    await context.expect(s.protect(CLAIM, { onDelete: "Retain", retainFor: "0h" })).rejects.toThrow("above zero");
    await context.expect(s.protect(CLAIM, { retainFor: "1h" })).rejects.toThrow("needs onDelete: Retain");
    await s.protect(CLAIM);
    await context
      .expect(s.protect(CLAIM, { onDelete: "Retain", retainFor: "1h" }))
      .rejects.toThrow("cannot be changed");
  });
});

const run = (line, input?) => cluster.runCli(line.split(" "), { input });
async function json(line, code, input?) {
  const result = await run(`${line} -o json`, input);
  if (result.code !== code) throw new Error(`${line} exited with ${result.code}: ${result.stderr}${result.stdout}`);
  return JSON.parse(result.stdout);
}

describe.concurrent("the commands", () => {
  const names = (entries) => entries.map(({ object, confidence }) => `${object.name} ${confidence}`);

  test("protect prints, applies and lists, and delete, sync and plan --after then stop", async (context) => {
    const { expect } = context;
    const s = await scene(context);
    const here = `-n ${s.namespace}`;
    const bundle = (...maps) => maps.map((name) => JSON.stringify({ ...MAP, metadata: { name } })).join("\n---\n");
    await Promise.all([
      output(run(`sync site -f - ${here} --yes`, bundle("data", "other"))),
      s.start(undefined, [], "!scene"),
    ]);

    const printed = await output(run(`protect cm/data ${here}`));
    const preview = await run(`plan ns/${s.namespace} --with - -o json`, printed);
    expect(names(JSON.parse(preview.stdout).refused)).toEqual([`${s.namespace} certain`]);
    const [
      {
        metadata: { name },
      },
    ] = documents(printed);
    expect(await output(run(`protect cm/data ${here} --apply --timeout 2m`))).toContain(`${name} applied, and ready`);
    expect(await s.answer(s.home)).toContain(`Protection ${name} protects ConfigMap ${s.namespace}/data`);

    const [listed, replaced, deleting, after, syncing] = await Promise.all([
      run(`protect ${here} -o json`),
      run(`protect cm/other ${here} --apply --name ${name}`),
      run(`delete ns/${s.namespace} --yes`),
      json(`plan --bundle site ${here} --after -`, 2, bundle("other")),
      run(`sync site -f - ${here} --yes`, bundle("other")),
    ]);
    expect(JSON.parse(listed.stdout)).toMatchObject({
      protections: [{ name, ready: true, targets: [{ name: "data" }], covered: [{ object: { name: s.namespace } }] }],
      bin: [],
    });
    expect(replaced).toMatchObject({ code: 1, stderr: expect.stringContaining("protects other objects") });
    const refusal = { code: 2, stdout: expect.stringContaining(`Protection ${name} protects`) };
    expect([deleting, syncing]).toMatchObject([refusal, refusal]);
    expect(JSON.stringify(after)).toContain(`Protection ${name} protects`);
    const maps = await cluster.client.list(MAP, { namespace: s.namespace });
    expect(maps.map(({ metadata }) => metadata.name)).toEqual(expect.arrayContaining(["data", "other"]));
  });

  test("the example works on manifests alone", async ({ expect }) => {
    const shop = { apiVersion: "v1", kind: "Namespace", metadata: { name: "shop", labels: { tier: "production" } } };
    const claim = { ...CLAIM, metadata: { name: "data", namespace: "shop" } };
    const input = [shop, claim].map((one) => JSON.stringify(one)).join("\n---\n");
    const [planned, suggested, unfit] = await Promise.all([
      json(`plan ns/shop --from - --from ${root("examples/protection")}`, 2, input),
      run("audit --from - --suggest-protections", input),
      run("protect ns/shop --from - --retain-for 1d", input),
    ]);
    expect(names(planned.refused)).toEqual(["shop certain"]);
    expect(documents(suggested.stdout)).toMatchObject([{ spec: { target: { ...CLAIM, names: ["data"] } } }]);
    expect(unfit).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining("only for the kind") });
  });
});

// These start after the tests above, whose operators already share one process.
describe("what could lift a Protection unnoticed", () => {
  test.concurrent("an edit that adds unless keeps the targets refused until they can be listed", async (context) => {
    const { expect } = context;
    const s = await scene(context);
    const [target, exempt] = await Promise.all([
      s.make(SECRET, "data", s.kept),
      s.make(SECRET, "exempt", s.kept, { type: "example.com/cache" }),
    ]);
    const stop = await s.enforce();
    await stop();
    s.proxy.fail({ resource: "secrets" }, { status: 403 });
    await s.protect({ unless: { fields: { ".type": "example.com/cache" } } });
    await s.start();
    await s.is({ reason: "Forbidden" });
    expect(await s.answer(target)).toMatch(/^refused/);

    s.proxy.reset();
    await s.is({ targets: 1 });
    expect(await s.verdicts([target, exempt])).toBe("refused accepted");
  });

  test.concurrent("a policy that someone has narrowed is put right", async (context) => {
    const s = await scene(context);
    const target = await s.make(SECRET, "data", s.kept);
    await s.enforce();
    const constraints = async () => (await cluster.get(s.policy)).spec.matchConstraints;
    const intact = await constraints();
    const matchConstraints = { objectSelector: { matchLabels: { no: "one" } } };
    await cluster.client.patch(s.policy, { merge: { spec: { matchConstraints } } });
    await context.expect.poll(constraints).toEqual(intact);
    await context.expect.poll(() => s.answer(target)).toMatch(/^refused/);
  });

  test.concurrent("sync keeps a dropped Protection for as long as it refuses the delete of a dropped object", async (context) => {
    const { expect } = context;
    const s = await scene(context);
    const data = { ...SECRET, metadata: { name: "data", ...s.kept } };
    const protection = {
      ...PROTECTION,
      metadata: { name: s.name, labels: { scene: s.name } },
      spec: { target: { ...SECRET, selector: { matchLabels: s.kept.labels } } },
    };
    const sync = `sync site -f - -n ${s.namespace} --yes`;
    const other = JSON.stringify({ ...MAP, metadata: { name: "other" } });
    const all = [other, JSON.stringify(data), JSON.stringify(protection)].join("\n---\n");
    await Promise.all([output(run(sync, all)), s.start()]);
    await s.is({ targets: 1 });
    const statuses = async (code) =>
      Object.fromEntries((await json(sync, code, other)).objects.map(({ object, status }) => [object.kind, status]));

    expect(await statuses(2)).toMatchObject({ Secret: "refused", Protection: "held" });
    await s.release(await cluster.get({ ...SECRET, namespace: s.namespace, name: "data" }));
    expect(await statuses(0)).toMatchObject({ Secret: "done", Protection: "done" });
  });

  test.concurrent("protect does not call an object protected that is terminating or released", async (context) => {
    const { expect } = context;
    const s = await scene(context);
    const { name, namespace } = s;
    const [leaving, released] = await Promise.all([
      s.make(MAP, "leaving", { finalizers: ["example.com/hold"] }),
      s.make(MAP, "released", { annotations: { "lastrites.dev/release": `${name}-released` } }),
      s.start(),
    ]);
    await cluster.remove(leaving);
    const protect = async ({ metadata }) => {
      const line = `protect cm/${metadata.name} -n ${namespace} --name ${name}-${metadata.name}`;
      // Only this test's operator takes a Protection with this label.
      const [printed] = (await json(line, 0)).items;
      await cluster.apply({ ...printed, metadata: { ...printed.metadata, labels: { scene: name } } });
      return (await json(`${line} --apply --timeout 2m`, 2)).applied;
    };
    expect(await Promise.all([leaving, released].map(protect))).toMatchObject([
      [{ ready: false, problem: expect.stringContaining("cannot be refused any more") }],
      [{ ready: false, problem: expect.stringContaining("lifts it for ConfigMap") }],
    ]);
  });
});
