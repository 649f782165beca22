import type { KubeObject } from "./object.ts";
import { CRD_FINALIZER, SWEEP_FINALIZER } from "./propagation.ts";

/** What is known of a finalizer from its name alone. */
export interface KnownFinalizer {
  /** A trailing `*` stands for any rest. */
  names: string[];
  /** Who removes it, in a sentence. */
  controller: string;
  /** `guard` waits for others to go, `cleanup` does work, `cascade` deletes other objects, `record` keeps accounts. */
  role: "guard" | "cleanup" | "cascade" | "record";
  /** `builtin`: part of Kubernetes. `outside`: often runs where the cluster cannot see it. Default: a workload. */
  runs?: "builtin" | "outside";
  /** Parts of the names that its workloads or images usually have. */
  programs?: string[];
  /** What follows if it is removed by hand. Sentences that say "may" are not checked against the controller's source. */
  forcing: string;
  /** Forcing it can destroy something, where most only leave something behind. */
  destroys?: true;
  /** For a `cascade` that several kinds share: those on which it deletes anything. Default: all. */
  kinds?: string[];
}

export const JOB_TRACKING = "batch.kubernetes.io/job-tracking";

type Details = Pick<KnownFinalizer, "runs" | "programs" | "destroys" | "kinds">;
type Row = [names: string | string[], role: KnownFinalizer["role"], forcing: string, details?: Details];

const by = (controller: string, shared: Details, ...rows: Row[]): KnownFinalizer[] =>
  rows.map(([names, role, forcing, own]) => ({ names: [names].flat(), controller, role, forcing, ...shared, ...own }));

const BUILTIN: Details = { runs: "builtin" };
const DESTROYS: Details = { destroys: true };
const SNAPSHOT = "snapshot.storage.kubernetes.io";

