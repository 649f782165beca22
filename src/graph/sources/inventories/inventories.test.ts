import { describe, expect, test } from "vitest";
import { deleted, graphOf, held, make, operator, owned } from "../../../../test/support/cases-offline.ts";
import {
  annotated,
  application,
  ARGO_FINALIZER,
  argoController,
  claimWithDisk,
  entryOf,
  EVERYTHING_PERMITTED,
  fluxControllers,
  fluxLabelled,
  helmRelease,
  kustomization,
  labelled,
  project,
  tracked,
} from "../../../../test/support/deployers.ts";
import { plan } from "../../../analysis/plan/index.ts";
import { causesOf } from "../../../analysis/why/index.ts";
import { refOf } from "../../../model/object.ts";
import { deployerKindOf, deployerOf, inventoryOf, whyAllSpared } from "./index.ts";

const map = (name) => make("ConfigMap", `shop/${name}`);
const options = (object, value) => annotated(object, { "argocd.argoproj.io/sync-options": value });
const wave = (object, value) => annotated(object, { "argocd.argoproj.io/sync-wave": value });

function cluster(objects, snapshot?) {
  const projects = objects.some(({ kind }) => kind === "AppProject") ? [] : [project()];
  return graphOf([...objects, ...projects, ...Object.values(argoController), ...fluxControllers], snapshot);
}

const previewOf = (objects, snapshot?) => plan(cluster(objects, snapshot), [refOf(objects[0])]);
const names = (entries) => entries.map(({ object }) => object.name).sort();

/** What becomes of the second object when the first is deleted. */
function fate(objects) {
  const report = previewOf(objects);
  const lists = ["deleted", "kept"].filter((list) => names(report[list]).includes(objects[1].metadata.name));
  return lists.join(" or ") || "untouched";
}

