import type { Graph } from "../../model/graph.ts";
import { refOf, type KubeObject } from "../../model/object.ts";
import { matches, type Clause } from "../../model/rules/clause.ts";
import { entryQueries } from "../../model/rules/dependents.ts";
import type { DependentEntry } from "../../model/rules/rule.ts";
import { counts, entryTerms, Unknown, type View } from "../../model/rules/view.ts";
import { isEmptySelector, labelOf } from "../../model/selector.ts";
import { render, type Template } from "../../model/template.ts";
import { enforcedIn } from "../rules.ts";
import type { Hazard } from "./hazard.ts";
import { isUnattended, leftBehind } from "./owner-gone.ts";

/** Labels that every chart sets, which therefore do not show that an object is some target's dependent. */
const GENERIC_LABELS = /^(app|name|release|app\.kubernetes\.io\/.*)$/;

/** Objects that have the labels by which a `Cascade` rule finds dependents, but whose target does not exist. */
export function* cascadeMissed(graph: Graph): Generator<Hazard> {
  const reported = new Set<KubeObject>();
  for (const { rule, object: source, view } of enforcedIn(graph)) {
    if (!graph.isComplete(rule.target)) continue;
    for (const entry of rule.entries.filter(({ onDelete }) => onDelete === "Cascade")) {
      const clauses = entry.clauses.filter((clause) => identifiesDependents(clause, entry));
      for (const object of clauses.length > 0 ? graph.ofKind(entry) : []) {
        const tied = counts(entry, object) && clauses.some((clause) => hasLabels(object, clause));
        if (!tied || reported.has(object) || !isUnattended(object) || hasTarget(object, entry, view)) continue;
        reported.add(object);
        yield leftBehind(
          graph,
          object,
          `the ${rule.target.kind} that its labels name under DeletionRule ${rule.name}`,
          [refOf(source)],
        );
      }
    }
  }
}

const literal = (template: Template | undefined) => template && render(template, new Map());

function identifiesDependents({ labels, fields, name }: Clause, { selector }: DependentEntry): boolean {
  if (name || fields.length > 0 || labels.some(({ key }) => !literal(key))) return false;
  return (
    !isEmptySelector(selector) || labels.some(({ key, value }) => literal(value) || !GENERIC_LABELS.test(literal(key)!))
  );
}

function hasLabels({ metadata }: KubeObject, { labels, namespace }: Clause): boolean {
  if ((literal(namespace) ?? metadata.namespace) !== metadata.namespace) return false;
  return labels.every(({ key, value }) => {
    const actual = labelOf(metadata.labels, literal(key)!);
    return actual !== undefined && actual === (literal(value) ?? actual);
  });
}

function hasTarget(object: KubeObject, entry: DependentEntry, view: View): boolean {
  for (const term of entryTerms(entry, object)) {
    const targets = view.targets(term);
    if (targets instanceof Unknown) return true;
    for (const target of targets) {
      const queries = entryQueries(entry, target);
      if (queries instanceof Unknown || queries.some((query) => matches(query, object))) return true;
    }
  }
  return false;
}
