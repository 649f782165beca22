// Hand-built deployers and what they deployed, for judging without a cluster.
import { held, make, operator, withMeta } from "./cases-offline.ts";

export const ARGO_FINALIZER = "resources-finalizer.argocd.argoproj.io";
export const argoController = operator("argocd/argocd-application-controller", "*");
export const fluxControllers = ["kustomize", "helm"].flatMap((name) =>
  Object.values(operator(`flux-system/${name}-controller`, "*")),
);

export const EVERYTHING_PERMITTED = {
  sourceRepos: ["*"],
  destinations: [{ server: "*", namespace: "*" }],
  clusterResourceWhitelist: [{ group: "*", kind: "*" }],
};

export const project = (spec: object = EVERYTHING_PERMITTED) =>
  make("argoproj.io/v1alpha1 AppProject", "argocd/default", { spec });

export const annotated = (object, annotations) =>
  withMeta(object, { annotations: { ...object.metadata.annotations, ...annotations } });

export const labelled = (object, labels) => withMeta(object, { labels: { ...object.metadata.labels, ...labels } });

/** An object as the status of a deployer lists it. */
export function entryOf({ apiVersion, kind, metadata: { namespace = "", name } }) {
  const [version, group = ""] = apiVersion.split("/").reverse();
  return { group, version, kind, namespace, name };
}

/** The object with the annotation by which Argo CD ties it to an Application. */
export function tracked(object, instance: string) {
  const { group, kind, namespace, name } = entryOf(object);
  return annotated(object, { "argocd.argoproj.io/tracking-id": `${instance}:${group}/${kind}:${namespace}/${name}` });
}

export function application(name: string, listed: any[], { finalizer = ARGO_FINALIZER, spec = {}, entry = {} } = {}) {
  const made = make("argoproj.io/v1alpha1 Application", name.includes("/") ? name : `argocd/${name}`, {
    spec: { project: "default", destination: { server: "https://kubernetes.default.svc" }, ...spec },
    status: { controllerNamespace: "argocd", resources: listed.map((one) => ({ ...entryOf(one), ...entry })) },
  });
  return finalizer ? held(made, finalizer, "argocd-application-controller") : made;
}

export function fluxInventory(listed: any[]) {
  const entries = listed.map(entryOf).map(({ group, version, kind, namespace, name }) => ({
    id: [namespace, name.replaceAll(":", "__"), group, kind].join("_"),
    v: version,
  }));
  return { inventory: { entries } };
}

/** The object with the labels by which Flux ties it to a Kustomization or, with `helm`, to a HelmRelease. */
export const fluxLabelled = (object, name: string, controller = "kustomize", namespace = "flux-system") =>
  labelled(object, {
    [`${controller}.toolkit.fluxcd.io/name`]: name,
    [`${controller}.toolkit.fluxcd.io/namespace`]: namespace,
  });

export function kustomization(name: string, listed: any[], spec: object = { prune: true }) {
  const type = "kustomize.toolkit.fluxcd.io/v1 Kustomization";
  const made = make(type, `flux-system/${name}`, { spec, status: fluxInventory(listed) });
  return held(made, "finalizers.fluxcd.io", "kustomize-controller");
}

export function helmRelease(name: string, listed: any[] = [], spec: object = {}) {
  const type = "helm.toolkit.fluxcd.io/v2 HelmRelease";
  const made = make(type, `flux-system/${name}`, { spec, status: fluxInventory(listed) });
  return held(made, "finalizers.fluxcd.io", "helm-controller");
}

/** A claim that is bound to a volume whose disk goes with it. */
export function claimWithDisk(key: string) {
  const [namespace, name] = key.split("/");
  const claim = make("PersistentVolumeClaim", key, { spec: { volumeName: "disk" }, status: { phase: "Bound" } });
  const volume = make("PersistentVolume", "disk", {
    metadata: { annotations: { "pv.kubernetes.io/provisioned-by": "disk.example.com" } },
    spec: {
      claimRef: { namespace, name, uid: claim.metadata.uid },
      persistentVolumeReclaimPolicy: "Delete",
      csi: { driver: "disk.example.com" },
    },
    status: { phase: "Bound" },
  });
  return { claim, volume };
}
