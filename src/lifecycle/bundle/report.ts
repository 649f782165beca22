import type { VolumeDetails } from "../../model/volumes.ts";
import type { FailOn } from "../../change/fail-on.ts";
import { LastritesError } from "../../model/errors.ts";
import type { Unread } from "../../model/kinds.ts";
import type { Ref } from "../../model/object.ts";

/** One object that a bundle ships, or once shipped. */
export interface BundleEntry {
  object: Ref;
  /** What the sync sets out to do to it. */
  action: "create" | "update" | "adopt" | "delete" | "none";
  /**
   * - `planned`, `done`, `failed`: of the action. A sync that stops leaves the rest `planned`.
   * - `unchanged`: shipped, and as the bundle wants it.
   * - `kept`: not shipped, and left for good, as a keep mark asks.
   * - `held`: not shipped, and left until it is safe to delete.
   * - `waiting`: terminating.
   * - `refused`: the server turns the action down, or does so in a dry run.
   * - `conflict`: shipped, but the name is somebody else's.
   */
  status: "planned" | "done" | "failed" | "unchanged" | "kept" | "held" | "waiting" | "refused" | "conflict";
  reason?: string;
  /** The DeletionRule that guards it. */
  rule?: string;
  /** The paths that an update changes. Never their values. */
  fields?: string[];
}

/** If a dropped object is up for deletion, the report also has the fields of that deletion's plan. */
export interface BundleReport {
  /** The object that records the bundle. */
  parent: Ref;
  /** True when this is only the plan. */
  dryRun: boolean;
  /** In the order of the work. */
  objects: BundleEntry[];
  unread: Unread[];
  /** All that the deletions are to take. `via` is absent for the bundle's own objects. */
  deleted?: { object: Ref; reason: string; via?: Ref }[];
  /** What the deletions destroy that applying the manifests again would not bring back. */
  dataLoss?: { object: Ref; reason: string }[];
  /** What stays, and needs something that goes. */
  broken?: { object: Ref; needs: Ref; reason: string }[];
  /** What may not finish deleting. */
  stuck?: { object: Ref }[];
  /** The claim, size and class of the volumes and claims that the deletions concern. */
  volumes?: VolumeDetails[];
  /** With `retainVolumes`: the volumes that are set to `Retain` before anything is deleted. */
  retains?: Ref[];
  /** The conditions of `failOn` that stopped the sync. */
  failedOn?: FailOn[];
}

/** A sync that stopped. `report` says how far it got. */
export class BundleError extends LastritesError {
  override name = "BundleError";
  readonly report: BundleReport;

  constructor(code: string, message: string, report: BundleReport, options?: ErrorOptions) {
    super(code, message, options);
    this.report = report;
  }
}

export function clusterChanged(what: string): LastritesError {
  return new LastritesError("ClusterChanged", `stopped: ${what} changed after the plan was made. Sync again`);
}
