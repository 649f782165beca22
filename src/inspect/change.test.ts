import { describe, expect, test } from "vitest";
import { graphOf, held, make, operator, owned } from "../../test/support/cases-offline.ts";
import {
  annotated,
  application,
  argoController,
  claimWithDisk,
  fluxControllers,
  fluxLabelled,
  helmRelease,
  kustomization,
  project,
  tracked,
} from "../../test/support/deployers.ts";
import { installed, memberOf, recordOf, releaseWith } from "../../test/support/helm.ts";
import { plan } from "../analysis/plan/index.ts";
import { planUninstall } from "../analysis/plan/uninstall.ts";
import { refOf } from "../model/object.ts";
import { deployerSubject, filesSubject, previewChange, releaseSubject } from "./change.ts";

const names = (entries: any[] = []) =>
  entries.map(({ object, confidence }) => object.name + (confidence === "likely" ? "?" : "")).sort();
const map = (name) => make("ConfigMap", `shop/${name}`);
const KEEP = { "helm.sh/resource-policy": "keep" };
const record = recordOf();
const HISTORY = record.metadata.name;
const manifestOf = ({ metadata: { name, annotations }, ...rest }) => ({
  ...rest,
  metadata: { name, annotations },
});
const loaded = (objects: any[]): any[] =>
  objects.map((one) => ({ manifest: manifestOf(one), file: "new.yaml", line: 1 }));
const upgrade = (live, release, next) =>
  previewChange(graphOf([record, ...live]).snapshot, releaseSubject(release), loaded(next), false);
const uninstall = (live, release) => planUninstall(graphOf([record, ...live]), release, "Background");
const hookOf = (object, event) => ({
  object: memberOf(object),
  events: [event],
  weight: 0,
  deletePolicies: ["before-hook-creation"],
});

describe("Helm", () => {
  const [stored, live, other] = [
    installed(map("stored")),
    installed(annotated(map("live"), KEEP)),
    installed(map("other")),
  ];
  const release = releaseWith([memberOf(stored, "keep"), live, memberOf(other, "other")]);

  test("an uninstall reads the stored keep mark, and an upgrade the live one", () => {
    const gone = uninstall([stored, live, other], release);
    expect([gone.deleted, gone.kept, gone.dataLoss].map(names)).toEqual([
      ["live", HISTORY],
      ["other", "stored"],
      ["live"],
    ]);
    const pruned = upgrade([stored, live, other], release, [map("new")]);
    expect([pruned.deleted, pruned.kept].map(names)).toEqual([["other", "stored"], ["live"]]);
  });

  test("an object without the ownership marks may go or stay", () => {
    const report = uninstall([map("a")], releaseWith([map("a")]));
    expect([report.deleted, report.kept].map(names)).toEqual([["a?", HISTORY], ["a?"]]);
  });

  test("an API that is no longer served may stop Helm before it deletes anything", () => {
    const old = { apiVersion: "policy/v1beta1", kind: "PodSecurityPolicy", name: "p" };
    const report = uninstall([live], releaseWith([live, old]));
    expect([report.deleted, report.refused].map(names)).toEqual([["live?", `${HISTORY}?`], [`${HISTORY}?`]]);
    expect(uninstall([live], releaseWith([live, { ...old, policy: "keep" }])).refused).toEqual([]);
  });

  test("the operator goes before its objects, and a StatefulSet's claims stay", () => {
    const { pod, ...parts } = operator("shop/kiln-operator", "example.com");
    const kiln = held(make("example.com/v1 Kiln", "shop/big"), "example.com/cool", "kiln-operator");
    const set = make("StatefulSet", "shop/db", { spec: { volumeClaimTemplates: [{ metadata: { name: "data" } }] } });
    const claims = ["data-db-0", "data-db-backup", "data-db-two-0"].map((name) =>
      make("PersistentVolumeClaim", `shop/${name}`),
    );
    const members = [kiln, ...Object.values(parts), set].map(installed);
    const report = uninstall([...members, pod, ...claims], releaseWith(members));
    expect(report.release.deletes.map(({ kind }) => kind).join()).toBe(
      "StatefulSet,Deployment,ClusterRoleBinding,ClusterRole,ServiceAccount,Kiln",
    );
    expect(report.stuck).toMatchObject([
      {
        object: { name: "big" },
        causes: expect.arrayContaining([expect.objectContaining({ code: "ControllerDeleted" })]),
      },
    ]);
    expect(names(report.orphaned)).toEqual(["data-db-0"]);
  });

  test("delete hooks are listed in their order, and what other hooks made stays", () => {
    const [job, left] = [make("Job", "shop/backup"), map("left")];
    const hooks = [hookOf(map("last"), "post-delete"), hookOf(job, "pre-delete"), hookOf(left, "pre-install")];
    const report = uninstall([left], releaseWith([], { hooks }));
    expect(report.release.hooks.map(({ object, event }) => `${event} ${object.name}`)).toEqual([
      "pre-delete backup",
      "post-delete last",
    ]);
    expect(names(report.kept)).toEqual(["left"]);
  });

  test("a Flux HelmRelease goes by its release's record", () => {
    const flux = helmRelease("any", [], { releaseName: "web", storageNamespace: "shop" });
    const graph = graphOf([flux, record, stored, live, ...fluxControllers], { helmReleases: [release] });
    const report = plan(graph, [refOf(flux)]);
    expect([report.deleted, report.kept].map(names)).toEqual([["any", "live", HISTORY], ["stored"]]);
  });
});

