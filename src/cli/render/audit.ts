import type { Audit, AuditFinding } from "../../analysis/audit/index.ts";
import type { Suggestion } from "../../analysis/audit/suggest.ts";
import { append, type Graph } from "../../model/graph.ts";
import { describe, keyOf } from "../../model/object.ts";
import { count, sample } from "../../model/words.ts";
import type { Format } from "../output.ts";
import { paint, printable } from "../terminal.ts";
import { renderYaml } from "./yaml.ts";

// What fits on a screen. The JSON has everything.
const GROUPS_PER_CODE = 5;
const NAMES_PER_KIND = 3;
const KINDS_PER_GROUP = 4;

export function renderAudit(
  graph: Graph,
  { hazards, report }: Audit,
  { namespace = "", program = "lastrites" } = {},
): string {
  const { findings, ignored } = report;
  const byCode = new Map<string, Map<string, AuditFinding[]>>();
  for (const [index, finding] of findings.entries()) {
    const groups = byCode.get(finding.code) ?? new Map<string, AuditFinding[]>();
    append(groups, hazards[index]!.likeness ?? finding.message, finding);
    byCode.set(finding.code, groups);
  }
  const blocks = [...byCode].flatMap(([code, groups]) => {
    const largestFirst = [...groups.values()].sort((a, b) => b.length - a.length);
    const rest = largestFirst.slice(GROUPS_PER_CODE).flat();
    const more = rest.length > 0 ? [printable(`${code} also on ${objectsOf(rest)}: -o json has them all`)] : [];
    return [...largestFirst.slice(0, GROUPS_PER_CODE).map(block), ...more];
  });

  const errors = findings.filter(({ severity }) => severity === "error").length;
  const found =
    findings.length > 0 ? `${count(errors, "error")} and ${count(findings.length - errors, "warning")}` : "No findings";
  const where = namespace ? `for namespace ${namespace}` : `in ${count(graph.snapshot.objects.length, "object")}`;
  const summary = [printable(`${found} ${where}${ignored > 0 ? `, and ${ignored} ignored` : ""}.`)];
  const preventable = findings.filter((finding) => finding.preventable).length;
  if (preventable > 0) summary.push(`DeletionRules would prevent ${preventable}: ${program} audit --suggest-rules`);
  return [...blocks, summary.join("\n")].join("\n\n");
}

function block(group: AuditFinding[]): string {
  const { code, severity, confidence, object, message, remedy } = group[0]!;
  const alike = group.every((one) => one.message === message && one.remedy === remedy);
  const head = `${paint(severity === "error" ? "red" : "yellow", severity)} ${paint("bold", code)}`;
  return [
    `${head}${confidence === "likely" ? " (likely)" : ""}  ${printable(objectsOf(group))}`,
    ...(alike ? [] : [`   Such as  ${printable(describe(object))}`]),
    `   Hazard   ${printable(message)}`,
    `   Do this  ${printable(remedy)}`,
  ].join("\n");
}

/** `Queue shop/orders`, or `14 objects: Queue shop/orders, shop/refunds and 12 more`. */
function objectsOf(findings: AuditFinding[]): string {
  const byKind = new Map<string, Set<string>>();
  for (const { object } of findings)
    byKind.set(object.kind, (byKind.get(object.kind) ?? new Set<string>()).add(keyOf(object)));
  const total = [...byKind.values()].reduce((sum, { size }) => sum + size, 0);
  const lists = [...byKind].map(([kind, names]) => `${kind} ${sample([...names], NAMES_PER_KIND - 1)}`);
  const others = lists.length > KINDS_PER_GROUP ? [count(lists.length - KINDS_PER_GROUP, "more kind")] : [];
  return `${total > 1 ? `${count(total, "object")}: ` : ""}${[...lists.slice(0, KINDS_PER_GROUP), ...others].join("; ")}`;
}

/** What `kubectl apply -f -` takes. */
export function renderSuggestions(suggestions: Suggestion[], format: Format): string {
  if (format !== "json") {
    return suggestions.map(({ prevents, rule }) => `---\n# Prevents ${prevents}.\n${renderYaml(rule)}`).join("");
  }
  const list = { apiVersion: "v1", kind: "List", items: suggestions.map(({ rule }) => rule) };
  return `${JSON.stringify(list, null, 2).replace(/[\x7f-\x9f\p{Bidi_Control}]/gu, printable)}\n`;
}

export function summariseSuggestions(suggestions: Suggestion[], findings: AuditFinding[]): string {
  if (findings.length === 0) return "No findings, so no rules.";
  const all = count(findings.length, "finding");
  if (suggestions.length === 0)
    return `No rule would help with the ${all}: audit without --suggest-rules shows what would.`;
  const prevented = findings.filter(({ preventable }) => preventable).length;
  return `${count(suggestions.length, "rule")} for ${prevented} of ${all}. They need the operator, with the rights that "lastrites rbac" prints.`;
}
