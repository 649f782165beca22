import { SharedTask } from "../../kube/shared-task.ts";
import { hasCode } from "../../model/errors.ts";
import type { CompanionState } from "../../model/mirror.ts";
import { neededByLabel, isClaimed, isKept, listedCompanions } from "../../model/mirror/marks.ts";
import { identify, refOf, type KubeObject, type Ref } from "../../model/object.ts";
import type { Informers, Subscription } from "../../runtime/informer.ts";
import { KeyIndex } from "../../runtime/key-index.ts";
import { Queue } from "../../runtime/queue.ts";
import { CompanionSync } from "./companion-sync.ts";
import { CompanionWatches } from "./companion-watches.ts";
import { companionsIfKnown, isWanted, type SessionContext } from "./context.ts";
import { prune, type Unremoved } from "./prune.ts";
import { mirrorProblemOf, type MirrorProblem } from "./status-tracker.ts";

/** Starts the status tracker's key for a companion. No source's key starts like this, as no name has a `%`. */
export const COMPANION_KEY = "%";
const MAX_STATES = 50;

interface CompanionListener {
  queueSource: (key: string) => void;
  statusChanged: () => void;
  /** A watch in the member has synced, failed or recovered. */
  watchChanged: () => void;
}

/**
 * Tracks which source names which companion, queues the sources that a companion's event concerns, and removes the
 * companions that are no longer needed. A companion's id is what `identify` returns.
 */
export class Companions {
  /** The ids of companions that may no longer be needed. */
  readonly removals: Queue;
  readonly #context: SessionContext;
  readonly #onHub: CompanionWatches;
  readonly #inMember = new Map<string, Subscription>();
  readonly #claimed = new Map<string, KubeObject>();
  readonly #syncs = new Map<string, CompanionSync>();
  readonly #prunes = new Map<string | undefined, SharedTask<Map<string, Unremoved>>>();
  readonly #idsBySource = new Map<string, string[]>();
  readonly #sourcesById = new KeyIndex();
  /** The sources whose teardown waits for a companion to go. */
  readonly #waitingById = new Map<string, Set<string>>();

  constructor(context: SessionContext, informers: { hub: Informers; member: Informers }, listener: CompanionListener) {
    const { kinds, mirror } = context;
    this.#context = context;
    const changed = (id: string) => {
      this.#syncs.get(id)?.invalidate();
      for (const key of [...this.#sourcesById.get(id), ...(this.#waitingById.get(id) ?? [])]) listener.queueSource(key);
      this.#waitingById.delete(id);
    };
    this.#onHub = new CompanionWatches(informers.hub, changed);
    this.removals = new Queue({
      name: `mirror/${mirror.name}/companions`,
      concurrency: 16,
      work: (id) => this.#removeIfUnneeded(id).finally(listener.statusChanged),
      onError() {},
    });
    const onChange = (before: KubeObject | undefined, after: KubeObject | undefined) => {
      const id = identify((after ?? before)!);
      if (after && isClaimed(after, mirror)) this.#claimed.set(id, after);
      else this.#claimed.delete(id);
      changed(id);
      this.removals.add(id);
    };
    const subscriber = { reads: [["metadata", "annotations"]], onChange, onState: listener.watchChanged };
    const selector = { matchLabels: neededByLabel(mirror) };
    for (const [key, kind] of kinds.companions) {
      this.#inMember.set(key, informers.member.subscribe(kind, { selector }, subscriber));
    }
  }

  /** The member's watches that must work. A kind that the mirror no longer lists may be uninstalled. */
  get subscriptions(): Subscription[] {
    const listed = this.#context.config.companionKinds;
    return [...this.#inMember].flatMap(([kind, watch]) =>
      listed.has(kind) || !hasCode(watch.error, "KindNotServed") ? watch : [],
    );
  }

  get count(): number {
    return this.#claimed.size;
  }

  states(): CompanionState[] {
    const states = new Map<string, CompanionState>();
    for (const [id, local] of this.#claimed) {
      const { uid: _uid, ...object } = refOf(local);
      states.set(id, { object, reason: this.#isNamed(id) ? "Pending" : isKept(local) ? "Kept" : "Unneeded" });
    }
    for (const [id, { state }] of this.#syncs) if (state) states.set(id, state);
    const sorted = [...states.keys()].toSorted().map((id) => states.get(id)!);
    return sorted
      .toSorted((a, b) => Number(a.reason === "Mirrored") - Number(b.reason === "Mirrored"))
      .slice(0, MAX_STATES);
  }

  sourceChanged(key: string, source: KubeObject | undefined): void {
    const before = this.#idsBySource.get(key) ?? [];
    const after =
      source && isWanted(this.#context, source) ? companionsIfKnown(this.#context, source).map(identify) : [];
    if (after.length > 0) this.#idsBySource.set(key, after);
    else this.#idsBySource.delete(key);
    this.#sourcesById.move(key, before, after);
    for (const id of before) this.#forgetIfUnnamed(id);
  }

  copyChanged(before: KubeObject | undefined, after: KubeObject | undefined): void {
    const stillListed = new Set(after && listedCompanions(after));
    for (const id of before ? listedCompanions(before) : []) if (!stillListed.has(id)) this.removals.add(id);
  }

  ensure(ref: Ref): Promise<MirrorProblem | undefined> {
    const id = identify(ref);
    const sync = this.#syncs.get(id) ?? new CompanionSync(this.#context, ref, this.#onHub);
    this.#syncs.set(id, sync);
    return sync.ensure().finally(() => this.#forgetIfUnnamed(id));
  }

  /** Queues the source with this key at the companion's next event. */
  queueOnChange(id: string, key: string): void {
    this.#waitingById.set(id, (this.#waitingById.get(id) ?? new Set<string>()).add(key));
  }

  /** Runs a `prune` that starts after this call. Callers who ask for the same namespace meanwhile share it. */
  prune(namespace: string | undefined): Promise<Map<string, Unremoved>> {
    const prunes =
      this.#prunes.get(namespace) ?? new SharedTask(() => prune(this.#context, namespace, (id) => this.#isNamed(id)));
    this.#prunes.set(namespace, prunes);
    return prunes.next();
  }

  close(): void {
    this.#onHub.close();
    for (const watch of this.#inMember.values()) watch.close();
  }

  #isNamed(id: string): boolean {
    const [source] = this.#sourcesById.get(id);
    return source !== undefined;
  }

  #forgetIfUnnamed(id: string): void {
    if (this.#isNamed(id)) return;
    this.#syncs.delete(id);
    this.#onHub.remove(id);
    this.removals.add(id);
  }

  async #removeIfUnneeded(id: string): Promise<number | undefined> {
    const { tracker, signal } = this.#context;
    const local = this.#claimed.get(id);
    if (!local || this.#isNamed(id)) return tracker.clear(COMPANION_KEY + id);
    const problems = await this.removals.park(this.prune(local.metadata.namespace)).then(
      (unremoved): MirrorProblem[] => {
        const message = unremoved.get(id)?.failure;
        return message ? [{ reason: "CompanionNotRemoved", message, retry: true }] : [];
      },
      (error: unknown) => [mirrorProblemOf(error)],
    );
    return signal.aborted ? undefined : tracker.set(COMPANION_KEY + id, { ref: refOf(local), local }, problems);
  }
}
