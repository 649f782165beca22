import type { PlanReport } from "../../src/analysis/plan/index.ts";
import { describe, isTerminating, type KubeObject, type Ref } from "../../src/model/object.ts";

export interface Mismatch {
  type: "wrong certain" | "unlisted";
  text: string;
}

/** What was there before the delete, what is there now, and which of the user's requests were refused. */
export interface Outcome {
  before: KubeObject[];
  after: ReadonlyMap<string, Pick<KubeObject, "metadata">>;
  refused: ReadonlySet<string>;
  named: ReadonlySet<string>;
}

/** Holds a plan to its two promises: what is certain happened, and what happened is listed. */
export function compare(report: PlanReport, { before, after, refused, named }: Outcome): Mismatch[] {
  const found: Mismatch[] = [];
  const homes = new Map(before.map(({ metadata }) => [metadata.uid, metadata.namespace]));
  for (const object of before) {
    const { uid, namespace, ownerReferences = [] } = object.metadata;
    const now = after.get(uid)?.metadata;
    const live = now !== undefined && !now.deletionTimestamp;
    const listed = (entries: { object: Ref; confidence: string }[]) =>
      entries.find((one) => one.object.uid === uid)?.confidence;
    const check = (what: string, confidence: string | undefined, happened: boolean, mustBeListed = happened) => {
      if (confidence === "certain" && !happened)
        found.push({ type: "wrong certain", text: `${describe(object)} was not ${what}` });
      if (!confidence && mustBeListed) found.push({ type: "unlisted", text: `${describe(object)} was ${what}` });
    };
    const deleted = listed(report.deleted);
    check("deleted", deleted, !live, !live && !(isTerminating(object) && now));
    check("stuck", listed(report.stuck), !live && !!now, !live && !!now && !!deleted);
    check("refused", listed(report.refused), named.has(uid) ? refused.has(uid) : live, refused.has(uid));

    // To the collector, an owner in another namespace was absent all along, though orphaning still takes that reference off.
    const isNear = (home: string | undefined) => !home || !namespace || home === namespace;
    const known = ownerReferences.filter((owner) => homes.has(owner.uid));
    const owners = known.filter((owner) => isNear(homes.get(owner.uid)));
    const keeps = (owner: { uid: string }) =>
      after.has(owner.uid) && now?.ownerReferences?.some((one) => one.uid === owner.uid);
    const abandoned = live && owners.length > 0 && !owners.some(keeps) && !listed(report.refused);
    check("orphaned", listed(report.orphaned), live && !known.every(keeps), abandoned);
  }
  for (const { object, causes } of report.stuck) {
    if (causes.length === 0) found.push({ type: "unlisted", text: `${describe(object)} is stuck with no cause` });
  }
  return found;
}