export const KNOWN_FINALIZERS: readonly KnownFinalizer[] = [
  // In a Namespace's spec it is not looked up here.
  ...by("no controller", {}, [SWEEP_FINALIZER, "cleanup", "nothing is lost, since no cleanup stands behind it"]),
  ...by(
    "the garbage collector",
    BUILTIN,
    ["foregroundDeletion", "cascade", "the owner goes ahead of its dependents"],
    ["orphan", "cleanup", "the dependents that were to be kept are deleted", DESTROYS],
  ),
  ...by("the API server", BUILTIN, [
    CRD_FINALIZER,
    "cascade",
    "the instances stay in storage with no cleanup, and reappear when the CRD is next installed",
  ]),
  ...by(
    "kube-controller-manager",
    BUILTIN,
    ["kubernetes.io/pvc-protection", "guard", "the volume can be reclaimed while a pod writes to it", DESTROYS],
    ["kubernetes.io/pv-protection", "guard", "its claim loses the volume, and the disk may be left behind", DESTROYS],
    ["kubernetes.io/pv-controller", "cleanup", "the disk is left behind"],
    ["kubernetes.io/vac-protection", "guard", "volumes may be left naming a class that does not exist"],
    [JOB_TRACKING, "record", "the Job, if there still is one, may miscount this pod"],
    ["networking.k8s.io/service-cidr-finalizer", "guard", "Services may keep addresses that belong to no range"],
    ["resource.kubernetes.io/delete-protection", "guard", "a device that is in use may be given to another pod"],
  ),
  ...by("the cloud provider's service controller", { runs: "outside", programs: ["cloud-controller-manager"] }, [
    "service.kubernetes.io/load-balancer-cleanup",
    "cleanup",
    "the cloud's load balancer is left behind, and may go on being billed",
  ]),
  ...by(
    "the CSI provisioner",
    { runs: "outside", programs: ["csi-provisioner"] },
    ["external-provisioner.volume.kubernetes.io/finalizer", "cleanup", "the disk is left behind"],
    ["provisioner.storage.kubernetes.io/*", "guard", "a clone or restore that reads from it may fail"],
  ),
  ...by("the CSI attacher", { runs: "outside", programs: ["csi-attacher"] }, [
    "external-attacher/*",
    "cleanup",
    "the disk may stay attached to its node",
  ]),
  ...by(
    "the snapshot controller",
    { runs: "outside", programs: ["snapshot-controller"] },
    [`${SNAPSHOT}/pvc-as-source-protection`, "guard", "a snapshot that is being taken may fail"],
    [`${SNAPSHOT}/volumesnapshot-as-source-protection`, "guard", "a restore from it may fail"],
    [
      [`${SNAPSHOT}/volumesnapshot-bound-protection`, `${SNAPSHOT}/volumesnapshotcontent-bound-protection`],
      "cleanup",
      "the snapshot may be left in the storage system",
    ],
  ),
  ...by("the controller of this GatewayClass", {}, [
    "gateway-exists-finalizer.gateway.networking.k8s.io*",
    "guard",
    "Gateways of this class may be left with no controller",
  ]),
  ...by(
    "the AWS Load Balancer Controller",
    { programs: ["aws-load-balancer-controller"] },
    [
      ["service.k8s.aws/resources", "ingress.k8s.aws/resources", "group.ingress.k8s.aws/*"],
      "cleanup",
      "the load balancer, or its rules and security groups, may be left in AWS",
    ],
    ["elbv2.k8s.aws/resources", "cleanup", "its targets may stay registered in AWS"],
  ),
  ...by("Karpenter", { programs: ["karpenter"] }, [
    "karpenter.sh/termination",
    "cleanup",
    "the machine may keep running, undrained",
  ]),
  ...by(
    "Cluster API",
    { programs: ["capi-controller-manager", "cluster-api-controller"] },
    ["cluster.cluster.x-k8s.io", "cascade", "the cluster's machines and networks may be left running"],
    ["machine.cluster.x-k8s.io", "cleanup", "the machine may keep running, undrained"],
  ),
  ...by(
    "its Crossplane provider",
    {},
    ["finalizer.managedresource.crossplane.io", "cleanup", "the external resource may be left behind"],
    ["in-use.crossplane.io", "guard", "the resources that use it may lose their credentials, and hang in turn"],
  ),
  ...by(
    "Crossplane",
    { programs: ["crossplane"] },
    ["finalizer.apiextensions.crossplane.io", "cascade", "the composite and all that it made may be left behind"],
    [
      ["defined.apiextensions.crossplane.io", "offered.apiextensions.crossplane.io"],
      "cascade",
      "its instances may be left with no controller",
    ],
    ["usage.apiextensions.crossplane.io", "guard", "what it protects may be deleted while in use"],
  ),
  ...by(
    "Argo CD",
    { programs: ["argocd-application-controller"] },
    ["resources-finalizer.argocd.argoproj.io*", "cascade", "what it deployed keeps running, unmanaged"],
    [
      ["pre-delete-finalizer.argocd.argoproj.io*", "post-delete-finalizer.argocd.argoproj.io*"],
      "cleanup",
      "its delete hooks may never run",
    ],
    ["argocd.argoproj.io/hook-finalizer", "record", "a sync may miss this hook's result"],
  ),
  ...by("the Flux controller for this kind", { kinds: ["Kustomization", "HelmRelease"] }, [
    "finalizers.fluxcd.io",
    "cascade",
    "what it installed may keep running, unmanaged",
  ]),
  ...by("cert-manager", { programs: ["cert-manager-controller"] }, [
    ["acme.cert-manager.io/finalizer", "finalizer.acme.cert-manager.io"],
    "cleanup",
    "the challenge's DNS record may be left behind",
  ]),
  ...by("KEDA", { programs: ["keda-operator"] }, [
    "finalizer.keda.sh",
    "cleanup",
    "the workload may stay at the size that it was last scaled to",
  ]),
  ...by("Rook", { programs: ["rook-ceph-operator"] }, [
    "ceph.rook.io/disaster-protection",
    "guard",
    "the Ceph cluster's identity may be lost for good",
    DESTROYS,
  ]),
  ...by(
    "the lastrites operator",
    { runs: "outside", programs: ["lastrites"] },
    [
      ["lastrites.dev/*", "in-use.lastrites.dev/*"],
      "guard",
      "it goes ahead of its dependents, and those that the rule would delete stay",
    ],
    ["mirror.lastrites.dev/withdraw", "cleanup", "its sources on the hub keep a finalizer that nothing will remove"],
    ["kubeconfig.mirror.lastrites.dev/*", "guard", "its Mirror can no longer release its sources on the hub"],
    ["operator.lastrites.dev/withdraw", "cleanup", "the rule's targets keep a finalizer that nothing will remove"],
  ),
  ...by("the lastrites operator of another cluster", { runs: "outside" }, [
    "mirror.lastrites.dev/*",
    "cascade",
    "its copy may keep running in the other cluster",
  ]),
  ...by("the work agent on the managed cluster", { runs: "outside" }, [
    "cluster.open-cluster-management.io/manifest-work-cleanup",
    "cascade",
    "what it applied may stay on the managed cluster",
  ]),
];

const EXACT = new Map(KNOWN_FINALIZERS.flatMap((row) => row.names.map((name) => [name, row] as const)));
const PREFIXES = [...EXACT].filter(([name]) => name.endsWith("*"));

export function knownFinalizer(finalizer: string): KnownFinalizer | undefined {
  return EXACT.get(finalizer) ?? PREFIXES.find(([name]) => finalizer.startsWith(name.slice(0, -1)))?.[1];
}

/** A finalizer under which some product deletes what the object manages. No snapshot shows what that is. */
export function pruningFinalizer({ kind, metadata }: KubeObject): KnownFinalizer | undefined {
  const known = metadata.finalizers?.flatMap((name) => knownFinalizer(name) ?? []);
  return known?.find(
    ({ role, runs, kinds }) => role === "cascade" && runs !== "builtin" && (kinds?.includes(kind) ?? true),
  );
}

/** What removing this finalizer by hand would cost. */
export function costOfForcing(finalizer: string): string {
  return knownFinalizer(finalizer)?.forcing ?? "its cleanup is skipped: whatever was made for it elsewhere will leak";
}

/** Whether a finalizer's name says that it waits for others to go. */
export function soundsLikeGuard(finalizer: string): boolean {
  return /in-?use|protect|guard|prevent|exists|usage|referenc|depend/i.test(finalizer);
}