describe("an Argo CD Application", () => {
  const own = tracked(map("a"), "app");
  const byLabel = labelled(map("a"), { "app.kubernetes.io/instance": "app" });
  const sibling = tracked(map("b"), "app");
  const listing = (object, more?) => [application("app", [object], more), object];
  const crd = make("CustomResourceDefinition", "kilns.example.com", { spec: { group: "example.com", names: {} } });
  const permitting = (spec) => [...listing(own), project({ ...EVERYTHING_PERMITTED, ...spec })];
  const sparing = { spec: { syncPolicy: { syncOptions: ["Delete=false"] } } };

  test.each([
    ["an object with its annotation", listing(own), "deleted"],
    ["the same, with no finalizer", listing(own, { finalizer: "" }), "kept"],
    ["the same, not listed", [application("app", []), own], "deleted or kept"],
    ["an object with its label", listing(byLabel), "deleted or kept"],
    ["the same, where it tracks by annotation", [application("app", [sibling]), byLabel, sibling], "untouched"],
    ["a listed object with no mark", listing(map("a")), "kept"],
    ["a listed object of another Application", listing(tracked(map("a"), "other")), "kept"],
    ["a listed object with an owner", [...listing(owned(own, map("z"))), map("z")], "kept"],
    ["Delete=false", listing(options(own, "Replace=true, Delete=false")), "kept"],
    ["Delete=false for the whole Application", listing(own, sparing), "kept"],
    ["Prune=false", listing(options(own, "Prune=false")), "deleted"],
    ["Helm's keep mark", listing(annotated(own, { "helm.sh/resource-policy": "keep" })), "kept"],
    ["a CRD", listing(tracked(crd, "app")), "kept"],
    ["a namesake Application in another namespace", [application("team/app", []), own], "untouched"],
    ["the object of that one", [application("team/app", [own]), tracked(own, "team_app")], "deleted"],
    [
      "a kind that the project bars",
      permitting({ namespaceResourceBlacklist: [{ group: "", kind: "Conf*" }] }),
      "deleted or kept",
    ],
    [
      "a namespace that the project bars",
      permitting({ destinations: [{ server: "*", namespace: "a*" }] }),
      "deleted or kept",
    ],
  ])("%s", (_, objects, expected) => expect(fate(objects)).toBe(expected));

  test("is followed from an ApplicationSet down to the disks", () => {
    const set = make("argoproj.io/v1alpha1 ApplicationSet", "argocd/set");
    const shop = tracked(make("Namespace", "shop", { spec: { finalizers: ["kubernetes"] } }), "child");
    const child = tracked(application("child", [shop]), "root");
    const { claim, volume } = claimWithDisk("shop/orders");
    const report = previewOf([set, owned(application("root", [child]), set), child, shop, claim, volume]);
    expect(names(report.deleted)).toEqual(["child", "disk", "orders", "root", "set", "shop"]);
    expect(names(report.dataLoss)).toContain("disk");
    expect(report.stuck).toEqual([]);
  });

  test("deletes the highest wave first, and goes last", () => {
    const objects = [wave(tracked(map("late"), "app"), "-1"), own, wave(tracked(map("early"), "app"), "10")];
    const { deleted: goes } = previewOf([application("app", objects), ...objects]);
    expect(goes.map(({ object, step }) => `${step} ${object.name}`)).toEqual(["1 early", "2 a", "3 late", "4 app"]);
  });

  test.each([
    [ARGO_FINALIZER, ["a", "app", "dependent"]],
    [`${ARGO_FINALIZER}/foreground`, ["a", "app", "dependent"]],
    [`${ARGO_FINALIZER}/background`, ["dependent"]],
  ])("under %s, a dependent that hangs holds %s", (finalizer, stuck) => {
    const dependent = held(owned(map("dependent"), own), "example.com/nobody");
    expect(names(previewOf([...listing(own, { finalizer }), dependent]).stuck)).toEqual(stuck);
  });

  test("may stop at an object that somebody else deletes first, and that hangs", () => {
    const shop = make("Namespace", "shop", { spec: { finalizers: ["kubernetes"] } });
    const elsewhere = tracked(make("ConfigMap", "other/b"), "app");
    const confidenceWith = (swept) => {
      const app = application("app", [swept, elsewhere]);
      const report = plan(cluster([app, shop, swept, elsewhere]), [refOf(shop), refOf(app)]);
      return report.deleted.find(({ object }) => object.name === "b")!.confidence;
    };
    expect([confidenceWith(own), confidenceWith(held(own, "example.com/nobody"))]).toEqual(["certain", "likely"]);
  });

  test("waits for an approval that was given after the delete", () => {
    const [app] = listing(own, { entry: { requiresDeletionConfirmation: true } });
    expect(previewOf([app, own]).stuck[0]!.causes.map(({ code }) => code)).toEqual(["ApprovalMissing"]);
    const codes = (approved) => {
      const waiting = annotated(deleted(app), { "argocd.argoproj.io/deletion-approved": approved });
      return causesOf(cluster([waiting, own]), waiting).map(({ code }) => code);
    };
    expect(codes("2029-01-01T00:00:00Z")).toEqual(["ApprovalMissing"]);
    expect(codes("2030-01-01T11:30:00Z")).not.toContain("ApprovalMissing");
  });

  test("why walks through it to the object that hangs", () => {
    const hanging = deleted(held(tracked(map("a"), "child"), "example.com/nobody"));
    const child = deleted(tracked(application("child", [hanging]), "root"));
    const root = deleted(application("root", [child]));
    const causes = causesOf(cluster([root, child, hanging]), root);
    expect(causes.map(({ chain }) => chain.map(({ name }) => name))).toEqual([["root", "child", "a"]]);
  });

  test("names the other cluster that it deploys to, and leaves a namesake here alone", () => {
    const app = application("app", [map("a"), make("Namespace", "db")], { spec: { destination: { name: "east" } } });
    const report = previewOf([app, map("a")]);
    expect(names(report.deleted)).toEqual(["app"]);
    expect(report.dataLoss[0]!.reason).toContain(
      "2 objects (Namespace db and ConfigMap shop/a) in another cluster (east)",
    );
  });

  test("names the listed objects that could not be read", () => {
    const { dataLoss } = previewOf(listing(own), { hidden: ["ConfigMap"] });
    expect(dataLoss[0]!.reason).toContain("1 object (ConfigMap shop/a) that could not be read");
  });

  test("a prune spares other objects than a delete does", () => {
    const syncing = (prune) => ({ spec: { syncPolicy: { automated: { prune } } } });
    const spared = ([deployer, object, ...rest]) => {
      const graph = cluster([deployer, object, ...rest]);
      return (
        whyAllSpared(graph, deployer, "prune") ?? deployerKindOf(deployer)!.spares(graph, deployer, object, "prune")
      );
    };
    expect(spared(listing(options(own, "Prune=false"), syncing(true)))).toContain("Prune=false");
    expect(spared(listing(options(own, "Delete=false"), syncing(true)))).toBeUndefined();
    expect(spared(listing(own, syncing(false)))).toContain("only when somebody syncs");
  });
});

