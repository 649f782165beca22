import type { AuditFinding } from "../../analysis/audit/index.ts";
import type { Suggestion } from "../../analysis/audit/suggest.ts";
import { describeSome, type Ref } from "../../model/object.ts";
import { count } from "../../model/words.ts";
import type { Format } from "../output.ts";
import { printable } from "../terminal.ts";
import { renderYaml } from "./yaml.ts";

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

export function summariseUnprotected(objects: readonly Ref[]): string {
  if (objects.length === 0) return "No unprotected data was found.";
  const what = `${count(objects.length, "object holds", "objects hold")} data and no Protection covers ${objects.length === 1 ? "it" : "them"}`;
  return printable(
    `${what}: ${describeSome(objects)}. Protections need the operator, with the rights that "lastrites rbac" prints.`,
  );
}
