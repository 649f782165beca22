import { append, type Graph } from "../../model/graph.ts";
import { propagationFor, type Propagation } from "../../model/marks.ts";
import { isTerminating, type KubeObject } from "../../model/object.ts";
import { liveOwner } from "../../graph/simulator/collector.ts";
import { simulate } from "../../graph/simulator/index.ts";
import { ruleGates } from "../../graph/simulator/rules.ts";
import { ASKED, CAUSED, SURELY_ASKED, SURELY_GONE, type State } from "../../graph/simulator/state.ts";
import type { Hold } from "../../graph/simulator/types.ts";
import { controllerOf } from "../../graph/controllers/find.ts";
import { admissionIn } from "../../analysis/plan/admission.ts";
import { surroundingsOf } from "../../analysis/plan/index.ts";

/** By uid: for an object with a cleanup, the objects that use it. */
export type Users = ReadonlyMap<string, readonly string[]>;

/** What the plain delete takes if every controller does its part. A safe order may take that, and nothing else. */
export class Reach {
  readonly graph: Graph;
  readonly state: State;
  /** The named objects that can be deleted, and those that cannot, each with what refuses it. */
  readonly named: Set<KubeObject>;
  readonly refused = new Map<KubeObject, Hold>();
  /** Objects with a finalizer that neither Kubernetes nor we remove. There is no telling what its cleanup uses. */
  readonly cleanups = new Set<KubeObject>();
  /** The holds that were left out of the simulation, for what they need. */
  readonly reliance = new Map<KubeObject, Hold[]>();
  readonly users: Users;
  readonly #cascade: Propagation;
  readonly #asCaller: ReturnType<typeof admissionIn>;

  constructor(graph: Graph, targets: readonly KubeObject[], cascade: Propagation, users: Users) {
    this.users = users;
    this.graph = graph;
    this.#cascade = cascade;
    this.named = new Set(targets);
    this.#asCaller = admissionIn(graph, new Set(graph.snapshot.probes.flatMap(({ uid }) => graph.byUid(uid) ?? [])));
    // A target that is refused takes nothing with it, and so can leave another one refused.
    for (let known = -1; ; known = this.refused.size) {
      this.state = this.#simulate();
      for (const target of this.named) {
        const gate = this.refusalOf(target);
        if (gate) this.refused.set(target, gate);
      }
      for (const target of this.refused.keys()) this.named.delete(target);
      if (this.refused.size === Math.max(known, 0)) break;
    }
  }

  #simulate(): State {
    this.cleanups.clear();
    this.reliance.clear();
    const world = surroundingsOf(this.graph, this.named);
    const setAside = (object: KubeObject, holds: Hold[]): Hold[] => {
      for (const hold of holds) if (hold.needs) append(this.reliance, object, hold);
      return [];
    };
    const ideal: typeof world = {
      finalizer: (object, name, ours) => {
        if (!ours && controllerOf(this.graph, object, name).state !== "builtin") this.cleanups.add(object);
        return setAside(object, world.finalizer(object, name, ours));
      },
      admission: (object, write) => world.admission(object, write).filter(({ outlook }) => outlook === "no"),
      infrastructure: (object) => setAside(object, world.infrastructure(object)),
    };
    return simulate(this.graph, [...this.named], this.#cascade, ideal, { retried: true });
  }

  /** Whether it is sure to be deleted, by this delete or by one that is under way. */
  goes(object: KubeObject): boolean {
    const { state } = this;
    if (state.can(object, SURELY_ASKED)) return true;
    // A sweep that is refused for one object comes back for those behind it.
    const swept = state.fates.get(object)?.asks.find(({ route }) => route === "namespace")?.source;
    return swept !== undefined && state.can(swept, SURELY_ASKED) && state.can(object, ASKED);
  }

  /** Whether this very delete is sure to delete it. */
  takes(object: KubeObject): boolean {
    return this.state.can(object, CAUSED) && this.goes(object);
  }

  /** The policy with which the plain delete would have it deleted. */
  policyOf(object: KubeObject): Propagation {
    if (this.named.has(object) || this.refused.has(object)) return this.#cascade;
    const swept = this.state.fates.get(object)?.asks.some(({ route }) => route === "namespace");
    return swept ? "Background" : propagationFor(object);
  }

  /** Every object whose deletion can bring this one's about. */
  sourcesOf(object: KubeObject): KubeObject[] {
    const { state } = this;
    const sources = [...state.fate(object).asks.map(({ source }) => source), ...state.owners(object).map(liveOwner)];
    return sources.filter((source): source is KubeObject => source !== undefined && state.can(source, ASKED));
  }

  /** What admission has against a DELETE from the caller now. */
  gatesOf(object: KubeObject): Hold[] {
    if (isTerminating(object)) return [];
    const foreign = this.#asCaller(object, "DELETE").filter(({ outlook }) => outlook === "no");
    return [...ruleGates(this.graph, object, this.policyOf(object)), ...foreign];
  }

  /** What must be gone for a gate to open, if this delete sees to that. A guard that works is never got round. */
  keysTo(gate: Hold): readonly KubeObject[] | undefined {
    const { on, outlook, liftedBy } = gate;
    const dead = liftedBy && gate.explain(undefined).code === "WebhookUnavailable";
    const keys = outlook === "yes" ? on : dead ? [liftedBy] : undefined;
    return keys?.every((key) => this.state.has(key, SURELY_GONE)) ? keys : undefined;
  }

  refusalOf(object: KubeObject): Hold | undefined {
    return this.gatesOf(object).find((gate) => !this.keysTo(gate));
  }
}
