import type { Hold, Needs } from "../../graph/edges.ts";
import { distinctFinalizers, removerOf } from "../../graph/finalizers.ts";
import { liveOwner } from "../../graph/simulator/collector.ts";
import { simulate, type SimulationOptions } from "../../graph/simulator/index.ts";
import { ASKED, CAUSED, SURELY_ASKED, SURELY_GONE, type Simulation } from "../../graph/simulator/state.ts";
import { writeHolds } from "../../graph/writes.ts";
import { append, type Graph } from "../../model/graph.ts";
import {
  effectivePropagation,
  propagationFor,
  type Propagation,
  type RequestedPropagation,
} from "../../model/marks.ts";
import { isTerminating, type KubeObject } from "../../model/object.ts";
import { PROTECTION } from "../../model/protection/spec.ts";
import { DELETION_RULE } from "../../model/rules/spec.ts";

/** By uid: for an object with a cleanup, the objects that use it. */
export type UsersByUid = ReadonlyMap<string, readonly string[]>;

/** The policy for the named objects. With `Carried`, each gets the one that its finalizers ask for, as in a sync. */
export type DeletePolicy = RequestedPropagation | "Carried";

/** What `kubectl delete` takes if every controller does its part. A safe order may take that, and nothing else. */
export class DeleteScope {
  readonly graph: Graph;
  readonly state: Simulation;
  /** The named objects that can be deleted. */
  readonly named: Set<KubeObject>;
  /** The other named objects, each with what refuses its DELETE. */
  readonly refused = new Map<KubeObject, Hold>();
  /** Objects with a finalizer that neither Kubernetes nor we remove. There is no telling what its cleanup uses. */
  readonly cleanups = new Set<KubeObject>();
  /** The "needs" edges of each object. The simulation takes them as met. */
  readonly needsEdges = new Map<KubeObject, Needs[]>();
  readonly users: UsersByUid;
  readonly #cascade: DeletePolicy;

  constructor(graph: Graph, targets: readonly KubeObject[], cascade: DeletePolicy, users: UsersByUid) {
    this.users = users;
    this.graph = graph;
    this.#cascade = cascade;
    this.named = new Set(targets);
    // A target that is refused takes nothing with it, and so can leave another one refused.
    for (let known = -1; ; known = this.refused.size) {
      this.state = this.#simulate();
      for (const target of this.named) {
        const gate = this.lastingRefusalOf(target);
        if (gate) this.refused.set(target, gate);
      }
      for (const target of this.refused.keys()) this.named.delete(target);
      if (this.refused.size === Math.max(known, 0)) break;
    }
  }

  /** The same delete as `state`, with more or less trust in what profiles predict. */
  withPredictions(predictions: Simulation["predictions"]): Simulation {
    if (!this.state.hasPredictions) return this.state;
    return this.#simulateWith({ assumeEnds: endsByItself, predictions });
  }

  #simulateWith(options: SimulationOptions): Simulation {
    const policyOf = (target: KubeObject) => this.policyOf(target);
    return simulate(this.graph, [...this.named], "Unset", { ...options, retried: true, policyOf });
  }

  #simulate(): Simulation {
    this.cleanups.clear();
    this.needsEdges.clear();
    const { graph } = this;
    const assumeEnds = (object: KubeObject, hold: Hold, isGate: boolean) => {
      if (hold.type === "needs" && !isGate) append(this.needsEdges, object, hold);
      return endsByItself(object, hold, isGate);
    };
    // What a controller is only predicted to take is left to that controller.
    const state = this.#simulateWith({ assumeEnds, predictions: "unsure" });
    for (const { object, facts } of state.outcomes.values()) {
      const hasCleanup = distinctFinalizers(graph, object).some((name) => removerOf(graph, object, name) === "other");
      if (facts & ASKED && hasCleanup) this.cleanups.add(object);
    }
    return state;
  }

  /** Whether the object is sure to be deleted, by this delete or by one that is under way. */
  goes(object: KubeObject): boolean {
    const { state } = this;
    if (state.can(object, SURELY_ASKED)) return true;
    // A sweep that is refused for one object comes back for those behind it.
    const swept = state.outcomes.get(object)?.requests.find(({ route }) => route === "namespace")?.source;
    return swept !== undefined && state.can(swept, SURELY_ASKED) && state.can(object, ASKED);
  }

  /** Whether this very delete is sure to delete the object. */
  takes(object: KubeObject): boolean {
    return this.state.can(object, CAUSED) && this.goes(object);
  }

  /** The policy with which `kubectl delete` would have the object deleted. */
  policyOf(object: KubeObject): Propagation {
    return effectivePropagation(object, this.policyToSend(object));
  }

  /** The policy to put in the request. With `--cascade=unset`, the DELETE of a named object names no policy. */
  policyToSend(object: KubeObject): RequestedPropagation {
    if (this.named.has(object) || this.refused.has(object))
      return this.#cascade === "Carried" ? propagationFor(object) : this.#cascade;
    const swept = this.state.outcomes.get(object)?.requests.some(({ route }) => route === "namespace");
    return swept ? "Background" : propagationFor(object);
  }

  /** Every object whose deletion can take this object. */
  sourcesOf(object: KubeObject): KubeObject[] {
    const { state } = this;
    const sources = [
      ...state.outcome(object).requests.map(({ source }) => source),
      ...state.owners(object).map(liveOwner),
    ];
    return sources.filter((source): source is KubeObject => source !== undefined && state.can(source, ASKED));
  }

  /** What admission has against a DELETE from the caller now. */
  refusalsOf(object: KubeObject): Hold[] {
    if (isTerminating(object)) return [];
    const holds = writeHolds(this.graph, object, {
      operation: "DELETE",
      policy: this.policyOf(object),
      sender: "user",
    });
    return holds.filter(
      (hold) => hold.type === "waitsFor" || (hold.type === "lacks" && (hold.outlook === "hangs" || isOwnPolicy(hold))),
    );
  }

  /** The objects whose deletion ends a refusal, if this delete takes them all. A working webhook is never bypassed. */
  prerequisitesOf(gate: Hold): readonly KubeObject[] | undefined {
    const dead = gate.type === "lacks" && gate.problem.code === "WebhookUnavailable" && gate.liftedBy;
    const objects = gate.type === "waitsFor" ? gate.on : dead ? [dead] : undefined;
    return objects?.every((object) => this.state.has(object, SURELY_GONE)) ? objects : undefined;
  }

  lastingRefusalOf(object: KubeObject): Hold | undefined {
    return this.refusalsOf(object).find((gate) => !this.prerequisitesOf(gate));
  }
}

/** A rule or a Protection is obeyed even where its policy may not be in force. */
const isOwnPolicy = ({ liftedBy }: Hold) => liftedBy?.kind === DELETION_RULE.kind || liftedBy?.kind === PROTECTION.kind;

/** Controllers and nodes are taken to work. Only what the server is sure to refuse, or a rule holds, remains. */
function endsByItself(_: KubeObject, hold: Hold, isGate: boolean): boolean {
  if (hold.type === "lacks") return isGate ? hold.outlook !== "hangs" : hold.problem.code !== "RuleUndecided";
  return hold.type === "needs";
}
