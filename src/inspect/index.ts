// `lastrites/inspect`: why, plan and audit as functions. This folder reads a cluster or files, sends the dry runs, and
// hands the snapshot to the pure analyses. The command line calls the same code, so the reports are its JSON.
import type { AuditReport } from "../analysis/audit/index.ts";
import type { PlanReport } from "../analysis/plan/index.ts";
import type { WhyReport } from "../analysis/why/index.ts";
import { FINDING_CODES, type FindingCode } from "../graph/hazards/codes.ts";
import type { Client } from "../kube/client.ts";
import { readProfiles } from "../kube/manifests/profiles.ts";
import { loadSnapshot, reusedFor } from "../kube/snapshot/load.ts";
import { takeSnapshot } from "../kube/snapshot/take.ts";
import { NAMESPACE } from "../model/kinds.ts";
import type { RequestedPropagation } from "../model/marks.ts";
import { asRef, isRecord, type KubeObject, type Ref } from "../model/object.ts";
import {
  abortSignal,
  checkArgument,
  expecting,
  flag,
  listOf,
  oneOf,
  options as optionsOf,
  required,
  text,
} from "../model/options.ts";
import { auditCluster } from "./audit.ts";
import { diagnose } from "./diagnose.ts";
import { previewDelete } from "./preview.ts";
import type { SnapshotReader } from "./reader.ts";

export type { AuditFinding, AuditReport } from "../analysis/audit/index.ts";
export type { Deletion, PlanCause, PlanEntry, PlanReport } from "../analysis/plan/report.ts";
export type { WhyCause, WhyReport, WhyTarget } from "../analysis/why/index.ts";
export type { CauseCode } from "../graph/codes.ts";
export type { FindingCode, Severity } from "../graph/hazards/codes.ts";
export type { Cause, CauseDetails, Confidence } from "../graph/problem.ts";
export type { Unread } from "../model/kinds.ts";

/** A cluster, as a client from `connect()`, or the paths of a snapshot, of dumps or of manifests, as for `--from`. */
export type { VolumeDetails } from "../model/volumes.ts";
export type InspectSource = Client | { from: readonly string[] };

export interface InspectOptions {
  /** Files and folders with DeletionProfiles of your own. Default: only the catalog. */
  profiles?: readonly string[];
  signal?: AbortSignal;
}

export interface InspectWhyOptions extends InspectOptions {
  /** What to explain. Default: all that is terminating. */
  objects?: readonly (Ref | KubeObject)[];
  /** With no `objects`: only what is terminating in this namespace. */
  namespace?: string;
  /** Whether to repeat, as dry runs, writes that are already due. They call webhooks. Default: true. */
  probe?: boolean;
}

export interface InspectPlanOptions extends InspectOptions {
  /** What would be deleted. */
  objects: readonly (Ref | KubeObject)[];
  /** Default: `Background`, as kubectl has it. */
  cascade?: RequestedPropagation;
  /** Whether to send dry-run DELETEs. They call webhooks. Default: false. */
  probe?: boolean;
}

export interface InspectAuditOptions extends InspectOptions {
  /** Only what bears on deletions in this namespace. For manifests, where they would be installed. Default: all. */
  namespace?: string;
  ignore?: readonly FindingCode[];
}

const SOURCE = required(
  expecting(
    "a client from connect(), or {from: [PATH]}",
    (value) => isRecord(value) && ("discovery" in value || Array.isArray(value.from)),
  ),
);
const OBJECTS = listOf(
  expecting("an object, or {apiVersion, kind, namespace, name}", (value) => {
    const named = isRecord(value) && (isRecord(value.metadata) ? value.metadata : value);
    return named && [value.apiVersion, value.kind, named.name].every((part) => typeof part === "string");
  }),
);
const COMMON = { profiles: listOf(text), signal: abortSignal };

/** Explains why objects are still there. It changes nothing. What could not be read is in the report's `unread`. */
export async function why(source: InspectSource, options: InspectWhyOptions = {}): Promise<WhyReport> {
  checkArgument(
    "why",
    options,
    optionsOf<InspectWhyOptions>({ ...COMMON, objects: OBJECTS, namespace: text, probe: flag }),
  );
  const { namespace, probe = true } = options;
  const reader = await readerOf("why", source, options);
  const refs = options.objects?.map(asRef);
  const snapshot = await reader.snapshot(refs ?? (namespace ? [{ ...NAMESPACE, name: namespace }] : []), {
    preview: false,
  });
  return (await diagnose(snapshot, refs ?? { namespace }, probe ? reader.client : undefined)).report;
}

/** Previews a delete. It changes nothing, and rejects with the code `NotFound` if none of the objects exists. */
export async function plan(source: InspectSource, options: InspectPlanOptions): Promise<PlanReport> {
  const cascade = oneOf("Background", "Foreground", "Orphan", "Unset");
  checkArgument(
    "plan",
    options,
    required(optionsOf<InspectPlanOptions>({ ...COMMON, objects: required(OBJECTS), cascade, probe: flag })),
  );
  return previewDelete(await readerOf("plan", source, options), options.objects.map(asRef), options);
}

/** Finds deletion hazards, the worst first. It only reads. */
export async function audit(source: InspectSource, options: InspectAuditOptions = {}): Promise<AuditReport> {
  const ignore = listOf(oneOf(...FINDING_CODES));
  checkArgument("audit", options, optionsOf<InspectAuditOptions>({ ...COMMON, namespace: text, ignore }));
  return (await auditCluster(await readerOf("audit", source, options), options)).result.report;
}

async function readerOf(
  caller: string,
  source: InspectSource,
  { profiles: paths = [], signal, namespace = "default" }: InspectOptions & { namespace?: string },
): Promise<SnapshotReader> {
  checkArgument(caller, source, SOURCE, "source");
  const profiles = await readProfiles(paths);
  if (!("from" in source)) {
    return { client: source, snapshot: (focus, more) => takeSnapshot(source, { ...more, focus, profiles, signal }) };
  }
  const saved = await loadSnapshot(source.from, { namespace, profiles });
  return { snapshot: async (focus) => reusedFor(saved, focus) };
}