describe("Flux", () => {
  const own = fluxLabelled(map("a"), "apps");
  const listing = (object, spec?) => [kustomization("apps", [object], spec), object];
  const account = make("ServiceAccount", "flux-system/tenant");
  const asTenant = { prune: true, serviceAccountName: "tenant" };
  const installed = annotated(fluxLabelled(map("a"), "db", "helm"), { "meta.helm.sh/release-name": "db" });

  test.each([
    ["prune", listing(own), "deleted"],
    ["a name with colons", listing(fluxLabelled(make("ClusterRole", "system:shop:reader"), "apps")), "deleted"],
    ["no prune", listing(own, {}), "kept"],
    ["deletionPolicy Delete", listing(own, { deletionPolicy: "Delete" }), "deleted"],
    ["deletionPolicy Orphan", listing(own, { prune: true, deletionPolicy: "Orphan" }), "kept"],
    ["suspend", listing(own, { prune: true, suspend: true }), "kept"],
    ["its ServiceAccount", [...listing(own, asTenant), account], "deleted"],
    ["no ServiceAccount", listing(own, asTenant), "kept"],
    ["an object that is not listed", [kustomization("apps", []), own], "untouched"],
    ["an object that was taken over", listing(fluxLabelled(map("a"), "other")), "kept"],
    ["prune: disabled", listing(labelled(own, { "kustomize.toolkit.fluxcd.io/prune": "disabled" })), "kept"],
    ["ssa: Ignore", listing(annotated(own, { "kustomize.toolkit.fluxcd.io/ssa": "Ignore" })), "kept"],
    ["another cluster", listing(own, { prune: true, kubeConfig: { configMapRef: { name: "east" } } }), "untouched"],
    ["a HelmRelease that lists it", [helmRelease("db", [installed]), installed], "deleted"],
    ["a HelmRelease with no inventory", [helmRelease("db"), installed], "deleted or kept"],
    ["a hook", [helmRelease("db"), fluxLabelled(map("a"), "db", "helm")], "untouched"],
    ["Helm's keep mark", [helmRelease("db"), annotated(installed, { "helm.sh/resource-policy": "keep" })], "kept"],
    ["a suspended HelmRelease", [helmRelease("db", [], { suspend: true }), installed], "kept"],
  ])("%s", (_, objects, expected) => expect(fate(objects)).toBe(expected));

  test("a Kustomization does not wait for what it deletes", () => {
    expect(names(previewOf(listing(held(own, "example.com/nobody"))).stuck)).toEqual(["a"]);
  });

  test("a Kustomization that lists itself is not in its own inventory", () => {
    const itself = fluxLabelled(kustomization("apps", [kustomization("apps", []), own]), "apps");
    expect(inventoryOf(cluster([itself, own]), itself)!.deployed).toEqual([{ object: own }]);
  });
});

