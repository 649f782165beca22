import { EACH } from "../path.ts";
import { placeholdersOf, type Template } from "../template.ts";
import { comparedTemplates, isMeta, type Clause } from "./clause.ts";

export interface Reach {
  hasSelector: boolean;
  /** Whether the clause reaches outside the namespace of a namespaced target. */
  leavesNamespace: boolean;
}

/** Why a clause is too loose to delete by, if it is: whoever creates a target must not borrow the operator's rights. */
export function cascadeProblem(clause: Clause, { hasSelector, leavesNamespace }: Reach): string | undefined {
  // A dependent's own name, namespace or uid is nothing that it says about the target: the target picks its victim.
  const identity = ({ path }: Clause["fields"][number]) =>
    path.length === 2 && path[0] === "metadata" && ["name", "namespace", "uid"].includes(String(path[1]));
  const pointing = hasSelector
    ? clause
    : { ...clause, name: undefined, fields: clause.fields.filter((f) => !identity(f)) };
  if (placeholdersOf(...comparedTemplates(pointing)).length === 0) {
    return "Cascade needs dependents that point at the target: a placeholder in match.labels or match.fields, or in match.name together with a selector";
  }
  if (leavesNamespace && !comparedTemplates(clause).some(confines)) {
    return 'Cascade outside the target\'s namespace needs $(uid), or $(namespace) as a whole value or set off by ":" or "/"';
  }
  return undefined;
}

/** With `-`, namespace `a-b` and name `c` would spell the same as namespace `a` and name `b-c`. */
function confines(template: Template): boolean {
  return template.some((part, at) => {
    const [before = ":", after = ":"] = [template[at - 1], template[at + 1]];
    const setOff =
      typeof before === "string" && /[:/]$/.test(before) && typeof after === "string" && /^[:/]/.test(after);
    return isMeta(part, "uid") || (isMeta(part, "namespace") && setOff);
  });
}

/** Whether no object can match this clause for two targets at once, which saves reading all the others. */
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
