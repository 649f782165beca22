import { confidenceOf } from "../../graph/problem.ts";
import { cyclesIn, shortestCycle } from "../../model/cycles.ts";
import { describe, describeSome, refOf, type KubeObject } from "../../model/object.ts";
import type { Diagnosis, TrailWait } from "./trail.ts";

/** The most cycles to report. After breaking them, the user can run `why` again to see the rest. */
const MAX_CYCLES = 10;

/** The cycles of waits that can be reached from `start`. Each cycle is reported with the wait that closes it. */
export function cyclesFrom(start: KubeObject, waitsOf: (object: KubeObject) => TrailWait[]): Diagnosis[] {
  const found: Diagnosis[] = [];
  const reported = new Set<TrailWait>();
  const remaining = (object: KubeObject) => waitsOf(object).filter((wait) => !reported.has(wait));
  const awaitedBy = (object: KubeObject) => remaining(object).map(({ on }) => on);
  while (found.length < MAX_CYCLES) {
    const first = cyclesIn([start], awaitedBy)[0]?.[0];
    if (!first) break;
    const members = shortestCycle(first, awaitedBy);
    const waits = members.map((member, i) => remaining(member).find(({ on }) => on === (members[i + 1] ?? first))!);
    for (const wait of remaining(members.at(-1)!)) if (wait.on === first) reported.add(wait);
    found.push(diagnose(members, waits));
  }
  return found;
}

/** Describes a cycle. The advice is to end the wait of the last member for the first member. */
function diagnose(members: KubeObject[], waits: TrailWait[]): Diagnosis {
  const [first, last] = [members[0]!, members.at(-1)!];
  const { evidence = [`a finalizer of ${describe(last)} stays until ${describe(first)} is gone`], ...advice } = waits
    .at(-1)!
    .edge.breakCycle?.(first) ?? { remedy: "Decide which of them can safely go first, and release that one." };
  return {
    code: "WaitCycle",
    object: last,
    culprit: refOf(last),
    related: members.map(refOf),
    confidence: confidenceOf(!waits.some(({ edge }) => edge.likely)),
    summary:
      first === last
        ? "it waits for itself"
        : `a deadlock: ${last.kind} ${last.metadata.name} waits for ${first.kind} ${first.metadata.name} in turn`,
    evidence: [...(members.length > 2 ? [`the circle runs through ${describeSome(members, 3)}`] : []), ...evidence],
    ...advice,
  };
}
