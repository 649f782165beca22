import type { Hold, WaitsFor } from "../../graph/edges.ts";
import { unresolvableOwners } from "../../graph/evidence/unresolvable-owners.ts";
import { confidenceOf, type Problem } from "../../graph/problem.ts";
import { hasUnresolvableOwner } from "../../graph/simulator/collector.ts";
import { isSettled } from "../../graph/simulator/holds.ts";
import { lastingHolds } from "../../graph/simulator/index.ts";
import { ASKED, FINISHES, GONE, SURELY_ASKED, type Outcome, type Simulation } from "../../graph/simulator/state.ts";
import { cyclesIn } from "../../model/cycles.ts";
import { append } from "../../model/graph.ts";
import { propagationFor } from "../../model/marks.ts";
import { describe, identify, refOf, type KubeObject, type Ref } from "../../model/object.ts";
import { closedGate, problemOf, problemWith } from "./problems.ts";
import type { PlanCause, PlanReport, RefOf } from "./report.ts";

/** The longest chain that a cause lists in full. Listing the whole chain for each member would be quadratic. */
const MAX_CHAIN = 8;
const MAX_CAUSES = 10;
/** Many objects can wait for one long list, so such a list is a node of its own, which is examined once. */
const LONG_LIST = 8;

type Node = Outcome | readonly KubeObject[];

/** The end of a chain of waits. */
interface RootCause {
  /** The same for root causes that are reported as one. */
  key: string;
  problem: Problem;
  culprit: Ref;
  /** The objects after the held object in the chain, up to and including the culprit. */
  tail: Ref[];
}

/** How one root cause holds one node. */
interface Trace {
  node: Node;
  root: RootCause;
  next: Trace | undefined;
  /** The number of objects from this node to the object that the root cause holds. */
  length: number;
  certain: boolean;
}

