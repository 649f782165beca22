// `audit` looks for edges that are broken or circular, before anything is deleted.
import { codeCalled, FINDING_CODES, SEVERITIES, type FindingCode, type Severity } from "../../graph/hazards/codes.ts";
import type { Hazard } from "../../graph/hazards/hazard.ts";
import { standingHazards } from "../../graph/index.ts";
import type { Confidence } from "../../graph/problem.ts";
import type { Graph } from "../../model/graph.ts";
import { homeNamespace, type Unread } from "../../model/kinds.ts";
import { asRef, groupKind, keyOf, type Ref } from "../../model/object.ts";
import { brokenEdges } from "./broken-edges.ts";

export interface AuditFinding {
  code: FindingCode;
  severity: Severity;
  object: Ref;
  message: string;
  remedy: string;
  confidence: Confidence;
  related: readonly Ref[];
  /** Whether `--suggest-rules` has rules that prevent it. */
  preventable: boolean;
}

export interface AuditReport {
  findings: AuditFinding[];
  /** How many findings were left out on request. */
  ignored: number;
  unread: Unread[];
}

export interface AuditOptions {
  /** Only what bears on deletions in this namespace. Default: all. */
  namespace?: string;
  ignore?: readonly FindingCode[];
}

export interface Audit {
  /** One hazard for each finding of the report, in the same order. */
  hazards: Hazard[];
  report: AuditReport;
}

/** An annotation with a comma-separated list of codes. Findings with those codes on the object are ignored. */
const IGNORE_ANNOTATION = "lastrites.dev/audit-ignore";

/** Every hazard in a graph, the worst first. With `earlier`, only the hazards that the earlier audit also found. */
export function audit(graph: Graph, { namespace, ignore = [] }: AuditOptions = {}, earlier?: Audit): Audit {
  const seen = earlier && new Set(earlier.hazards.map(hazardKey));
  const all = [...brokenEdges(graph), ...standingHazards(graph)].filter(
    (hazard) => !namespace || affectsNamespace(hazard, namespace),
  );
  const reported = all.filter((hazard) => !ignore.includes(hazard.code) && !isIgnoredByAnnotation(hazard));
  const hazards = reported
    .map((hazard) => ({ hazard, id: hazardKey(hazard), rank: FINDING_CODES.indexOf(hazard.code) }))
    .filter(({ id }) => !seen || seen.has(id))
    .sort((a, b) => a.rank - b.rank || Number(a.id > b.id) - Number(a.id < b.id))
    .map(({ hazard }) => hazard);
  const { unread } = graph.snapshot;
  return { hazards, report: { findings: hazards.map(findingOf), ignored: all.length - reported.length, unread } };
}

/** Findings that can be false if an object was created or deleted between the lists of two kinds. */
const MAY_BE_TRANSIENT: readonly FindingCode[] = [
  "NamespaceLeftover",
  "OwnerGone",
  "RuleMissing",
  "StaleOwnerUID",
  "OwnerNotServed",
  "VolumeNotReclaimed",
];

/** Whether a live cluster should be read again to confirm these findings. */
export function needsSecondLook({ hazards }: Audit): boolean {
  return hazards.some(({ code }) => MAY_BE_TRANSIENT.includes(code));
}

function hazardKey(hazard: Hazard): string {
  const ref = asRef(hazard.object);
  return `${hazard.code} ${groupKind(ref)} ${keyOf(ref)}`;
}

function findingOf(hazard: Hazard): AuditFinding {
  const { code, message, remedy, confidence = "certain", related = [], safeguards = [] } = hazard;
  const preventable = safeguards.length > 0;
  return {
    code,
    severity: SEVERITIES[code],
    object: asRef(hazard.object),
    message,
    remedy,
    confidence,
    related,
    preventable,
  };
}

function affectsNamespace(hazard: Hazard, namespace: string): boolean {
  const isThere = (ref: Ref) => homeNamespace(ref) === namespace;
  return [asRef(hazard.object), ...(hazard.related ?? [])].some(isThere) || (hazard.reaches?.(namespace) ?? false);
}

function isIgnoredByAnnotation({ object, code }: Hazard): boolean {
  const listed = "metadata" in object ? object.metadata.annotations?.[IGNORE_ANNOTATION] : undefined;
  return listed?.split(",").some((word) => codeCalled(word) === code) ?? false;
}
