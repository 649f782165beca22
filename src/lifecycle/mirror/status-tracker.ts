import { LastritesError, messageOf } from "../../model/errors.ts";
import type { MirrorCounts, SourceNote } from "../../model/mirror.ts";
import { describe, keyOf, type KubeObject, type Ref } from "../../model/object.ts";
import { count } from "../../model/words.ts";
import type { EventNote, Recorder } from "../../runtime/events.ts";
import type { Logger } from "../../runtime/logger.ts";
import type { MirroringStatus, MirrorStore } from "./options.ts";

const SAMPLE = 10;
const MAX_MESSAGE = 600;
const [MIN_RETRY_MS, MAX_RETRY_MS] = [250, 10_000];

/** Why a source or companion is failing, or is waiting. */
export interface MirrorProblem {
  reason: string;
  message: string;
  /** Set while a teardown waits: to the objects that it waits for, or to none if it waits for an error to clear. */
  heldBy?: Ref[];
  /** Set if no watch reports when the problem ends, so that we must try again. */
  retry?: boolean;
}

/** What an Event is about: an object on the hub, and its copy in the member. */
export interface EventSubject {
  ref: Ref;
  source?: KubeObject;
  local?: KubeObject;
}

export function mirrorProblemOf(error: unknown): MirrorProblem {
  const reason = error instanceof LastritesError ? error.code : "Failed";
  return { reason, message: messageOf(error).slice(0, MAX_MESSAGE).toWellFormed(), retry: true };
}

const eventId = (key: string, { reason, message }: MirrorProblem) => `${key}|${reason}|${message}`;

/** Keeps the problems that the status shows. Each gets one Event in each cluster, however often we reconnect. */
export class StatusTracker {
  /** Set while there is a connection. */
  hubEvents: Recorder | undefined;
  readonly #mirror: string;
  readonly #events: Recorder;
  readonly #logger: Logger;
  readonly #owner: KubeObject | undefined;
  readonly #problems = new Map<string, { ref: Ref; problems: MirrorProblem[]; since: number }>();
  readonly #announcedBeforeRestart: Set<string>;

  constructor(mirror: string, events: Recorder, logger: Logger, { owner, previous }: MirrorStore) {
    this.#mirror = mirror;
    this.#events = events;
    this.#logger = logger;
    this.#owner = owner;
    const known = [...(previous?.held ?? []), ...(previous?.problems ?? [])];
    this.#announcedBeforeRestart = new Set(known.map((note) => eventId(keyOf(note.object), note)));
  }

  /** The keys that have a problem. */
  get keys(): string[] {
    return [...this.#problems.keys()];
  }

  /** Replaces a key's problems. Returns the milliseconds until a retry, which grow with the age of the problem. */
  set(key: string, subject: EventSubject, problems: MirrorProblem[]): number | undefined {
    const before = this.#problems.get(key);
    const solved = new Set(before?.problems.map((problem) => eventId(key, problem)));
    for (const problem of problems) {
      const id = eventId(key, problem);
      if (solved.delete(id) || this.#announcedBeforeRestart.delete(id)) continue;
      this.announce(subject, { ...problem, type: problem.heldBy?.length ? "Normal" : "Warning" }, id);
    }
    for (const id of solved) {
      for (const events of [this.#events, this.hubEvents]) events?.cancel(`${this.#mirror}|${id}`);
    }
    if (problems.length === 0) return void this.#problems.delete(key);
    const since = before?.since ?? performance.now();
    this.#problems.set(key, { ref: subject.ref, problems, since });
    if (!problems.some(({ retry }) => retry)) return undefined;
    return Math.min(Math.max(MIN_RETRY_MS, (performance.now() - since) / 2), MAX_RETRY_MS);
  }

  clear(key: string): undefined {
    const known = this.#problems.get(key);
    if (known) this.set(key, known, []);
  }

  /** Logs a message, and schedules its Event in both clusters. */
  announce({ ref, source, local }: EventSubject, note: EventNote, id = `${describe(ref)}|${note.reason}`): void {
    const mirror = this.#mirror;
    const { type, reason, message } = note;
    this.#logger[type === "Warning" ? "warn" : "info"]({ mirror, object: describe(ref), reason }, message);
    const inMember = local ?? this.#owner;
    const schedule = (events: Recorder | undefined, object: KubeObject, prefix: string) =>
      events?.schedule(`${mirror}|${id}`, identityOf(object), { type, reason, message: `${prefix}: ${message}` });
    if (source) schedule(this.hubEvents, source, `Mirror ${mirror}`);
    if (inMember) schedule(this.#events, inMember, local ? `Mirror ${mirror}` : describe(ref));
  }

  /** The status of a connected mirror. `blocker` is a problem of the whole mirror, and is shown before any source's. */
  status(
    totals: Omit<MirrorCounts, "heldSources" | "held" | "failingSources" | "problems">,
    blocker: MirrorProblem | undefined,
    deleting: boolean,
  ): MirroringStatus {
    const [heldSources, held] = this.#sample(true);
    const [failingSources, problems] = this.#sample(false);
    const counts = { ...totals, heldSources, held, failingSources, problems };
    const notReady = { connected: true, ready: false, counts };
    if (blocker) return { ...notReady, reason: blocker.reason, message: blocker.message };
    const [first, total] = problems[0] || !deleting ? [problems[0], failingSources] : [held[0], heldSources];
    if (first) {
      const more = total > 1 ? ` (and ${count(total - 1, "more source")})` : "";
      return { ...notReady, reason: first.reason, message: `${describe(first.object)}: ${first.message}${more}` };
    }
    if (deleting) return { ...notReady, reason: "Deleting", message: "tearing the copies down" };
    return { ...notReady, ready: true, reason: "Mirrored", message: `${count(totals.sources, "source")} mirrored` };
  }

  /** How many sources are held, or else failing, and the first few. Sorted, so that the status does not flicker. */
  #sample(held: boolean): [number, SourceNote[]] {
    const bySource = [...this.#problems]
      .toSorted(([a], [b]) => (a < b ? -1 : 1))
      .map(([, { ref: object, problems }]) =>
        problems
          .filter(({ heldBy }) => (heldBy !== undefined) === held)
          .map(({ reason, message, heldBy }) => ({ object, reason, message, ...(heldBy && { heldBy }) })),
      )
      .filter((notes) => notes.length > 0);
    return [bySource.length, bySource.flat().slice(0, SAMPLE)];
  }
}

/** An Event can wait for a long time, and must not keep a Secret in memory meanwhile. */
function identityOf({ apiVersion, kind, metadata: { namespace, name, uid, resourceVersion } }: KubeObject): KubeObject {
  return { apiVersion, kind, metadata: { namespace, name, uid, resourceVersion } };
}
