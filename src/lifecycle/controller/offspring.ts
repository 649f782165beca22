import { hasCode, LastritesError } from "../../model/errors.ts";
import { describe, type Kind, type KubeObject, type Ref } from "../../model/object.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { aborted } from "../../runtime/time.ts";
import { CachedChildren } from "../children/cached.ts";
import { Family } from "../children/family.ts";
import { controllerId } from "../children/marks.ts";
import { OldChildren } from "../children/old.ts";
import { recordOf } from "../children/places.ts";
import { rememberOrphaning, removeFar } from "../children/remove.ts";
import { sync, type Children } from "../children/sync.ts";
import type { Cache } from "./cache.ts";
import type { Call } from "./call.ts";
import { notYet, type NotYet } from "./not-yet.ts";
import type { ControllerOptions } from "./options.ts";
import type { Turn } from "./turn.ts";

interface Controlled<T> {
  name: string;
  kind: Kind;
  options: ControllerOptions<T, string>;
  owners: Cache<unknown>;
}

/** A controller's side of its objects' children. It costs nothing until there are some. */
export class Offspring<T> {
  readonly #runtime: Runtime;
  readonly #id: string;
  readonly #options: ControllerOptions<T, string>;
  readonly #source: CachedChildren;
  readonly #old: OldChildren | undefined;

  constructor(runtime: Runtime, { name, kind, options, owners }: Controlled<T>, wake: (uid: string) => void) {
    const { namespace, retired: { finalizers = [], children = [] } = {} } = options;
    this.#runtime = runtime;
    this.#id = controllerId(`${runtime.name}.${name}`);
    this.#options = options;
    if (children.length > 0) {
      this.#old = new OldChildren(runtime, { name, kind, owners, namespace, finalizers, children, wake });
    }
    this.#source = new CachedChildren(runtime.home, { id: this.#id, namespace, old: this.#old, wake });
  }

  async run(signal: AbortSignal): Promise<void> {
    await (this.#old?.run(signal) ?? aborted(signal));
    this.#source.close();
  }

  childrenOf(turn: Turn<T>, call: Call): Children {
    let called = false;
    return {
      sync: async (objects, { adopt } = {}) => {
        if (called) {
          const message =
            "children.sync was called twice in one apply, and each call would delete the other's children";
          throw new LastritesError("InvalidChild", message);
        }
        called = true;
        try {
          return await sync(this.#family(turn, call.signal), objects, { adopt, transient: !this.#options.cleanup });
        } catch (error) {
          called = false;
          turn.superseded = hasCode(error, "OwnerChanged", "OwnerGone");
          throw error;
        }
      },
    };
  }

  recordChanged(before: KubeObject, after: KubeObject): boolean {
    return recordOf({ id: this.#id, owner: before }) !== recordOf({ id: this.#id, owner: after });
  }

  rememberOrphaning(turn: Turn<T>, signal: AbortSignal): Promise<void> {
    return rememberOrphaning(this.#family(turn, signal));
  }

  removeFar(turn: Turn<T>, signal: AbortSignal): Promise<NotYet | undefined> | undefined {
    if (turn.memory.orphaning) return undefined;
    if (this.#source.unused && recordOf({ id: this.#id, owner: turn.object }) === undefined) return undefined;
    return removeFar(this.#family(turn, signal)).then(waitingFor);
  }

  /** With no finalizer of ours, an old child's reference from too far can still hang a foreground deletion. */
  removeOld(turn: Turn<T>, signal: AbortSignal): Promise<NotYet | undefined> | undefined {
    if (!this.#old || turn.memory.orphaning) return undefined;
    return removeFar(this.#family(turn, signal), { onlyOld: true }).then(waitingFor);
  }

  #family(turn: Turn<T>, signal: AbortSignal): Family {
    return new Family({
      id: this.#id,
      owner: turn.object,
      client: this.#runtime.home.client,
      source: this.#source,
      finalizer: this.#options.finalizer,
      signal,
      onOwner: (owner) => turn.saw(owner),
    });
  }
}

function waitingFor([first, ...rest]: Ref[]): NotYet | undefined {
  const others = rest.length > 0 ? ` and ${rest.length} more` : "";
  return first && notYet(`waiting for ${describe(first)}${others} to go`, { afterMs: 30_000 });
}