describe("Open Cluster Management", () => {
  const WORK = "work.open-cluster-management.io/v1";
  const entry = (object) => ({ ...entryOf(object), resource: "configmaps", uid: object.metadata.uid });
  const applied = (name, listed) =>
    held(
      make(`${WORK} AppliedManifestWork`, name, { status: { appliedResources: listed.map(entry) } }),
      "cluster.open-cluster-management.io/applied-manifest-work-cleanup",
    );
  const work = applied("work", [map("a")]);
  const other = applied("other", [map("a")]);

  test.each([
    ["an object that it owns", [work, owned(map("a"), work)], "deleted"],
    ["an object that it has orphaned", [work, map("a")], "kept"],
    ["an object that another work owns too", [work, owned(owned(map("a"), work), other), other], "kept"],
  ])("%s", (_, objects, expected) => expect(fate(objects)).toBe(expected));

  test("an AppliedManifestWork waits for what it deletes", () => {
    const hanging = held(owned(map("a"), work), "example.com/nobody");
    expect(names(previewOf([work, hanging]).stuck)).toEqual(["a", "work"]);
  });

  test("a ManifestWork names what goes on the managed cluster, less what it orphans", () => {
    const lossUnder = (deleteOption) => {
      const manifests = [map("a"), map("b")].map((one) => ({ resourceMeta: entry(one) }));
      const made = make(`${WORK} ManifestWork`, "east/work", {
        spec: { deleteOption },
        status: { resourceStatus: { manifests } },
      });
      return previewOf([held(made, "cluster.open-cluster-management.io/manifest-work-cleanup")]).dataLoss;
    };
    const selectivelyOrphans = { orphaningRules: [entry(map("b"))] };
    expect(lossUnder({ propagationPolicy: "SelectivelyOrphan", selectivelyOrphans })[0]!.reason).toContain(
      "1 object (ConfigMap shop/a) in another cluster (managed cluster east)",
    );
    expect(lossUnder({ propagationPolicy: "Orphan" }).filter(({ reason }) => reason.includes("east"))).toEqual([]);
  });
});

test.each([
  ["an Application", [tracked(map("a"), "app"), application("app", [])], "Application argocd/app"],
  ["an Application elsewhere", [tracked(map("a"), "team_app")], "Application team/app"],
  ["a label that no Application answers to", [labelled(map("a"), { "app.kubernetes.io/instance": "app" })], undefined],
  ["a Kustomization", [fluxLabelled(map("a"), "apps"), kustomization("apps", [])], "Kustomization flux-system/apps"],
  [
    "a Crossplane claim",
    [
      held(
        make("example.com/v1 XStore", "x", { spec: { claimRef: refOf(make("example.com/v1 Store", "shop/db")) } }),
        "composite.apiextensions.crossplane.io",
      ),
      make("example.com/v1 Store", "shop/db"),
    ],
    "Store shop/db",
  ],
  ["a Kustomization that is gone", [fluxLabelled(map("a"), "old"), kustomization("apps", [])], undefined],
])("the deployer that puts an object back: %s", (_, objects, expected) => {
  const ref = deployerOf(cluster(objects), objects[0])?.ref;
  expect(ref && `${ref.kind} ${ref.namespace}/${ref.name}`).toBe(expected);
});

test.each([
  ["Foreground", ["db", "instance", "x"]],
  ["Background", ["instance"]],
])("a Crossplane claim with compositeDeletePolicy %s: a composed object that hangs holds %s", (policy, stuck) => {
  const composite = make("example.com/v1 XStore", "x", { spec: { claimRef: { namespace: "shop", name: "db" } } });
  const spec = { resourceRef: refOf(composite), compositeDeletePolicy: policy };
  const claim = held(make("example.com/v1 Store", "shop/db", { spec }), "finalizer.apiextensions.crossplane.io");
  const composed = held(owned(make("cloud.test/v1 Instance", "instance"), composite), "cloud.test/nobody");
  const crossplane = Object.values(operator("crossplane-system/crossplane", "example.com"));
  expect(names(previewOf([claim, composite, composed, ...crossplane]).stuck)).toEqual(stuck);
});
