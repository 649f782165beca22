import { FOREGROUND_FINALIZER, ORPHAN_FINALIZER } from "./marks.ts";
import { CRD_FINALIZER, SWEEP_FINALIZER } from "./propagation.ts";
import { CLAIM_PROTECTION, VOLUME_PROTECTION } from "./volumes.ts";

/** What is known of a finalizer from its name alone. */
export interface KnownFinalizer {
  /** A trailing `*` matches any suffix. */
  names: string[];
  /** The controller that removes the finalizer, as a report names it. */
  controller: string;
  /**
   * `guard` waits for other objects to go, `cleanup` does work, `cascade` deletes objects, `record` updates a status.
   */
  role: "guard" | "cleanup" | "cascade" | "record";
  /** `builtin`: part of Kubernetes. `outside`: often runs where the cluster cannot see it. Default: a workload. */
  runs?: "builtin" | "outside";
  /** Words that usually appear in the names of the controller's workloads or images. */
  programs?: string[];
  /** What happens if the finalizer is removed by hand. */
  forcing: string;
  /** Set if removing the finalizer by hand can destroy something. Most finalizers only leave something behind. */
  destroys?: true;
}

export const JOB_TRACKING = "batch.kubernetes.io/job-tracking";

type Details = Pick<KnownFinalizer, "runs" | "programs" | "destroys">;
type Row = [names: string | string[], role: KnownFinalizer["role"], forcing: string, details?: Details];

const by = (controller: string, shared: Details, ...rows: Row[]): KnownFinalizer[] =>
  rows.map(([names, role, forcing, own]) => ({ names: [names].flat(), controller, role, forcing, ...shared, ...own }));

const BUILTIN: Details = { runs: "builtin" };
const DESTROYS: Details = { destroys: true };

/** The finalizers of Kubernetes and of lastrites. The finalizers of other projects are in the catalog. */
const KNOWN_FINALIZERS: readonly KnownFinalizer[] = [
  // This row is for `kubernetes` in `metadata.finalizers`. The finalizers in a Namespace's spec are not looked up here.
  ...by("no controller", {}, [SWEEP_FINALIZER, "cleanup", "nothing is lost, since no cleanup stands behind it"]),
  ...by(
    "the garbage collector",
    BUILTIN,
    [FOREGROUND_FINALIZER, "cascade", "the owner goes ahead of its dependents"],
    [ORPHAN_FINALIZER, "cleanup", "the dependents that were to be kept are deleted", DESTROYS],
  ),
  ...by("the API server", BUILTIN, [
    CRD_FINALIZER,
    "cascade",
    "the instances stay in storage with no cleanup, and reappear when the CRD is next installed",
  ]),
  ...by(
    "kube-controller-manager",
    BUILTIN,
    [CLAIM_PROTECTION, "guard", "the volume can be reclaimed while a pod writes to it", DESTROYS],
    [VOLUME_PROTECTION, "guard", "its claim loses the volume, and the disk may be left behind", DESTROYS],
    ["kubernetes.io/pv-controller", "cleanup", "the disk is left behind"],
    ["kubernetes.io/vac-protection", "guard", "volumes may be left naming a class that does not exist"],
    [JOB_TRACKING, "record", "the Job, if there still is one, may miscount this pod"],
    ["networking.k8s.io/service-cidr-finalizer", "guard", "Services may keep addresses that belong to no range"],
    ["resource.kubernetes.io/delete-protection", "guard", "a device that is in use may be given to another pod"],
  ),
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
    [
      "operator.lastrites.dev/withdraw",
      "cleanup",
      "a rule's targets keep a finalizer that nothing will remove, and a Protection's volumes never get their reclaim policy back",
    ],
  ),
  ...by("the lastrites operator of another cluster", { runs: "outside" }, [
    "mirror.lastrites.dev/*",
    "cascade",
    "its copy may keep running in the other cluster",
  ]),
];

const EXACT = new Map(KNOWN_FINALIZERS.flatMap((row) => row.names.map((name) => [name, row] as const)));
const PREFIXES = [...EXACT].filter(([name]) => name.endsWith("*"));

export function knownFinalizer(finalizer: string): KnownFinalizer | undefined {
  return EXACT.get(finalizer) ?? PREFIXES.find(([name]) => finalizer.startsWith(name.slice(0, -1)))?.[1];
}

/** Whether a finalizer's name suggests that it waits for other objects to go. */
export function soundsLikeGuard(finalizer: string): boolean {
  return /in-?use|protect|guard|prevent|exists|usage|referenc|depend/i.test(finalizer);
}
