// A random tree of Argo CD Applications, as manifests. The same seed gives the same tree.
import fc from "fast-check";
import { APP_PROJECT, ARGO_NAMESPACE, type ArgoCd } from "../support/argo-cd.ts";
import { ARGO_FINALIZER, EVERYTHING_PERMITTED } from "../support/deployers.ts";

/** Nothing removes this finalizer. */
export const PIN = "example.com/pin";
/** A namespace that all trees use and that none deploys. */
export const SHARED = "shared";
/** A project that permits no Secret. An Application is moved to it once it has been synced. */
export const NARROW_PROJECT = {
  ...APP_PROJECT,
  metadata: { namespace: ARGO_NAMESPACE, name: "narrow" },
  spec: { ...EVERYTHING_PERMITTED, namespaceResourceBlacklist: [{ group: "", kind: "Secret" }] },
};

const OPTIONS = "argocd.argoproj.io/sync-options";

/** A change that somebody makes to a deployed object after the sync. */
export type Edit = "dependent" | "pinned dependent" | "copy" | "untrack" | "delete";

export interface Tree {
  seed: number;
  /** The manifests of each Application, by its name. The first is the root. */
  folders: Record<string, any[]>;
  root: any;
  /** The name of the Application to delete. */
  target: string;
  edits: { manifest: any; edit: Edit }[];
  /** The Applications that are moved to the narrow project. */
  narrowed: string[];
}

/** Every object of a tree has a name that begins with this. */
export const prefixOf = (seed: number) => `t${seed}-`;

export function treeOf(seed: number, argo: Pick<ArgoCd, "application">): Tree {
  const draws = fc.sample(fc.noBias(fc.integer({ min: 0, max: 999_999 })), { seed, numRuns: 2000 });
  const chance = (share: number) => draws.pop()! < share * 1_000_000;
  const pick = <T>(...choices: T[]) => choices[draws.pop()! % choices.length]!;
  const tree: Omit<Tree, "root" | "target"> = { seed, folders: {}, edits: [], narrowed: [] };
  let counter = 0;
  const nameFor = (word: string) => `${prefixOf(seed)}${word}${counter++}`;

  function marks(inWaves: boolean): Record<string, string> {
    const mark = pick<object>(
      { [OPTIONS]: "Delete=false" },
      { [OPTIONS]: "Prune=false" },
      { "helm.sh/resource-policy": "keep" },
      { [OPTIONS]: pick("Delete=false,Prune=false", "Delete=confirm", "Prune=confirm") },
    );
    return { ...(chance(0.25) && mark), ...(inWaves && chance(0.3) && { "argocd.argoproj.io/sync-wave": "1" }) };
  }

  function leaf(namespace: string) {
    const kind = pick("ConfigMap", "ConfigMap", "Secret", "ServiceAccount", "ClusterRole");
    const manifest = {
      apiVersion: kind === "ClusterRole" ? "rbac.authorization.k8s.io/v1" : "v1",
      kind,
      metadata: {
        name: nameFor("o"),
        namespace: kind === "ClusterRole" ? undefined : namespace,
        annotations: marks(true),
        finalizers: chance(0.07) ? [PIN] : undefined,
      },
    };
    if (chance(0.25)) {
      tree.edits.push({ manifest, edit: pick<Edit>("dependent", "pinned dependent", "copy", "untrack", "delete") });
    }
    return manifest;
  }

  function definition() {
    const group = `${nameFor("g")}.example.com`;
    const versions = [{ name: "v1", served: true, storage: true, schema: { openAPIV3Schema: { type: "object" } } }];
    return {
      apiVersion: "apiextensions.k8s.io/v1",
      kind: "CustomResourceDefinition",
      metadata: { name: `${prefixOf(seed)}things.${group}` },
      spec: { group, scope: "Cluster", names: { kind: "Thing", plural: `${prefixOf(seed)}things` }, versions },
    };
  }

  /** `namespaces` are those that the Applications above deploy, and that this one may put objects in. */
  function application(depth: number, namespaces: string[]) {
    const name = nameFor("app");
    const manifests: any[] = (tree.folders[name] = []);
    if (chance(0.3)) {
      namespaces = [...namespaces, nameFor("ns")];
      manifests.push({
        apiVersion: "v1",
        kind: "Namespace",
        metadata: { name: namespaces.at(-1), annotations: marks(false) },
      });
    }
    for (let left = pick(1, 2, 3, 4); left > 0; left--) manifests.push(leaf(pick(...namespaces)));
    if (chance(0.03)) manifests.push(definition());
    for (let left = depth < 2 ? pick(0, 1, 2 - depth) : 0; left > 0; left--)
      manifests.push(application(depth + 1, namespaces));
    if (chance(0.1)) tree.narrowed.push(name);

    const finalizers = chance(0.88) ? [ARGO_FINALIZER + pick("", "", "/foreground", "/background")] : undefined;
    // Argo CD is left to sync once, so that the edits last.
    const syncPolicy = {
      automated: {},
      syncOptions: chance(0.06) ? [pick("Delete=false", "Delete=confirm")] : undefined,
    };
    return argo.application(name, { finalizers, annotations: depth > 0 ? marks(true) : undefined }, { syncPolicy });
  }

  const root = application(0, [SHARED]);
  return { ...tree, root, target: chance(0.8) ? root.metadata.name : pick(...Object.keys(tree.folders)) };
}
