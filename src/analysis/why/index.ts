// `why` follows "waits for" and "needs" from an object to their ends.
import { isFault } from "../../graph/codes.ts";
import { waitsFor, type Leftover } from "../../graph/edges.ts";
import { leftoversIn, notesOn } from "../../graph/index.ts";
import { containerOf, contentsLeftIn, terminatingIn } from "../../graph/namespaces.ts";
import { deletedAt } from "../../graph/timing.ts";
import type { Graph } from "../../model/graph.ts";
import type { Unread } from "../../model/kinds.ts";
import { identify, isTerminating, refOf, type KubeObject, type Ref } from "../../model/object.ts";
import { diagnosesOf, holdsNow, type FollowedLists } from "./trail.ts";
import { walk, type WhyCause } from "./walk.ts";

export type { WhyCause };

export interface WhyTarget {
  object: Ref;
  /** `live`: it has no deletionTimestamp. `unknown`: its kind could not be read. */
  state: "terminating" | "live" | "gone" | "unknown";
  /** Whether someone has to act before it can go. */
  stuck: boolean;
  /** When it was deleted. */
  since?: string;
  /** The cause that the user can best act on comes first. */
  causes: WhyCause[];
  notes?: string[];
  /** Set only when no object was named: the target that waits for this object, and that lists the same causes. */
  within?: Ref;
  /** For an object that is gone, from the cluster's history: the deletion that took it. Only the command line adds this. */
  deletion?: { root: Ref; deletedAt?: string; isEstimate?: boolean };
}

export interface WhyReport {
  targets: WhyTarget[];
  /** How many terminating objects have no entry of their own, because others that wait for them explain them. */
  omitted?: number;
  unread: Unread[];
}

/** The most steps to walk for a whole cluster. Explaining every member of a long chain of waits would be quadratic. */
const BUDGET = 50_000;

/** What is asked about: some objects, or all that is terminating, in one namespace or everywhere. */
export type Subject = readonly Ref[] | { namespace?: string };

/** The live objects that should have been deleted along with `deleted` or, by default, with any object. */
function leftBy(graph: Graph, deleted?: Ref): KubeObject[] {
  const isMeant = ({ of }: Leftover) => !deleted || of.some((ref) => identify(ref) === identify(deleted));
  return leftoversIn(graph)
    .filter(isMeant)
    .map(({ object }) => object);
}

/** Why these objects are still there. */
export function why(graph: Graph, subject: Subject = {}): WhyReport {
  const { unread } = graph.snapshot;
  if ("length" in subject) return { targets: subject.map((ref) => explainRef(graph, ref)), unread };
  return { ...explainAll(graph, subject), unread };
}

export function causesOf(graph: Graph, object: KubeObject): WhyCause[] {
  return walk(graph, object).causes;
}

function targetOf(graph: Graph, object: KubeObject, causes: WhyCause[]): WhyTarget {
  const stuck = causes.some(({ code }) => isFault(code));
  const deleted = deletedAt(object);
  if (isTerminating(object)) {
    const since = Number.isNaN(deleted) ? undefined : new Date(deleted).toISOString();
    return { object: refOf(object), state: "terminating", stuck, since, causes };
  }
  const notes = causes.length > 0 ? [] : notesOn(graph, object);
  return { object: refOf(object), state: "live", stuck, causes, ...(notes.length > 0 && { notes }) };
}

function explainRef(graph: Graph, ref: Ref): WhyTarget {
  const object = graph.find(ref);
  if (object && (ref.uid ?? object.metadata.uid) === object.metadata.uid) {
    return targetOf(graph, object, causesOf(graph, object));
  }
  if (object) {
    return { object: ref, state: "gone", stuck: false, causes: [], notes: ["A new object has taken its name."] };
  }
  const state = graph.isComplete(ref, ref.namespace) ? "gone" : "unknown";
  const causes = causesOfRemains(graph, ref);
  return { object: ref, state, stuck: causes.some(({ code }) => isFault(code)), causes };
}

/** An object that is gone, or that the caller may not read, can still have contents and leftovers to ask about. */
function causesOfRemains(graph: Graph, ref: Ref): WhyCause[] {
  const contents = contentsLeftIn(graph, ref);
  const isStranded = (object: KubeObject) =>
    diagnosesOf(graph, object).some(({ culprit }) => identify(culprit) === identify(ref));
  const remains = [...contents.filter((object) => isTerminating(object) || isStranded(object)), ...leftBy(graph, ref)];
  const { apiVersion, kind, namespace, name, uid = "" } = ref;
  const standIn = { apiVersion, kind, metadata: { namespace, name, uid, resourceVersion: "" } };
  const edge = waitsFor(remains, "gone");
  return walk(graph, standIn, { first: remains.map((on) => ({ on, edge })) }).causes;
}

/** The unfinished deletions that no other waits for, and for each object that one of them waits for, which one. */
export function explainRoots(graph: Graph, where: { namespace?: string } = {}) {
  const objects = [...terminatingIn(graph, where), ...leftBy(graph, containerOf(where))];
  const lists = new Set<readonly KubeObject[]>();
  for (const object of objects)
    for (const hold of holdsNow(graph, object)) if (hold.type === "waitsFor") lists.add(hold.on);
  const awaited = new Set([...lists].flat());
  const followed: FollowedLists = new Set();
  const within = new Map<KubeObject, KubeObject>();
  const targets: WhyTarget[] = [];
  let budget = BUDGET;
  // Start from the objects that nothing waits for. Any object that is left is in a cycle, or a cycle waits for it.
  for (const root of [...objects.filter((object) => !awaited.has(object)), ...objects]) {
    if (within.has(root)) continue;
    const { causes, reached, cost } = walk(graph, root, budget > 0 ? {} : { followed });
    budget -= cost;
    for (const object of reached) if (!within.has(object)) within.set(object, root);
    targets.push(targetOf(graph, root, causes));
  }
  return { targets, within };
}

function explainAll(graph: Graph, where: { namespace?: string }): Omit<WhyReport, "unread"> {
  const { targets, within } = explainRoots(graph, where);
  let budget = BUDGET;
  let omitted = 0;
  for (const [object, root] of within) {
    if (object === root) continue;
    if (budget <= 0) {
      omitted++;
      continue;
    }
    const { causes, cost } = walk(graph, object);
    budget -= cost;
    targets.push({ ...targetOf(graph, object, causes), within: refOf(root) });
  }
  return { targets, ...(omitted > 0 && { omitted }) };
}
