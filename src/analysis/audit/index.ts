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
  /** One for each finding of the report, in the same order. */
  hazards: Hazard[];
  report: AuditReport;
}

/** On an object, with codes between commas: findings of these on it are accepted. */
const IGNORE = "lastrites.dev/audit-ignore";

/** Every hazard in a graph, the worst first. With `earlier`, only those that it had too. */
export function audit(graph: Graph, { namespace, ignore = [] }: AuditOptions = {}, earlier?: Audit): Audit {
  const seen = earlier && new Set(earlier.hazards.map(identify));
  const all = [...brokenEdges(graph), ...standingHazards(graph)].filter(
    (hazard) => !namespace || bearsOn(hazard, namespace),
  );
  const heeded = all.filter((hazard) => !ignore.includes(hazard.code) && !isAccepted(hazard));
  const hazards = heeded
    .map((hazard) => ({ hazard, id: identify(hazard), rank: FINDING_CODES.indexOf(hazard.code) }))
    .filter(({ id }) => !seen || seen.has(id))
    .sort((a, b) => a.rank - b.rank || Number(a.id > b.id) - Number(a.id < b.id))
    .map(({ hazard }) => hazard);
  const { unread } = graph.snapshot;
  return { hazards, report: { findings: hazards.map(findingOf), ignored: all.length - heeded.length, unread } };
}

/** Kinds are listed one after another, so what was made or deleted meanwhile can seem to lack its other half. */
const MAY_PASS: readonly FindingCode[] = [
  "NamespaceLeftover",
  "OwnerGone",
  "RuleMissing",
  "StaleOwnerUID",
  "OwnerNotServed",
  "VolumeNotReclaimed",
];

/** Whether a live cluster should be read again before this is believed. */
export function needsSecondLook({ hazards }: Audit): boolean {
  return hazards.some(({ code }) => MAY_PASS.includes(code));
}

function identify(hazard: Hazard): string {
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

function bearsOn(hazard: Hazard, namespace: string): boolean {
  const isThere = (ref: Ref) => homeNamespace(ref) === namespace;
  return [asRef(hazard.object), ...(hazard.related ?? [])].some(isThere) || (hazard.reaches?.(namespace) ?? false);
}

function isAccepted({ object, code }: Hazard): boolean {
  const listed = "metadata" in object ? object.metadata.annotations?.[IGNORE] : undefined;
  return listed?.split(",").some((word) => codeCalled(word) === code) ?? false;
}
