import { append } from "../../model/graph.ts";
import { propagationFor, type Propagation } from "../../model/marks.ts";
import { describe, groupKind, keyOf, type KubeObject, type Ref } from "../../model/object.ts";
import { isFrozen } from "../../graph/simulator/collector.ts";
import { isSettled, letsGo } from "../../graph/simulator/holds.ts";
import { heldBy } from "../../graph/simulator/index.ts";
import { lostNeed } from "../../graph/simulator/needs.ts";
import { ASKED, FINISHES, GONE, SURELY_ASKED, type Fate, type State } from "../../graph/simulator/state.ts";
import type { Hold, Obstacle } from "../../graph/simulator/types.ts";
import { confidenceOf, type PlanCause, type PlanReport } from "./report.ts";

/** Every member of a long chain has the rest as its own chain, so to spell them all out would be quadratic. */
const MAX_CHAIN = 8;
const MAX_CAUSES = 10;

interface Root {
  key: string;
  obstacle: Obstacle;
  culprit: Ref;
  /** What stands between the held object and the culprit, the culprit included. */
  tail: Ref[];
}

/** How one root cause holds one object. */
interface Trace {
  fate: Fate;
  root: Root;
  next: Trace | undefined;
  length: number;
  certain: boolean;
}

const UNRESOLVABLE: Obstacle = {
  code: "OwnerUnresolvable",
  summary: "waits for a dependent that the collector leaves alone, since it cannot look up one of its owners",
  remedy: "Delete that dependent too, or mend its ownerReferences first.",
};

/** The first gate that may refuse this write, with what it says. */
export function closedGate(state: State, object: KubeObject, write: Propagation | "UPDATE"): Obstacle | undefined {
  const gates = state.gates(object, write);
  const closed = (bound: "may" | "must") => gates.find((gate) => !letsGo(state, object, gate, bound));
  const gate = closed("may") ?? closed("must");
  return gate?.explain(lostNeed(state, object, gate));
}