/** The deleted objects that may not finish, each with the root causes that hold it. */
export function findStuck(state: Simulation, deleted: readonly Outcome[], ref: RefOf): PlanReport["stuck"] {
  const unfinished = deleted.filter(({ facts }) => !(facts & FINISHES));
  const held = new Set(unfinished);
  const waiters = new Map<Node, { node: Node; certain: boolean }[]>();
  /** For each node, one node that it waits for. These are enough to find a cycle. */
  const firstWait = new Map<Node, Node>();
  const traces = new Map<Node, Trace[]>();
  const seeds: Trace[] = [];

  function seed(node: Node, object: KubeObject, problem: Problem, certain: boolean, blocker?: KubeObject): void {
    const culprit = problem.culprit ?? ref(blocker ?? object);
    const between = blocker && blocker !== object && blocker.metadata.uid !== culprit.uid ? [ref(blocker)] : [];
    const tail = culprit.uid === object.metadata.uid ? [] : [...between, culprit];
    const key = `${problem.forecast ?? problem.summary} ${problem.culprit ? identify(culprit) : ""}`;
    seeds.push({
      node,
      root: { key, problem, culprit, tail },
      next: undefined,
      length: "object" in node ? 1 : 0,
      certain,
    });
  }

  function link(node: Node, awaited: Node, certain: boolean): void {
    append(waiters, awaited, { node, certain });
    if (certain || !firstWait.has(node)) firstWait.set(node, awaited);
  }

  function examine(outcome: Outcome, hold: Hold): void {
    const { object } = outcome;
    const lasts = !state.ended.may.has(hold);
    if (hold.type !== "waitsFor") return seed(outcome, object, problemOf(state, object, hold)!, lasts);
    if (hold.on.length <= LONG_LIST) return examineBlockers(outcome, object, hold, lasts);
    if (!waiters.has(hold.on)) examineBlockers(hold.on, object, hold, true);
    link(outcome, hold.on, lasts);
  }

  function examineBlockers(node: Node, object: KubeObject, wait: WaitsFor, lasts: boolean): void {
    const { until } = wait;
    for (const other of wait.on) {
      if (until !== "anyAsked" && isSettled(state, object, wait, other, "must")) continue;
      const certain = lasts && (until === "anyAsked" || !isSettled(state, object, wait, other, "may"));
      const { facts } = state.outcome(other);
      const deletes = (until === "taken" && !wait.direct) || until === "collected";
      const patches = until === "disowned" || (until === "collected" && !(facts & ASKED));
      const gate =
        (deletes && !(facts & SURELY_ASKED) && closedGate(state, other, propagationFor(other))) ||
        (patches && closedGate(state, other, "UPDATE"));
      const frozen = until === "collected" && !(facts & SURELY_ASKED) && hasUnresolvableOwner(state.owners(other));
      if (gate) seed(node, object, problemOf(state, other, gate)!, certain && !(facts & ASKED && deletes), other);
      else if (frozen) seed(node, object, unresolvableOwners(state.graph, other)[0]!.problem, certain, other);
      else if (facts & ASKED && !(facts & FINISHES) && until !== "anyAsked") {
        link(node, state.outcome(other), certain);
        held.add(state.outcome(other));
      } else if (until !== "taken") {
        // With `taken`, the waiting object deletes its blockers. They remain only because of an earlier hold, the real
        // cause.
        seed(node, object, problemWith(wait, other), certain, other);
      }
    }
  }

  /** Passes each new root cause from the node that it holds to every node that waits for that node. */
  function spread(): void {
    const all = seeds.splice(0);
    for (const queue of [all.filter(({ certain }) => certain), all.filter(({ certain }) => !certain)]) {
      for (const trace of queue) {
        const own = traces.get(trace.node) ?? [];
        const same = own.findIndex(({ root }) => root.key === trace.root.key);
        if (same >= 0 ? own[same]!.certain || !trace.certain : own.length >= MAX_CAUSES) continue;
        traces.set(trace.node, same >= 0 ? own.with(same, trace) : own.concat(trace));
        for (const { node, certain } of waiters.get(trace.node) ?? []) {
          const length = trace.length + ("object" in node ? 1 : 0);
          queue.push({ node, root: trace.root, next: trace, length, certain: certain && trace.certain });
        }
      }
    }
  }

  for (const outcome of held) for (const hold of lastingHolds(state, outcome, "must")) examine(outcome, hold);
  spread();
  // An object that no root cause reaches is in a cycle of waits, or waits for such a cycle.
  const unexplained = [...held].filter((outcome) => !traces.has(outcome));
  const awaitedBy = (node: Node) => (firstWait.has(node) && !traces.has(node) ? [firstWait.get(node)!] : []);
  for (const cycle of cyclesIn<Node>(unexplained, awaitedBy)) {
    const [first, second = first] = cycle.filter((node) => "object" in node);
    if (traces.has(first!)) continue;
    seed(first!, first!.object, waitCycle(first!.object, second!.object), !(first!.facts & GONE));
    spread();
  }

  return unfinished.map((outcome) => {
    const certain = Boolean(outcome.facts & SURELY_ASKED) && !(outcome.facts & GONE);
    const causes = (traces.get(outcome) ?? []).map((trace) => causeOf(trace, certain, ref));
    return { object: ref(outcome.object), causes, confidence: confidenceOf(certain) };
  });
}

function waitCycle(object: KubeObject, awaited: KubeObject): Problem {
  return {
    code: "WaitCycle",
    summary: "objects wait for each other in a circle",
    culprit: refOf(awaited),
    evidence: [
      `${describe(object)} waits for ${awaited === object ? "itself" : `${describe(awaited)}, which leads back to it`}`,
    ],
    remedy: "Break one link first: set blockOwnerDeletion to false on it, or release it from its rule.",
  };
}

function causeOf(trace: Trace, certain: boolean, ref: RefOf): PlanCause {
  const { problem, culprit, tail } = trace.root;
  const { code, summary, forecast = summary, evidence = [], remedy } = problem;
  const length = trace.length + tail.length;
  const cut = length > MAX_CHAIN;
  const chain: Ref[] = [];
  for (let at: Trace | undefined = trace; at && chain.length < (cut ? 2 : MAX_CHAIN); at = at.next) {
    if ("object" in at.node) chain.push(ref(at.node.object));
  }
  return {
    code,
    summary: forecast,
    culprit,
    chain: chain.concat(cut ? culprit : tail),
    confidence: confidenceOf(certain && trace.certain),
    evidence,
    remedy,
    omitted: cut ? length - 3 : undefined,
  };
}
