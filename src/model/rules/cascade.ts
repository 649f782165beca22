// The limits on a `Cascade` entry: whoever creates a target must not be able to choose what the operator deletes.
import { NAMESPACE_NAME_LABEL } from "../kinds.ts";
import { groupKind, type Kind } from "../object.ts";
import { EACH, parsePath, type Path } from "../path.ts";
import type { LabelSelector } from "../selector.ts";
import { placeholdersOf, type Template } from "../template.ts";
import { comparedTemplates, isMeta, type Clause } from "./clause.ts";

interface CascadeContext {
  /** The dependent's kind. */
  kind: Kind;
  selector: LabelSelector | undefined;
  /** Whether the clause reaches outside the namespace of a namespaced target. */
  leavesNamespace: boolean;
}

/** Labels that Kubernetes fills in from an object's own name or uid. */
const IDENTITY_LABELS: Record<string, string[]> = {
  Namespace: [NAMESPACE_NAME_LABEL],
  Node: ["kubernetes.io/hostname"],
  Pod: ["statefulset.kubernetes.io/pod-name"],
  "Job.batch": ["job-name", "controller-uid", "batch.kubernetes.io/job-name", "batch.kubernetes.io/controller-uid"],
};

/** Fields that are an object's own name or uid, or a part of its name. */
const IDENTITY_FIELDS: Record<string, string[]> = {
  "*": [".metadata.name", ".metadata.generateName", ".metadata.namespace", ".metadata.uid"],
  "CustomResourceDefinition.apiextensions.k8s.io": [
    ".spec.group",
    ".spec.names.plural",
    ".spec.names.singular",
    ".spec.names.kind",
  ],
  "APIService.apiregistration.k8s.io": [".spec.group", ".spec.version"],
};

/** Why a clause is too loose to delete by, if it is. */
export function cascadeProblem(
  clause: Clause,
  { kind, selector, leavesNamespace }: CascadeContext,
): string | undefined {
  const labels = IDENTITY_LABELS[groupKind(kind)] ?? [];
  const fields: Path[] = [
    ...[...IDENTITY_FIELDS["*"]!, ...(IDENTITY_FIELDS[groupKind(kind)] ?? [])].map(parsePath),
    ...labels.map((label) => ["metadata", "labels", label]),
  ];
  // Every object has a name, so a match on the name alone says nothing about belonging to the target.
  const withoutIdentity = {
    name: undefined,
    labels: clause.labels.filter(({ key }) => !labels.some((label) => couldBe(key, label))),
    fields: clause.fields.filter(({ path }) => !fields.some((field) => field.join() === path.join())),
  };
  const pointing = isOptIn(selector, labels) ? clause : withoutIdentity;
  if (placeholdersOf(...comparedTemplates(pointing)).length === 0) {
    const problem =
      "Cascade needs dependents that point at the target: a placeholder in match.labels or match.fields, or in match.name together with a selector";
    if (placeholdersOf(...comparedTemplates(clause)).length === 0) return problem;
    return `${problem} that requires a label. A label or field that only repeats the dependent's name counts as match.name`;
  }
  if (leavesNamespace && !comparedTemplates(clause).some(identifiesNamespace)) {
    return 'Cascade outside the target\'s namespace needs $(uid), or $(namespace) as a whole value or set off by ":" or "/"';
  }
  return undefined;
}

/** Whether an object has to be given a label, or be listed by name, to be selected. `NotIn` alone selects strangers. */
function isOptIn({ matchLabels = {}, matchExpressions = [] }: LabelSelector = {}, identityLabels: string[]): boolean {
  return (
    Object.keys(matchLabels).length > 0 ||
    matchExpressions.some(
      ({ key, operator }) => operator === "In" || (operator === "Exists" && !identityLabels.includes(key)),
    )
  );
}

/** Whether some target can make this template spell the label key. A name, namespace or uid has no slash. */
function couldBe(template: Template, key: string): boolean {
  const parts = template.map((part) => {
    if (typeof part === "string") return part.replace(/[^\w/-]/g, "\\$&");
    return isMeta(part, "uid") ? "[-0-9a-f]{36}" : isMeta(part, "name") || isMeta(part, "namespace") ? "[^/]+" : ".+";
  });
  return new RegExp(`^${parts.join("")}$`).test(key);
}

/** Whether the text tells namespaces apart. Joined by `-`, `a-b` and `c` would spell the same as `a` and `b-c`. */
function identifiesNamespace(template: Template): boolean {
  return template.some((part, at) => {
    const [before = ":", after = ":"] = [template[at - 1], template[at + 1]];
    const setOff =
      typeof before === "string" && /[:/]$/.test(before) && typeof after === "string" && /^[:/]/.test(after);
    return isMeta(part, "uid") || (isMeta(part, "namespace") && setOff);
  });
}

/** Whether no object can match this clause for two targets at once, so that other targets need not be read. */
export function namesOneTarget(clause: Clause, targetNamespaced: boolean): boolean {
  const single = [
    clause.namespace,
    clause.name,
    ...clause.labels.map(({ key, value }) => (placeholdersOf(key).length === 0 ? value : undefined)),
    ...clause.fields.map(({ path, value }) => (path.includes(EACH) ? undefined : value)),
  ].map((template) => placeholdersOf(template));
  const pins = (field: "name" | "namespace" | "uid") =>
    single.some((found) => found.length === 1 && isMeta(found[0], field));
  return pins("uid") || (pins("name") && (!targetNamespaced || pins("namespace")));
}
