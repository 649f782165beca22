import { describe, groupKind, hasFinalizer, type Kind, type KubeObject } from "../../model/object.ts";
import { judge, type Verdict } from "../../model/rules/judge.ts";
import { compileRule } from "../../model/rules/rule.ts";
import { Unknown, type View } from "../../model/rules/view.ts";
import { sample } from "../../model/words.ts";
import { confirm } from "../rules/confirm.ts";
import type { Dropped, Sync } from "./context.ts";
import { mayWait, type Rules } from "./holds.ts";

/** Says in the plan what each rule will make of these deletes, by the operator's own reads and verdict. */
export async function foreseeHolds(sync: Sync, deletes: readonly Dropped[], rules: Rules): Promise<void> {
  const { client, signal = new AbortController().signal } = sync;
  const { resources } = await client.discovery.catalog();
  const scopeOf = (kind: Kind) => resources.find((one) => groupKind(one) === groupKind(kind))?.namespaced;
  const going = new Set(deletes.map(({ live }) => live.metadata.uid));
  const stays = ({ metadata }: KubeObject) => !going.has(metadata.uid);
  const deletionTimestamp = new Date().toISOString();
  const asDeleted = ({ live }: Dropped) => ({ ...live, metadata: { ...live.metadata, deletionTimestamp } });

  for (const { metadata, spec } of rules) {
    const rule = compileRule({ name: metadata.name, spec }, scopeOf);
    const steps = deletes.filter(
      ({ live }) => groupKind(live) === groupKind(rule.target) && hasFinalizer(live, rule.finalizer),
    );
    if (steps.length === 0) continue;
    const { view } = await confirm(client, rule, steps.map(asDeleted), { signal, wasOrphaning: () => false });
    const afterwards: View = {
      ...view,
      dependents(...query) {
        const found = view.dependents(...query);
        return found instanceof Unknown ? found : [...found].filter(stays);
      },
      find(ref) {
        const found = view.find(ref);
        return found instanceof Unknown || (found && stays(found)) ? found : undefined;
      },
    };
    for (const step of steps) {
      const reason = wording(rule.name, judge(rule, asDeleted(step), afterwards));
      if (reason) Object.assign(step.entry, { rule: rule.name, reason });
    }
  }
}

function wording(rule: string, verdict: Verdict): string | undefined {
  if (!verdict.holds) return undefined;
  const named = (objects: KubeObject[]) => sample(objects.map(describe).sort());
  // The operator may be able to read what we cannot.
  if (verdict.reason === "Unknown") return mayWait(rule);
  if (verdict.doomed.length > 0) return `DeletionRule ${rule} will delete ${named(verdict.doomed)} with it`;
  if (verdict.reason !== "DependentsRemain") return `under DeletionRule ${rule} it ${verdict.message}`;
  return `it will wait under DeletionRule ${rule}, in use by ${named(verdict.blockers)}`;
}
