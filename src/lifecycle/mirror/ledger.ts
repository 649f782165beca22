import { LastritesError, messageOf } from "../../model/errors.ts";
import type { MirrorCounts, SourceNote } from "../../model/mirror.ts";
import { describe, keyOf, type KubeObject, type Ref } from "../../model/object.ts";
import type { EventNote, Recorder } from "../../runtime/events.ts";
import type { Logger } from "../../runtime/logger.ts";

const SAMPLE = 10;
const MAX_MESSAGE = 600;
const [SOONEST_MS, LATEST_MS] = [250, 10_000];

/** What is the matter with a source. */
export interface Note {
  reason: string;
  message: string;
  /** Set if its teardown is waiting, and empty if that is not for an object. */
  heldBy?: Ref[];
  /** No watch will say when this has changed. */
  retry?: boolean;
}

/** Where an Event goes: to the source on the hub, and to what stands for it in the member. */
export interface About {
  ref: Ref;
  source?: KubeObject;
  local?: KubeObject;
}

export function noteOf(error: unknown): Note {
  const reason = error instanceof LastritesError ? error.code : "Failed";
  return { reason, message: messageOf(error).slice(0, MAX_MESSAGE).toWellFormed(), retry: true };
}

const idOf = (key: string, { reason, message }: Note) => `${key}|${reason}|${message}`;

/** What is held or failing, for the status. Each is announced once, in both clusters, however often we reconnect. */
export class Ledger {
  /** Set while there is a connection. */
  hubEvents: Recorder | undefined;
  readonly #mirror: string;
  readonly #events: Recorder;
  readonly #logger: Logger;
  readonly #owner: KubeObject | undefined;
  readonly #entries = new Map<string, { ref: Ref; notes: Note[]; since: number }>();
  readonly #inherited: Set<string>;

  constructor(mirror: string, events: Recorder, logger: Logger, owner?: KubeObject, previous?: Partial<MirrorCounts>) {
    this.#mirror = mirror;
    this.#events = events;
    this.#logger = logger;
    this.#owner = owner;
    const known = [...(previous?.held ?? []), ...(previous?.problems ?? [])];
    this.#inherited = new Set(known.map((note) => idOf(keyOf(note.object), note)));
  }

  get keys(): string[] {
    return [...this.#entries.keys()];
  }

  /** Replaces what is known of this key. It gives the time after which to try again: the longer, the older the trouble. */
  set(key: string, about: About, notes: Note[]): number | undefined {
    const before = this.#entries.get(key);
    const old = new Set(before?.notes.map((note) => idOf(key, note)));
    for (const note of notes) {
      const id = idOf(key, note);
      if (old.delete(id) || this.#inherited.delete(id)) continue;
      const waiting = (note.heldBy?.length ?? 0) > 0;
      this.#send(id, about, { ...note, type: waiting ? "Normal" : "Warning" });
    }
    for (const id of old) for (const events of [this.#events, this.hubEvents]) events?.cancel(`${this.#mirror}|${id}`);
    if (notes.length === 0) return void this.#entries.delete(key);
    const since = before?.since ?? performance.now();
    this.#entries.set(key, { ref: about.ref, notes, since });
    if (!notes.some(({ retry }) => retry)) return undefined;
    return Math.min(Math.max(SOONEST_MS, (performance.now() - since) / 2), LATEST_MS);
  }

  clear(key: string): undefined {
    const entry = this.#entries.get(key);
    if (entry) this.set(key, entry, []);
  }

  /** Announces something that was done. */
  tell(about: About, note: EventNote): void {
    this.#send(`${describe(about.ref)}|${note.reason}`, about, note);
  }

  /** In the order of their names, so that the same trouble always reads the same. */
  summary(): Omit<MirrorCounts, "sources" | "copies" | "companions"> {
    const entries = [...this.#entries].toSorted(([a], [b]) => (a < b ? -1 : 1));
    const [held, failing] = [true, false].map((wanted) =>
      entries
        .map(([, { ref: object, notes }]) =>
          notes
            .filter(({ heldBy }) => (heldBy !== undefined) === wanted)
            .map(({ reason, message, heldBy }): SourceNote => ({ object, reason, message, ...(heldBy && { heldBy }) })),
        )
        .filter((notes) => notes.length > 0),
    ) as [SourceNote[][], SourceNote[][]];
    return {
      heldSources: held.length,
      held: held.flat().slice(0, SAMPLE),
      failingSources: failing.length,
      problems: failing.flat().slice(0, SAMPLE),
    };
  }

  #send(id: string, { ref, source, local }: About, { type, reason, message }: EventNote): void {
    const mirror = this.#mirror;
    this.#logger[type === "Warning" ? "warn" : "info"]({ mirror, object: describe(ref), reason }, message);
    const here = local ?? this.#owner;
    const schedule = (events: Recorder | undefined, object: KubeObject, prefix: string) =>
      events?.schedule(`${mirror}|${id}`, identityOf(object), { type, reason, message: `${prefix}: ${message}` });
    if (source) schedule(this.hubEvents, source, `Mirror ${mirror}`);
    if (here) schedule(this.#events, here, local ? `Mirror ${mirror}` : describe(ref));
  }
}

/** An Event can wait for a long time, and must not keep a Secret in memory meanwhile. */
function identityOf({ apiVersion, kind, metadata: { namespace, name, uid, resourceVersion } }: KubeObject): KubeObject {
  return { apiVersion, kind, metadata: { namespace, name, uid, resourceVersion } };
}