describe("a change", () => {
  const { claim, volume } = claimWithDisk("shop/data");
  const template = (volumes) => ({ spec: { containers: [{ name: "a", image: "a" }], ...(volumes && { volumes }) } });
  const web = (volumes?) => make("Deployment", "shop/web", { spec: { replicas: 1, template: template(volumes) } });
  const mounts = [
    { name: "d", persistentVolumeClaim: { claimName: "data" } },
    { name: "c", configMap: { name: "c" } },
  ];
  const pod = owned(
    make("Pod", "shop/web-0", { spec: { ...template(mounts).spec, nodeName: "n" }, status: { phase: "Running" } }),
    web(),
    { controller: true },
  );
  const old = [held(claim, "kubernetes.io/pvc-protection"), map("c"), web(mounts)];
  const change = (next) => upgrade([...old, volume, pod], releaseWith(old), next);

  test("that drops nothing has an empty plan, whatever could not be read", () => {
    const scaler = make("autoscaling/v1 HorizontalPodAutoscaler", "shop/web");
    const { snapshot } = graphOf([record, scaler], { hidden: ["Secret"] });
    const report = previewChange(
      snapshot,
      releaseSubject(releaseWith([scaler])),
      loaded([{ ...scaler, apiVersion: "autoscaling/v2" }]),
      false,
    );
    expect(report).toMatchObject({ deleted: [], unread: [], change: { dropped: [], added: [] } });
  });

  test("that renames a claim loses its data, and says why", () => {
    const report = change([make("PersistentVolumeClaim", "shop/data-2"), map("c"), web([mounts[1]])]);
    expect(report.dataLoss.length).toBe(1);
    expect(report.notes.join()).toContain("A renamed object is a new object");
    expect([report.stuck, report.broken]).toEqual([[], []]);
  });

  test("breaks a workload only if its new template still needs what goes", () => {
    expect(change([claim, web()]).broken).toEqual([]);
    expect(names(change([claim, web(mounts)]).broken)).toEqual(["web", "web-0"]);
    expect(names(change([map("c"), web(mounts)]).stuck)).toContain("data");
  });

  test("that mistypes a kind says so", () => {
    expect(change([claim, { ...map("c"), kind: "configmap" }, web(mounts)]).notes.join()).toContain(
      "serves no kind configmap",
    );
  });

  test("does not take a hook's manifest for a live object", () => {
    const keptHook = annotated(map("c"), { ...KEEP, "helm.sh/hook": "pre-install" });
    const migration = annotated(make("Job", "shop/migrate"), { "helm.sh/hook": "pre-upgrade" });
    const report = change([claim, keptHook, migration, web()]);
    expect([report.deleted, report.kept].map(names)).toEqual([["c"], []]);
  });

  test("that turns an object into a hook deletes it", () => {
    const report = change([annotated(claim, { "helm.sh/hook": "pre-install" }), map("c"), web(mounts)]);
    expect(report.change.dropped.map(({ name }) => name)).toEqual(["data"]);
  });

  test("with a dropped object that could not be read is not clean", () => {
    const { snapshot } = graphOf([map("c")], { hidden: ["Secret"] });
    const subject = filesSubject(
      [make("Secret", "shop/s"), map("c")].map((one) => memberOf(one)),
      "shop",
    );
    const report = previewChange(snapshot, subject, loaded([map("c")]), false);
    expect([report.unread.length, report.change.dropped.length]).toEqual([1, 1]);
  });

  test.each([
    ["a variable", map("${name}"), "render it first"],
    ["a kustomization file", make("kustomize.config.k8s.io/v1beta1 Kustomization", "a"), "kustomize build"],
  ])("with %s is an error", (_, object, advice) => expect(() => change([object])).toThrow(advice));
});

