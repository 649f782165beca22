// A random set of manifests, what people then do to the live objects, and the next version of the manifests.
import { CONTAINERS, object, RBAC } from "../../support/cases-kit.ts";
import { definition } from "../../support/helm.ts";

export type Tool = "helm" | "argo";
export type Edit =
  | "none"
  | "mark"
  | "misspell"
  | "unmark"
  | "disown"
  | "pin"
  | "dependent"
  | "pinned dependent"
  | "delete";

export interface Scenario {
  seed: number;
  /** The namespace, the name of the release or Application, and the start of every other name. */
  name: string;
  manifests: any[];
  crds: any[];
  edits: { manifest: any; edit: Edit }[];
  /** What others put into the scenario's namespaces and CRDs. */
  tenants: any[];
  /** Absent for an uninstall. */
  next?: any[];
  policy: "Background" | "Foreground" | "Orphan";
}

export const PIN = "example.com/pin";
export const MARKS = {
  helm: { key: "helm.sh/resource-policy", keeps: "keep", others: ["Keep", "delete"] },
  argo: { key: "argocd.argoproj.io/sync-options", keeps: "Prune=false", others: ["Delete=false", "Prune=true"] },
};

function randomFrom(seed: number) {
  let state = seed;
  return () => {
    state = (state + 0x9e3779b9) | 0;
    const mixed = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    return (Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97) >>> 0) / 2 ** 32;
  };
}

const CLAIM_SPEC = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
const annotate = (manifest, more) => ({
  ...manifest,
  metadata: { ...manifest.metadata, annotations: { ...manifest.metadata.annotations, ...more } },
});

function workload(name: string, more = {}) {
  const labels = { app: name };
  return {
    spec: {
      replicas: 1,
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers: CONTAINERS } },
      ...more,
    },
  };
}

const MAKERS: ((name: string) => any)[] = [
  (name) => object("v1", "ConfigMap", { name }),
  (name) => object("v1", "Secret", { name }),
  (name) => object("v1", "ServiceAccount", { name }),
  (name) => object(RBAC, "ClusterRole", { name }),
  (name) => object("v1", "Namespace", { name }),
  (name) => object("v1", "PersistentVolumeClaim", { name }, { spec: CLAIM_SPEC }),
  (name) => object("apps/v1", "Deployment", { name }, workload(name)),
  (name) =>
    object(
      "apps/v1",
      "StatefulSet",
      { name },
      workload(name, { serviceName: name, volumeClaimTemplates: [{ metadata: { name: "data" }, spec: CLAIM_SPEC }] }),
    ),
  (name) =>
    object(
      "autoscaling/v1",
      "HorizontalPodAutoscaler",
      { name },
      { spec: { maxReplicas: 1, scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name: "none" } } },
    ),
];
const EDITS: Edit[] = [
  "none",
  "none",
  "none",
  "mark",
  "misspell",
  "unmark",
  "disown",
  "pin",
  "dependent",
  "pinned dependent",
  "delete",
];

export function scenarioOf(seed: number, tool: Tool): Scenario {
  const random = randomFrom(seed);
  const pick = <T>(options: readonly T[]) => options[Math.floor(random() * options.length)]!;
  const name = `s${seed}`;
  const { key, keeps, others } = MARKS[tool];
  const marked = (manifest) =>
    random() < 0.3 ? annotate(manifest, { [key]: pick([keeps, keeps, ...others]) }) : manifest;
  const hook = (manifest) =>
    annotate(manifest, {
      "helm.sh/hook": pick([
        "pre-install",
        "post-install,pre-delete",
        "pre-install,post-delete",
        "pre-install,pre-upgrade",
        "pre-delete",
      ]),
      ...(random() < 0.4 && {
        "helm.sh/hook-delete-policy": pick(["hook-succeeded", "hook-failed", "before-hook-creation,hook-succeeded"]),
      }),
    });

  const members = Array.from({ length: 4 + Math.floor(random() * 6) }, (_, n) => marked(pick(MAKERS)(`${name}-${n}`)));
  const tenants = members
    .filter(({ kind }) => kind === "Namespace")
    .map(({ metadata }) => object("v1", "ConfigMap", { namespace: metadata.name, name: "tenant" }));
  const crds: any[] = [];
  if (random() < 0.4) {
    const group = `${name}-kinds.example.com`;
    const isShipped = tool === "helm" && random() < 0.4;
    if (isShipped) crds.push(definition("Kiln", group));
    members.push(
      marked(isShipped ? object(`${group}/v1`, "Kiln", { name: `${name}-kiln` }) : definition("Kiln", group)),
    );
    tenants.push(
      object(`${group}/v1`, "Kiln", { namespace: name, name: "tenant", ...(random() < 0.3 && { finalizers: [PIN] }) }),
    );
  }
  const hooks = tool === "helm" && random() < 0.6 ? [hook(object("v1", "ConfigMap", { name: `${name}-hook` }))] : [];
  // The collector learns of a new kind late, so instances get no dependents. A deleted container would take no tenant.
  const edits = members
    .map((manifest) => ({ manifest, edit: pick(EDITS) }))
    .filter(({ manifest: { kind }, edit }) =>
      kind === "Kiln"
        ? !edit.includes("dependent")
        : edit !== "delete" || !["Namespace", "CustomResourceDefinition"].includes(kind),
    );

  const changed = (manifest) => {
    const change = pick(["same", "same", "drop", "drop", "rename", "hook"]);
    if (change === "drop") return [];
    if (manifest.kind === "HorizontalPodAutoscaler") return { ...manifest, apiVersion: "autoscaling/v2" };
    if (change === "hook" && tool === "helm" && manifest.kind === "ConfigMap") return hook(manifest);
    const isRenamed = change === "rename" && !manifest.spec?.names && !manifest.spec?.selector;
    return isRenamed
      ? { ...manifest, metadata: { ...manifest.metadata, name: `${manifest.metadata.name}-new` } }
      : manifest;
  };
  const isChange = tool === "argo" || seed % 2 === 0;
  // Every version has one new object, so that there is something to sync.
  const next = isChange
    ? [...members.flatMap(changed), ...hooks, object("v1", "ConfigMap", { name: `${name}-added` })]
    : undefined;
  const policy = pick(
    tool === "helm"
      ? (["Background", "Background", "Foreground", "Orphan"] as const)
      : (["Foreground", "Foreground", "Background", "Orphan"] as const),
  );
  return { seed, name, manifests: [...members, ...hooks], crds, edits, tenants, next, policy };
}
