import type { Archiver } from "../../change/archive/index.ts";
import { FAIL_ON, type FailOn } from "../../change/fail-on.ts";
import { LastritesError } from "../../model/errors.ts";
import { abortSignal, anything, between, callback, checkArgument, flag } from "../../model/options.ts";
import { listOf, oneOf, options, required, text } from "../../model/options.ts";
import type { BundleReport } from "./report.ts";
import type { BundleInput } from "./shipped.ts";

export interface BundleOptions {
  /** Also names the Secret that records the bundle. `configmap/NAME` records it in a ConfigMap. */
  name: string;
  /** All that the bundle ships: objects, or what `readManifests` gives. */
  manifests: readonly BundleInput[];
  /** Of the record, and of objects that name none. It is part of the bundle's identity. Default: the client's. */
  namespace?: string;
  /** Only make the plan. */
  dryRun?: boolean;
  /**
   * Delete although there are no manifests, or one of the files had none. Default: false, since that usually comes
   * from a failed render.
   */
  allowEmpty?: boolean;
  /** Take over existing objects that have the name of a shipped one. Default: false, and they are a conflict. */
  adopt?: boolean;
  /**
   * Treat objects whose labels or annotations match this selector, such as `app=shop`, as members: take over those
   * that are shipped, and delete the rest.
   */
  adoptSelector?: string;
  /** The kinds that `adoptSelector` searches, as `Kind` or `Kind.group`. Default: those of the manifests. */
  adoptKinds?: readonly string[];
  /** The namespaces that `adoptSelector` searches. Default: the bundle's, and those of the manifests. */
  adoptNamespaces?: readonly string[];
  /** Change nothing if more of the bundle's objects than this would be deleted. Default: no limit. */
  maxDeletes?: number;
  /** Change nothing if the plan has any of these. */
  failOn?: readonly FailOn[];
  /** Before deleting, set the volumes whose data would be destroyed to `Retain`. */
  retainVolumes?: boolean;
  /** Files and folders of DeletionProfiles, which add to the catalog. */
  profiles?: readonly string[];
  /** How long to wait for a deleted object to go before it is reported as `waiting`. Default: 30,000. */
  timeoutMs?: number;
  /** Sees the plan before anything is written. Unless it answers true, the plan is the result. */
  confirm?: (plan: BundleReport) => boolean | Promise<boolean>;
  signal?: AbortSignal;
  /** @internal Saves what is about to be deleted. The command line passes one. */
  archiver?: Archiver;
}

// Unknown keys that resemble no option are accepted, as callers may pass a larger object.
const CHECK = options<BundleOptions>(
  {
    name: required(text),
    manifests: required(listOf(anything)),
    namespace: text,
    dryRun: flag,
    allowEmpty: flag,
    adopt: flag,
    adoptSelector: text,
    adoptKinds: listOf(text),
    adoptNamespaces: listOf(text),
    maxDeletes: between(0, Infinity),
    failOn: listOf(oneOf(...FAIL_ON)),
    retainVolumes: flag,
    profiles: listOf(text),
    timeoutMs: between(0, Infinity),
    confirm: callback,
    signal: abortSignal,
    archiver: anything,
  },
  { shared: true },
);

/** A mistyped option, such as `dryrun` or a limit that is not a number, must not let a deletion through. */
export function checkBundleOptions(given: BundleOptions): void {
  checkArgument("syncBundle", given, CHECK);
  if (given.adoptSelector === undefined && (given.adoptKinds ?? given.adoptNamespaces)) {
    const problem = "the kinds and namespaces to adopt from only confine a selector: pass --adopt-selector too";
    throw new LastritesError("InvalidOptions", problem);
  }
}
