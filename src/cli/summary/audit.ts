import type { Audit, AuditFinding } from "../../analysis/audit/index.ts";
import { append, type Graph } from "../../model/graph.ts";
import { volumesIn, type VolumeDetails } from "../../model/volumes.ts";
import { count } from "../../model/words.ts";
import type { Count, Entry, Summary, SummaryOptions, Tone } from "./index.ts";
import { command, doubt, row, withCommand } from "./lines.ts";
import { describeFully, distinct, naming } from "./names.ts";
import { summariseUnread } from "./unread.ts";

const toneOf = ({ severity }: AuditFinding): Tone => (severity === "error" ? "bad" : "warn");

/** One section for each code, with an entry for each group of like findings, the largest first. */
export function summariseAudit(
  graph: Graph,
  { hazards, report }: Audit,
  { context = "", program = "lastrites", namespace }: SummaryOptions & { namespace?: string } = {},
): Summary {
  const { findings, ignored } = report;
  const volumes = volumesIn(graph);
  const byCode = new Map<string, Map<string, AuditFinding[]>>();
  for (const [index, finding] of findings.entries()) {
    const alike = byCode.get(finding.code) ?? new Map<string, AuditFinding[]>();
    append(alike, hazards[index]!.likeness ?? finding.message, finding);
    byCode.set(finding.code, alike);
  }
  const sections = [...byCode.values()].map((alike) => {
    const largestFirst = [...alike.values()].sort((a, b) => b.length - a.length);
    const first = largestFirst[0]![0]!;
    const entries = largestFirst.map((group) => entryOf(group, volumes));
    return { title: `${first.severity} ${first.code}`, tone: toneOf(first), rows: [], entries };
  });

  // An object counts once for each of its findings.
  const [errors, warnings] = (["error", "warning"] as const).map((severity): Count => {
    const objects = findings.filter((finding) => finding.severity === severity).map(({ object }) => object);
    return {
      label: objects.length === 1 ? severity : `${severity}s`,
      tone: severity === "error" ? "bad" : "warn",
      objects,
    };
  }) as [Count, Count];
  const both = [errors, warnings].map(({ label, objects }) => count(objects.length, label, label)).join(" and ");
  const where = namespace ? `for namespace ${namespace}` : `in ${count(graph.snapshot.objects.length, "object")}`;
  const preventable = findings.filter((finding) => finding.preventable).length;
  return {
    context,
    verdict: `${findings.length > 0 ? both : "No findings"} ${where}${ignored > 0 ? `, and ${ignored} ignored` : ""}.`,
    tone: errors.objects.length > 0 ? "bad" : findings.length + report.unread.length > 0 ? "warn" : "plain",
    counts: [errors, warnings].filter(({ objects }) => objects.length > 0),
    dataLoss: [],
    sections,
    sequences: [],
    remarks:
      preventable > 0
        ? [{ text: `DeletionRules would prevent ${preventable}:` }, command(`${program} audit --suggest-rules`)]
        : [],
    ...summariseUnread(report.unread),
    volumes,
  };
}

function entryOf(group: AuditFinding[], volumes: readonly VolumeDetails[]): Entry {
  const first = group[0]!;
  const { code, confidence, object, message, remedy } = first;
  const isAlike = group.every((one) => one.message === message && one.remedy === remedy);
  const objects = distinct(group.map((one) => one.object));
  return {
    subject: naming(objects, volumes, (names) => names + doubt(first)),
    statement: isAlike ? message : `For example, ${describeFully(object, volumes)}: ${message}`,
    code,
    confidence,
    tone: toneOf(first),
    culprits: objects,
    rows: row("Do this", withCommand(remedy)),
  };
}