/** Those of the deleted objects that may not finish, each with the root causes that hold it. */
export function findStuck(
  state: State,
  deleted: readonly Fate[],
  ref: (object: KubeObject) => Ref,
): PlanReport["stuck"] {
  const unfinished = deleted.filter(({ facts }) => !(facts & FINISHES));
  const waiters = new Map<Fate, { fate: Fate; certain: boolean }[]>();
  const firstWait = new Map<Fate, Fate>();
  const traces = new Map<Fate, Trace[]>();
  const seeds: Trace[] = [];

  function seed(fate: Fate, obstacle: Obstacle, certain: boolean, blocker?: KubeObject): void {
    const culprit = obstacle.culprit ?? ref(blocker ?? fate.object);
    const between = blocker && blocker !== fate.object && blocker.metadata.uid !== culprit.uid ? [ref(blocker)] : [];
    const tail = culprit.uid === fate.object.metadata.uid ? [] : [...between, culprit];
    const key = `${obstacle.summary} ${obstacle.culprit ? groupKind(culprit) + keyOf(culprit) : ""}`;
    seeds.push({ fate, root: { key, obstacle, culprit, tail }, next: undefined, length: 1, certain });
  }

  function examine(fate: Fate, hold: Hold): void {
    const { object } = fate;
    const lasts = state.progress.may.get(hold) !== Infinity;
    const lost = lostNeed(state, object, hold);
    if (lost || (hold.outlook ?? "yes") !== "yes") {
      const obstacle = hold.explain(lost);
      return seed(fate, { ...obstacle, culprit: obstacle.culprit ?? (lost && ref(lost)) }, lasts);
    }
    for (const other of hold.on ?? []) {
      if (hold.until !== "anyAsked" && isSettled(state, object, hold, other, "must")) continue;
      const certain = lasts && (hold.until === "anyAsked" || !isSettled(state, object, hold, other, "may"));
      const { facts } = state.fate(other);
      const deletes = (hold.until === "taken" && !hold.direct) || hold.until === "collected";
      const patches = hold.until === "disowned" || (hold.until === "collected" && !(facts & ASKED));
      const refusal =
        (deletes && !(facts & SURELY_ASKED) && closedGate(state, other, propagationFor(other))) ||
        (patches && closedGate(state, other, "UPDATE"));
      if (refusal) seed(fate, refusal, certain && !(facts & ASKED && deletes), other);
      else if (hold.until === "collected" && !(facts & SURELY_ASKED) && isFrozen(state.owners(other))) {
        seed(fate, UNRESOLVABLE, certain, other);
      } else if (facts & ASKED && !(facts & FINISHES) && hold.until !== "anyAsked") {
        append(waiters, state.fate(other), { fate, certain });
        if (certain || !firstWait.has(fate)) firstWait.set(fate, state.fate(other));
        held.add(state.fate(other));
      } else if (hold.until !== "taken") {
        // What a holder would delete itself is left only because an earlier hold lasts, and that one is the cause.
        seed(fate, hold.explain(other), certain, other);
      }
    }
  }

  function spread(): void {
    const all = seeds.splice(0);
    for (const queue of [all.filter(({ certain }) => certain), all.filter(({ certain }) => !certain)]) {
      for (const trace of queue) {
        const own = traces.get(trace.fate) ?? [];
        const twin = own.findIndex(({ root }) => root.key === trace.root.key);
        if (twin >= 0 ? own[twin]!.certain || !trace.certain : own.length >= MAX_CAUSES) continue;
        traces.set(trace.fate, twin >= 0 ? own.with(twin, trace) : own.concat(trace));
        for (const { fate, certain } of waiters.get(trace.fate) ?? []) {
          queue.push({
            fate,
            root: trace.root,
            next: trace,
            length: trace.length + 1,
            certain: certain && trace.certain,
          });
        }
      }
    }
  }

  const held = new Set(unfinished);
  for (const fate of held) for (const hold of heldBy(state, fate, "must")) examine(fate, hold);
  spread();
  // Whatever no root cause reaches waits, in the end, for itself.
  for (const start of held) {
    const path = new Set<Fate>();
    let at: Fate | undefined = start;
    for (; at && !traces.has(at) && !path.has(at); at = firstWait.get(at)) path.add(at);
    if (!at || traces.has(at)) continue;
    const next = firstWait.get(at)!.object;
    const obstacle = {
      code: "WaitCycle",
      summary: "objects wait for each other in a circle",
      culprit: ref(next),
      evidence: [
        `${describe(at.object)} waits for ${next === at.object ? "itself" : `${describe(next)}, which leads back to it`}`,
      ],
      remedy: "Break one link first: set blockOwnerDeletion to false on it, or release it from its rule.",
    };
    seed(at, obstacle, !(at.facts & GONE));
    spread();
  }

  return unfinished.map((fate) => {
    const certain = Boolean(fate.facts & SURELY_ASKED) && !(fate.facts & GONE);
    const causes = (traces.get(fate) ?? []).map((trace) => causeOf(trace, certain, ref));
    return { object: ref(fate.object), causes, confidence: confidenceOf(certain) };
  });
}

function causeOf(trace: Trace, certain: boolean, ref: (object: KubeObject) => Ref): PlanCause {
  const { obstacle, culprit, tail } = trace.root;
  const { code, summary, evidence = [], remedy } = obstacle;
  const length = trace.length + tail.length;
  const chain: Ref[] = [];
  for (let at: Trace | undefined = trace; at && chain.length < (length > MAX_CHAIN ? 2 : MAX_CHAIN); at = at.next) {
    chain.push(ref(at.fate.object));
  }
  const confidence = confidenceOf(certain && trace.certain);
  return {
    code,
    summary,
    culprit,
    chain: chain.concat(length > MAX_CHAIN ? culprit : tail),
    confidence,
    evidence,
    remedy,
    omitted: length > MAX_CHAIN ? length - 3 : undefined,
  };
}