function after(deployer, live: any[], next: any[]) {
  const graph = graphOf([deployer, ...live, project(), ...Object.values(argoController), ...fluxControllers]);
  const report = previewChange(graph.snapshot, deployerSubject(graph, deployer), loaded(next), false);
  expect(report.putBack).toBeUndefined();
  return [report.deleted, report.kept].map(names);
}

describe("Flux", () => {
  const live = [
    map("stays"),
    map("goes"),
    annotated(map("marked"), { "kustomize.toolkit.fluxcd.io/prune": "disabled" }),
  ].map((one) => fluxLabelled(one, "apps"));
  test.each([
    [{ prune: true }, [["goes"], ["marked"]]],
    [{ prune: false }, [[], ["goes", "marked"]]],
    [{ prune: true, suspend: true }, [["goes?"], ["goes?", "marked"]]],
    [{ prune: true, namePrefix: "x-" }, [["goes", "stays"], ["marked"]]],
  ])("with %o", (spec, expected) => {
    expect(after(kustomization("apps", live, { targetNamespace: "shop", ...spec }), live, [map("stays")])).toEqual(
      expected,
    );
  });
});

describe("Argo CD", () => {
  const option = (name, value) => annotated(map(name), { "argocd.argoproj.io/sync-options": value });
  const live = [
    map("stays"),
    option("goes", "Delete=false"),
    option("marked", "Prune=false"),
    option("asks", "Prune=confirm"),
  ].map((one) => tracked(one, "shop"));
  const destination = { server: "https://kubernetes.default.svc", namespace: "shop" };
  test.each([
    [
      { automated: { prune: true } },
      [
        ["asks?", "goes"],
        ["asks?", "marked"],
      ],
    ],
    [
      {},
      [
        ["asks?", "goes?"],
        ["asks?", "goes?", "marked"],
      ],
    ],
  ])("with %o", (syncPolicy, expected) => {
    expect(after(application("shop", live, { spec: { destination, syncPolicy } }), live, [map("stays")])).toEqual(
      expected,
    );
  });
});

describe("a deleted object is put back", () => {
  const [byArgo, byFlux] = [tracked(map("a"), "shop"), fluxLabelled(map("a"), "apps")];
  const healing = { spec: { syncPolicy: { automated: { selfHeal: true } } } };
  test.each([
    ["puts it straight back", byFlux, kustomization("apps", [byFlux])],
    ["once it is no longer suspended", byFlux, kustomization("apps", [byFlux], { suspend: true })],
    ["puts it straight back", byArgo, application("shop", [byArgo], healing)],
    ["at its next sync", byArgo, application("shop", [byArgo])],
  ])("%s", (words, object, deployer) => {
    const graph = graphOf([object, deployer]);
    expect(plan(graph, [refOf(object)]).putBack).toMatchObject([
      { by: refOf(deployer), reason: expect.stringContaining(words) },
    ]);
    expect(plan(graph, [object, deployer].map(refOf)).putBack).toBeUndefined();
  });

  test("unless the deployer no longer has it", () => {
    expect(plan(graphOf([byFlux, kustomization("apps", [])]), [refOf(byFlux)]).putBack).toBeUndefined();
  });
});
