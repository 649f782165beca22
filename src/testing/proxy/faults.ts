import { matches, type ProxiedRequest, type RequestMatch } from "./request.ts";

/** A fault that has been set on the proxy. */
export interface Fault {
  /** How often it has struck. */
  readonly hits: number;
  remove(): void;
}

export interface FaultSchedule {
  /** Let this many matching requests pass first. Default: 0. */
  skip?: number;
  /** Strike this often. Default: until removed. */
  times?: number;
}

/** The faults of one sort that are in force, each with what it does. */
export class Faults<Effect> {
  readonly #active = new Set<(request: ProxiedRequest) => Effect | undefined>();

  add(match: RequestMatch, effect: Effect, { skip = 0, times = Infinity }: FaultSchedule = {}): Fault {
    let seen = 0;
    const fault = { hits: 0, remove: () => void this.#active.delete(strike) };
    const strike = (request: ProxiedRequest) => {
      if (fault.hits >= times || !matches(match, request) || seen++ < skip) return undefined;
      fault.hits++;
      return effect;
    };
    this.#active.add(strike);
    return fault;
  }

  /** The effects that strike this request, oldest first. Lazy: a fault that is not reached is not counted. */
  *striking(request: ProxiedRequest): Generator<Effect> {
    for (const strike of this.#active) {
      const effect = strike(request);
      if (effect !== undefined) yield effect;
    }
  }

  clear(): void {
    this.#active.clear();
  }
}
