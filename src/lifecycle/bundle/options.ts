import { FAIL_ON, type FailOn } from "../../change/fail-on.ts";
import { LastritesError } from "../../model/errors.ts";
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
  /** How long to wait for a deleted object to go before it is reported as `waiting`. Default: 30,000. */
  timeoutMs?: number;
  /** Sees the plan before anything is written. Unless it answers true, the plan is the result. */
  confirm?: (plan: BundleReport) => boolean | Promise<boolean>;
  signal?: AbortSignal;
}

/** A limit that is mistyped must not read as no limit. */
export function checkOptions(options: BundleOptions): void {
  const { maxDeletes = 0, failOn = [], adoptSelector, adoptKinds, adoptNamespaces } = options;
  const invalid = (problem: string) => new LastritesError("InvalidOptions", problem);
  const isListOfText = (value: unknown) => Array.isArray(value) && value.every((one) => one && typeof one === "string");
  if (!Number.isInteger(maxDeletes) || maxDeletes < 0) throw invalid("maxDeletes must be a whole number, 0 or more");
  if (!isListOfText(failOn) || !failOn.every((condition) => FAIL_ON.includes(condition))) {
    throw invalid(`failOn must be a list with any of ${FAIL_ON.join(", ")}`);
  }
  if (typeof (adoptSelector ?? "") !== "string") throw invalid('adoptSelector must be text, such as "app=shop"');
  if (!isListOfText(adoptKinds ?? []) || !isListOfText(adoptNamespaces ?? [])) {
    throw invalid("the kinds and the namespaces to adopt from must be lists of names");
  }
  if (adoptSelector === undefined && (adoptKinds ?? adoptNamespaces)) {
    throw invalid("kinds and namespaces to adopt from only confine a selector: pass --adopt-selector too");
  }
}
