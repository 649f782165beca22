import { isOurKind, type MarkedObject, type UninstallSurvey } from "../../install/uninstall/survey.ts";
import { POLICY } from "../../model/admission.ts";
import { isAbandoned } from "../../model/mirror.ts";
import { describe, describeSome, isTerminating, type KubeObject } from "../../model/object.ts";
import { count, duration, sample } from "../../model/words.ts";
import { paint, printable } from "../terminal.ts";
import type { View } from "./text.ts";

const usersObjects = ({ marked }: UninstallSurvey) => marked.filter(({ object }) => !isOurKind(object));

/** The objects that are being deleted, and would no longer wait for us. */
function heldIn(survey: UninstallSurvey): MarkedObject[] {
  const order = ({ object }: MarkedObject) => `${object.metadata.deletionTimestamp} ${describe(object)}`;
  return usersObjects(survey)
    .filter(({ object }) => isTerminating(object))
    .toSorted((a, b) => (order(a) < order(b) ? -1 : 1));
}

/** The uids of all that needs the user's consent. */
export function uidsNeedingConsent(survey: UninstallSurvey): string[] {
  const objects = [
    ...survey.rules,
    ...survey.mirrors,
    ...survey.protections,
    ...heldIn(survey).map(({ object }) => object),
  ];
  return objects.map(({ metadata }) => metadata.uid);
}

export function renderUninstallPlan(
  survey: UninstallSurvey,
  stopped: readonly KubeObject[],
  deleted: readonly KubeObject[],
  { verbose }: View,
): string {
  const shown = verbose ? Infinity : 10;
  const names = (objects: readonly KubeObject[]) =>
    sample(
      objects.map(({ metadata }) => metadata.name),
      shown,
    );
  const { rules, mirrors, protections, volumes, owned } = survey;
  const policies = survey.policies.filter(({ kind }) => kind === POLICY.kind);
  const abandoned = mirrors.filter(isAbandoned);
  const marked = usersObjects(survey);
  const finalizers = [...new Set(marked.flatMap((one) => one.finalizers))].toSorted();
  const steps: [readonly unknown[], string][] = [
    [stopped, `stop the operator: ${describeSome(stopped, shown)}`],
    [rules, `delete ${count(rules.length, "DeletionRule")}: ${names(rules)}`],
    [mirrors, `delete ${count(mirrors.length, "Mirror")}, and keep every copy: ${names(mirrors)}`],
    [
      protections,
      `delete ${count(protections.length, "Protection")}, and let through the deletes that are now refused: ${names(protections)}`,
    ],
    [
      volumes,
      `stop retaining ${count(volumes.length, "volume")}. A volume under a live claim gets its reclaim policy back, and any other stays for good: ${names(volumes)}`,
    ],
    [abandoned, `leave our finalizers on the hub that was abandoned by: ${names(abandoned)}`],
    [owned, `keep what those own, by removing the ownerReference: ${describeSome(owned, shown)}`],
    [survey.policies, `delete ${count(policies.length, "admission policy", "admission policies")}, with bindings`],
    [marked, `take our finalizers off ${count(marked.length, "object")}: ${sample(finalizers, shown)}`],
    [deleted, `delete ${count(deleted.length, "object")} of the installation:`],
  ];
  const held = heldIn(survey);
  const reasons = new Map(
    rules.flatMap(({ status }) => status?.held ?? []).map((one) => [one.object.uid, one.message]),
  );
  return [
    paint("bold", "Uninstalling would:"),
    ...steps.filter(([{ length }]) => length > 0).map(([, text]) => `  - ${printable(text)}`),
    ...deleted.map((object) => `      ${printable(describe(object))}`),
    "",
    held.length === 0
      ? "No deletion is being held."
      : paint("yellow", `It would let go of ${count(held.length, "held object")}, with no wait and no cleanup:`),
    ...held.map(({ object, finalizers: ours, hub }) => {
      const { uid, deletionTimestamp = "" } = object.metadata;
      const where = hub ? ` on the hub of Mirror ${hub}` : "";
      const age = duration(Date.now() - Date.parse(deletionTimestamp));
      const why = reasons.has(uid) ? `: it ${reasons.get(uid)}` : "";
      return `  ${printable(`${describe(object)}${where}, held for ${age} by ${ours.join(", ")}${why}`)}`;
    }),
    "",
  ].join("\n");
}
