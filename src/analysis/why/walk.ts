import { CAUSE_CODES, isFault, type CauseCode } from "../../graph/codes.ts";
import type { Cause, CauseDetails } from "../../graph/problem.ts";
import { append, type Graph } from "../../model/graph.ts";
import { groupKind, identify, refOf, type KubeObject, type Ref } from "../../model/object.ts";
import { cyclesFrom } from "./cycles.ts";
import { isWait, stepsFrom, type Diagnosis, type FollowedLists, type TrailStep } from "./trail.ts";

/** A cause as `why` reports it. Objects that are held in the same way share one cause. */
export interface WhyCause extends Omit<Cause, "code">, CauseDetails {
  code: CauseCode;
  /** The objects that the cause holds directly. `chain`, `evidence` and `remedy` are about the first object. */
  held: Ref[];
  /** The objects other than `culprit` that are at fault in the same way. */
  otherCulprits?: Ref[];
}

/** With more similar culprits than this, they are reported as one cause. */
const MAX_ALIKE = 8;

interface WalkOptions {
  /** The steps from the start, for a start that is not in the graph. */
  first?: TrailStep[];
  followed?: FollowedLists;
}

interface Walk {
  causes: WhyCause[];
  reached: Iterable<KubeObject>;
  /** How many steps the walk took. */
  cost: number;
}
/** How the walk got to an object. */
interface Arrival {
  from?: KubeObject;
  /** Some wait on the way here was only inferred. */
  likely: boolean;
}
/** A diagnosis, and the object on the trail at which it was made. */
interface Found {
  diagnosis: Diagnosis;
  at: KubeObject;
}

const diagnoses = new WeakMap<WhyCause, Diagnosis[]>();

/** The diagnoses that were merged into a cause: one for each held object and each way in which that object is held. */
export function diagnosesBehind(cause: WhyCause): Diagnosis[] {
  return diagnoses.get(cause) ?? [];
}

/** Follows "waits for" from an object to the root causes. The walk is breadth first, so each chain is shortest. */
export function walk(graph: Graph, start: KubeObject, { first, followed = new Set() }: WalkOptions = {}): Walk {
  const taken = new Map<KubeObject, TrailStep[]>(first && [[start, first]]);
  const stepsOf = (object: KubeObject) =>
    taken.get(object) ?? taken.set(object, stepsFrom(graph, object, followed)).get(object)!;
  const arrivals = new Map<KubeObject, Arrival>([[start, { likely: false }]]);
  const found: Found[] = [];
  let cost = 0;
  for (const [at, { likely }] of arrivals) {
    for (const step of stepsOf(at)) {
      cost++;
      if (!isWait(step)) found.push({ diagnosis: step, at });
      else if (!arrivals.has(step.on)) arrivals.set(step.on, { from: at, likely: likely || Boolean(step.edge.likely) });
    }
  }
  for (const diagnosis of cyclesFrom(start, (object) => stepsOf(object).filter(isWait))) {
    found.push({ diagnosis, at: diagnosis.object });
  }
  const faults = found.filter(({ diagnosis }) => isFault(diagnosis.code));
  const causes = groupByCulprit(faults.length > 0 ? faults : found).map((group) => causeOf(group, arrivals));
  const doubt = (cause: WhyCause) => Number(cause.confidence === "likely");
  causes.sort(
    (a, b) =>
      CAUSE_CODES.indexOf(a.code) - CAUSE_CODES.indexOf(b.code) || doubt(a) - doubt(b) || b.held.length - a.held.length,
  );
  return { causes, reached: arrivals.keys(), cost };
}

/** Groups diagnoses by culprit. Similar objects share a group if each is its own culprit, or if there are many. */
function groupByCulprit(found: Found[]): Found[][] {
  const similar = new Map<string, Map<string, Found[]>>();
  for (const one of found) {
    const { code, culprit, finalizer = "", object, evidence } = one.diagnosis;
    const own = culprit.uid === object.metadata.uid && code !== "WaitCycle";
    // `fix --force` removes one finalizer at a time, so causes with different finalizers stay apart.
    const similarityKey = `${code} ${groupKind(culprit)} ${/^(Webhook|Policy)/.test(code) ? "" : finalizer}`;
    const error = code === "CleanupFailing" ? evidence[0]?.replaceAll(object.metadata.name, "") : undefined;
    if (!similar.has(similarityKey)) similar.set(similarityKey, new Map());
    append(similar.get(similarityKey)!, own ? (error ?? "") : identify(culprit), one);
  }
  return [...similar.values()].flatMap((groups) =>
    groups.size > MAX_ALIKE ? [[...groups.values()].flat()] : [...groups.values()],
  );
}

function causeOf(group: Found[], arrivals: Map<KubeObject, Arrival>): WhyCause {
  const isSure = ({ diagnosis, at }: Found) => diagnosis.confidence === "certain" && !arrivals.get(at)!.likely;
  const first = group.find(isSure) ?? group[0]!;
  const { object, via = [], code, culprit, confidence: _, evidence, remedy, ...details } = first.diagnosis;
  const path: Ref[] = [];
  for (let at: KubeObject | undefined = first.at; at; at = arrivals.get(at)!.from) path.push(refOf(at));
  const chain = [...path.reverse(), refOf(object), ...via, culprit].filter(
    (ref, i, all) => i === 0 || identify(ref) !== identify(all[i - 1]!),
  );
  const held = new Set([object, ...group.map(({ diagnosis }) => diagnosis.object)]);
  const others = new Map(group.map(({ diagnosis }) => [identify(diagnosis.culprit), diagnosis.culprit]));
  others.delete(identify(culprit));
  const cause: WhyCause = {
    code,
    culprit,
    chain,
    confidence: isSure(first) ? "certain" : "likely",
    evidence: evidence.length > 0 ? evidence : [details.summary],
    remedy,
    ...details,
    held: [...held].map(refOf),
    ...(others.size > 0 && { otherCulprits: [...others.values()] }),
  };
  diagnoses.set(cause, [...new Set([first, ...group].map(({ diagnosis }) => diagnosis))]);
  return cause;
}
