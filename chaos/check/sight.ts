import type { Change, Read } from "../history.ts";
import { DEFINITIONS, entry, leading, type Timeline } from "./timeline.ts";

/**
 * The ages, in milliseconds, by which a read that excuses a write is classed. An older one excuses nothing: an answer
 * is good for 10 s, and the last step leaves as long again for a write's way to the server.
 */
export const AGES = [100, 1000, 5000, 10_000, 20_000];

/** The reads of one cluster, in order of time. */
export class Reads {
  readonly #byResource = new Map<string, Read[]>();

  constructor(reads: Read[]) {
    for (const read of reads) entry(this.#byResource, read.resource, (): Read[] => []).push(read);
  }

  /** Those answered in the `age` before a time, the newest first. */
  before(time: number, age: number, verb: Read["verb"], resource: string): Read[] {
    if (age === 0) return [];
    const reads = this.#byResource.get(resource) ?? [];
    const [start, end] = [time - age, time].map((limit) => leading(reads, (read) => read.time <= limit));
    return reads
      .slice(start, end)
      .filter((read) => read.verb === verb)
      .reverse();
  }
}

/** What an operator can have gone by for one write: the truth just before it, and what it had read within `age`. */
export class Sight {
  readonly timeline: Timeline;
  readonly now: number;
  readonly age: number;
  readonly #reads: Reads;
  readonly #time: number;

  constructor(timeline: Timeline, reads: Reads, write: Change, age: number) {
    this.timeline = timeline;
    this.now = write.revision - 1;
    this.#reads = reads;
    this.#time = write.time;
    this.age = age;
  }

  /** The revisions, none before `since`, of the lists that would have shown this name or label value in a namespace. */
  lists(resource: string, namespace: string, value: string | undefined, since: number): number[] {
    const recent = (of: string) => this.#reads.before(this.#time, this.age, "list", of);
    const reads = [
      ...recent(resource).filter(
        (read) => ["", namespace].includes(read.namespace) && [undefined, value].includes(read.only),
      ),
      ...recent(DEFINITIONS).filter(({ revision }) => this.timeline.isUndefined(resource, revision)),
    ];
    const revisions = reads.map(({ revision }) => revision).filter((one) => one >= since && one < this.now);
    return [...new Set([this.now, ...revisions])];
  }

  /** The revisions of one object that were read. */
  gets(resource: string, name: string): number[] {
    const reads = this.#reads.before(this.#time, this.age, "get", resource);
    const revisions = reads.filter(({ only, revision }) => only === name && revision < this.now);
    return [...new Set([this.now, ...revisions.map(({ revision }) => revision)])];
  }
}
