import { matches, type ProxiedRequest, type RequestMatch } from "./request.ts";

/** A fault that has been set on the proxy. */
export interface Fault {
  /** How many requests the fault has been applied to. */
  readonly hits: number;
  remove(): void;
}

/** Which of the matching requests a fault applies to. */
export interface FaultSchedule {
  /** Let this many matching requests pass first. Default: 0. */
  skip?: number;
  /** Apply the fault to this many requests. Default: until it is removed. */
  times?: number;
}

/** The active faults of one type, such as the `before` hooks. `Effect` is what a fault does to a request. */
export class FaultList<Effect> {
  readonly #active = new Set<(request: ProxiedRequest) => Effect | undefined>();

  add(match: RequestMatch, effect: Effect, { skip = 0, times = Infinity }: FaultSchedule = {}): Fault {
    let seen = 0;
    const fault = { hits: 0, remove: () => void this.#active.delete(effectFor) };
    const effectFor = (request: ProxiedRequest) => {
      if (fault.hits >= times || !matches(match, request) || seen++ < skip) return undefined;
      fault.hits++;
      return effect;
    };
    this.#active.add(effectFor);
    return fault;
  }

  /** The effects of the faults that match, oldest first. A fault counts a hit only when the caller iterates that far. */
  *effectsFor(request: ProxiedRequest): Generator<Effect> {
    for (const effectFor of this.#active) {
      const effect = effectFor(request);
      if (effect !== undefined) yield effect;
    }
  }

  clear(): void {
    this.#active.clear();
  }
}
