import type { Change, Log, Version } from "../history.ts";
import type { Timeline } from "./timeline.ts";

/** Who made a change. What nobody else owns up to is the operator's. */
export class Authors {
  readonly #timeline: Timeline;
  readonly #operators: Set<string>;
  readonly #users: Set<string>;

  constructor({ acts, deletions }: Log, timeline: Timeline) {
    this.#timeline = timeline;
    this.#operators = new Set(deletions.map(({ uid, revision }) => `${uid} ${revision}`));
    this.#users = new Set(acts.map((act) => `${act.uid} ${"deletes" in act ? act.deletes : act.drops}`));
  }

  ofDeletion(object: Version, { revision }: Change): "operator" | "user" | "server" {
    const version = `${object.uid} ${object.revision}`;
    if (this.#operators.has(version)) return "operator";
    if (this.#users.has(version)) return "user";
    return this.#timeline.definition(object.resource, revision)?.terminating ? "server" : "operator";
  }

  /** Whether a user took this finalizer off. Users never give an object the same one twice. */
  hasDropped({ uid }: Version, finalizer: string): boolean {
    return this.#users.has(`${uid} ${finalizer}`);
  }
}
