import { append, type Graph } from "../../model/graph.ts";
import { groupKind, identify, refOf, type KubeObject, type Ref } from "../../model/object.ts";
import type { Cause } from "../../graph/cause.ts";
import { cyclesFrom } from "./causes/cycle.ts";
import { CODES, isFault } from "./codes.ts";
import { isWait, type Details, type Finding, type Step } from "./finding.ts";
import { holdsOf } from "./holds.ts";

/** A cause as `why` gives it. All objects that are held in the same way share one. */
export interface WhyCause extends Omit<Cause, "code">, Details {
  /** The objects that it holds directly. `chain`, `evidence` and `remedy` are about the first. */
  held: Ref[];
  /** Where many are at fault in the same way, those beside `culprit`. */
  otherCulprits?: Ref[];
}

/** Up to this many culprits of one sort get an entry each. */
const MAX_ALIKE = 8;

interface Walk {
  causes: WhyCause[];
  reached: Iterable<KubeObject>;
  /** How many steps it took. */
  cost: number;
}
interface Arrival {
  from?: KubeObject;
  /** Some wait on the way here was only inferred. */
  likely: boolean;
}
interface Sighting {
  finding: Finding;
  at: KubeObject;
}

const findings = new WeakMap<WhyCause, Finding[]>();

/** What a cause sums up: one finding for each object that it holds, and each way in which it does. */
export function findingsOf(cause: WhyCause): Finding[] {
  return findings.get(cause) ?? [];
}

/** Follows "waits for" from an object to its ends. Breadth first, so each chain is a shortest one. */
export function walk(graph: Graph, start: KubeObject, first: Step[] = holdsOf(graph, start)): Walk {
  const stepsOf = (object: KubeObject) => (object === start ? first : holdsOf(graph, object));
  const arrivals = new Map<KubeObject, Arrival>([[start, { likely: false }]]);
  const sightings: Sighting[] = [];
  let cost = 0;
  for (const [at, { likely }] of arrivals) {
    for (const step of stepsOf(at)) {
      cost++;
      if (!isWait(step)) sightings.push({ finding: step, at });
      else if (!arrivals.has(step.on)) arrivals.set(step.on, { from: at, likely: likely || Boolean(step.likely) });
    }
  }
  for (const finding of cyclesFrom(graph, start, (object) => stepsOf(object).filter(isWait))) {
    sightings.push({ finding, at: finding.object });
  }
  const faults = sightings.filter(({ finding }) => isFault(finding.code));
  const causes = gather(faults.length > 0 ? faults : sightings).map((group) => causeOf(group, arrivals));
  const doubt = (cause: WhyCause) => Number(cause.confidence === "likely");
  causes.sort(
    (a, b) => CODES.indexOf(a.code) - CODES.indexOf(b.code) || doubt(a) - doubt(b) || b.held.length - a.held.length,
  );
  return { causes, reached: arrivals.keys(), cost };
}

/** One group for each culprit. Objects that are their own culprit, and culprits by the dozen, are grouped by sort. */
function gather(sightings: Sighting[]): Sighting[][] {
  const sorts = new Map<string, Map<string, Sighting[]>>();
  for (const sighting of sightings) {
    const { code, culprit, finalizer = "", object, evidence } = sighting.finding;
    const own = culprit.uid === object.metadata.uid && code !== "WaitCycle";
    // Forcing takes one finalizer at a time, so causes that name different ones stay apart.
    const sort = `${code} ${groupKind(culprit)} ${/^(Webhook|Policy)/.test(code) ? "" : finalizer}`;
    const error = code === "CleanupFailing" ? evidence[0]?.replaceAll(object.metadata.name, "") : undefined;
    if (!sorts.has(sort)) sorts.set(sort, new Map());
    append(sorts.get(sort)!, own ? (error ?? "") : identify(culprit), sighting);
  }
  return [...sorts.values()].flatMap((groups) =>
    groups.size > MAX_ALIKE ? [[...groups.values()].flat()] : [...groups.values()],
  );
}

function causeOf(group: Sighting[], arrivals: Map<KubeObject, Arrival>): WhyCause {
  const isSure = ({ finding, at }: Sighting) => finding.confidence === "certain" && !arrivals.get(at)!.likely;
  const first = group.find(isSure) ?? group[0]!;
  const { object, via = [], code, culprit, confidence: _, evidence, remedy, ...details } = first.finding;
  const path: Ref[] = [];
  for (let at: KubeObject | undefined = first.at; at; at = arrivals.get(at)!.from) path.push(refOf(at));
  const chain = [...path.reverse(), refOf(object), ...via, culprit].filter(
    (ref, i, all) => i === 0 || identify(ref) !== identify(all[i - 1]!),
  );
  const held = new Set([object, ...group.map(({ finding }) => finding.object)]);
  const others = new Map(group.map(({ finding }) => [identify(finding.culprit), finding.culprit]));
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
  findings.set(cause, [...new Set([first, ...group].map(({ finding }) => finding))]);
  return cause;
}
