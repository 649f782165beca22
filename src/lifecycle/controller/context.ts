import { describe, isRecord, type KubeObject, type Stored } from "../../model/object.ts";
import { checkArgument, expecting, listOf, oneOf, options, required, text } from "../../model/options.ts";
import type { EventNote } from "../../runtime/events.ts";
import type { Logger } from "../../runtime/logger.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { writeStatus, type ConditionUpdate } from "../status.ts";
import type { ObjectState, SentStatus } from "./object-state.ts";
import type { Context } from "./options.ts";

const MAX_SENT_STATUSES = 16;

const EVENT = options<EventNote>(
  { type: oneOf("Normal", "Warning"), reason: required(text), message: text },
  { shared: true },
);
const conditionStatus = expecting('true, false or "Unknown"', (value) =>
  [true, false, "True", "False", "Unknown"].includes(value as string),
);
const CONDITION = options<ConditionUpdate>(
  { type: required(text), status: required(conditionStatus), reason: text, message: text },
  { shared: true },
);

/** Writes the logs, Events and status of one object during one reconcile, and builds its handlers' context. */
export class ObjectWriter<T> {
  readonly log: Logger;
  readonly #runtime: Runtime;
  readonly #controller: string;
  readonly #object: Stored<T>;
  readonly #state: ObjectState;
  /** The object after the status writes so far, which this chain runs one at a time. Undefined once it is gone. */
  #latest: Promise<KubeObject | undefined>;

  constructor(runtime: Runtime, controller: string, object: Stored<T>, state: ObjectState) {
    this.#runtime = runtime;
    this.#controller = controller;
    this.#object = object;
    this.#state = state;
    this.#latest = Promise.resolve(object);
    const at = (level: keyof Logger) => (fields: object | string, message: string) => {
      const bound = { controller, object: describe(object) };
      // JavaScript callers often pass only a message, as pino allows.
      if (typeof fields === "string") runtime.logger[level](bound, fields);
      else runtime.logger[level]({ ...bound, ...fields }, message);
    };
    this.log = { debug: at("debug"), info: at("info"), warn: at("warn"), error: at("error") };
  }

  context(signal: AbortSignal, attempt: number): Context<T> {
    const { deletionTimestamp, deletionGracePeriodSeconds = 0 } = this.#object.metadata;
    // A Pod's deletionTimestamp is the end of its grace period.
    const deletedAt = deletionTimestamp ? Date.parse(deletionTimestamp) - deletionGracePeriodSeconds * 1000 : Infinity;
    return {
      signal,
      attempt,
      sinceDeletionMs: Math.max(0, Date.now() - deletedAt),
      client: this.#runtime.home.client,
      log: this.log,
      event: (note) => {
        checkArgument("event", note, required(EVENT), "the Event");
        this.event({ ...note, message: note.message || note.reason });
      },
      setStatus: (fields, ...conditions) => this.#setStatus(fields, conditions, signal),
      setCondition: (...conditions) => this.#setStatus({}, conditions, signal),
    };
  }

  /** Schedules an Event, unless it repeats the last Event with that reason. Returns whether it was scheduled. */
  event(note: EventNote): boolean {
    const lastEvents = (this.#state.lastEvents ??= new Map());
    if (lastEvents.get(note.reason) === note.message) return false;
    lastEvents.set(note.reason, note.message);
    this.#runtime.home.events.schedule(this.#eventId(note.reason), this.#object, note);
    return true;
  }

  /** Drops the Event with this reason if it is not yet written. The same Event will no longer count as a repeat. */
  cancelEvent(reason: string): void {
    if (this.#state.lastEvents?.delete(reason)) this.#runtime.home.events.cancel(this.#eventId(reason));
  }

  /** Takes note of a newer version of the whole object, which later status writes start from. */
  observe(object: KubeObject): void {
    this.#state.observe(object);
    this.#latest = this.#latest.then((known) => known && object);
  }

  async #setStatus(fields: object, conditions: ConditionUpdate[], signal: AbortSignal): Promise<void> {
    checkArgument("setStatus", fields, expecting("an object", isRecord), "the first argument");
    checkArgument("a status write", conditions, listOf(CONDITION), "conditions");
    const state = this.#state;
    const change = { fields, conditions, generation: this.#object.metadata.generation };
    let sent: SentStatus | undefined;
    const onSend = (status: object) => {
      sent = { status };
      state.sentStatuses = [...state.sentStatuses, sent].slice(-MAX_SENT_STATUSES);
    };
    const previous = this.#latest;
    const writing = previous.then(
      (from) => from && writeStatus(this.#runtime.home.client, from, change, { signal, onSend }),
    );
    this.#latest = writing.catch(() => {
      // If the status was stored after all, its event must start a reconcile: the retry may have seen the old status.
      if (sent) sent.failed = true;
      return previous;
    });
    const written = await writing;
    if (written) state.observe(written);
  }

  #eventId(reason: string): string {
    return `${this.#controller}/${this.#object.metadata.uid}/${reason}`;
  }
}
