import { describe, type KubeObject, type Stored } from "../../model/object.ts";
import type { EventNote } from "../../runtime/events.ts";
import type { Logger } from "../../runtime/logger.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import type { Children } from "../children/sync.ts";
import { writeStatus, type ConditionUpdate } from "../status.ts";
import type { Call } from "./call.ts";
import type { Echo, Memory } from "./memory.ts";
import type { ApplyContext, Context } from "./options.ts";

const MAX_ECHOES = 16;

/** One pass over one object: what its handlers are given. */
export class Turn<T> {
  readonly #runtime: Runtime;
  readonly #controller: string;
  readonly object: Stored<T>;
  readonly memory: Memory;
  /** `children.sync` found that the object has changed or gone. */
  superseded = false;
  /** The object with our status writes. Undefined once it is gone. */
  #latest: Promise<KubeObject | undefined> | undefined;

  constructor(runtime: Runtime, controller: string, object: Stored<T>, memory: Memory) {
    this.#runtime = runtime;
    this.#controller = controller;
    this.object = object;
    this.memory = memory;
  }

  get log(): Logger {
    const bound = { controller: this.#controller, object: describe(this.object) };
    const at = (level: keyof Logger) => (fields: object, message: string) =>
      this.#runtime.logger[level]({ ...bound, ...fields }, message);
    return { debug: at("debug"), info: at("info"), warn: at("warn"), error: at("error") };
  }

  /** Whether this was news. */
  event(note: EventNote): boolean {
    const said = (this.memory.said ??= new Map());
    if (said.get(note.reason) === note.message) return false;
    said.set(note.reason, note.message);
    this.#runtime.home.events.schedule(this.#eventId(note.reason), this.object, note);
    return true;
  }

  /** What an Event said is over: it is not written if it still waits, and is news if it happens again. */
  retract(reason: string): void {
    if (this.memory.said?.delete(reason)) this.#runtime.home.events.cancel(this.#eventId(reason));
  }

  /** The whole object, as the server has just shown it. */
  saw(object: KubeObject): void {
    this.memory.saw(object);
    this.#latest = (this.#latest ?? Promise.resolve(object)).then((known) => known && object);
  }

  async setStatus(fields: object, conditions: ConditionUpdate[], signal: AbortSignal): Promise<void> {
    const { memory, object } = this;
    const change = { fields, conditions, generation: object.metadata.generation };
    let sent: Echo | undefined;
    const onSend = (status: object) =>
      (memory.echoes = [...(memory.echoes ?? []), (sent = { status })].slice(-MAX_ECHOES));
    const previous = this.#latest ?? Promise.resolve(object);
    const writing = previous.then(
      (from) => from && writeStatus(this.#runtime.home.client, from, change, { signal, onSend }),
    );
    this.#latest = writing.catch(() => {
      // It may be stored all the same, over a status that the next turn finds in the cache and takes for the right one.
      if (sent) sent.failed = true;
      return previous;
    });
    const written = await writing;
    if (written) memory.saw(written);
  }

  #eventId(reason: string): string {
    return `${this.#controller}/${this.object.metadata.uid}/${reason}`;
  }
}

/** Getters, so that a handler pays only for what it takes. */
export class TurnContext<T> implements Context<T> {
  readonly #turn: Turn<T>;
  readonly #call: Call;
  readonly client: Context<T>["client"];

  constructor(turn: Turn<T>, call: Call, runtime: Runtime) {
    this.#turn = turn;
    this.#call = call;
    this.client = runtime.home.client;
  }

  get signal(): AbortSignal {
    return this.#call.signal;
  }

  get log(): Logger {
    return this.#turn.log;
  }

  get event(): Context<T>["event"] {
    return (note) => void this.#turn.event(note);
  }

  get setStatus(): Context<T>["setStatus"] {
    return (fields, ...conditions) => this.#turn.setStatus(fields, conditions, this.signal);
  }

  get setCondition(): Context<T>["setCondition"] {
    return (...conditions) => this.#turn.setStatus({}, conditions, this.signal);
  }
}

export class TurnApplyContext<T> extends TurnContext<T> implements ApplyContext<T> {
  readonly children: Children;

  constructor(turn: Turn<T>, call: Call, runtime: Runtime, children: Children) {
    super(turn, call, runtime);
    this.children = children;
  }
}
