import { isDeepStrictEqual } from "node:util";
import { asRetained, Executor, retainWrite, type PlannedWrite } from "../../../change/index.ts";
import { hasStatus } from "../../../kube/errors.ts";
import { LastritesError } from "../../../model/errors.ts";
import { groupBy } from "../../../model/graph.ts";
import { isContainer } from "../../../model/kinds.ts";
import { keepMark, propagationFor } from "../../../model/marks.ts";
import { describe, isTerminating, refOf, type KubeObject } from "../../../model/object.ts";
import { DELETION_RULE } from "../../../model/rules/spec.ts";
import { matcherFor } from "../adopt.ts";
import { bundleOf } from "../applyset.ts";
import { isAsJudged } from "../compare.ts";
import type { BundleItems, DroppedItem, SyncContext } from "../context.ts";
import { clusterChanged } from "../report.ts";
import { assertNothingNew } from "./changes.ts";
import { judgePrune, type PruneVerdict } from "./judge.ts";
import { dryRunDeletes } from "./preview.ts";
import { awaitShippedRules, explainRefusal, explainWaiting, rulesGuarding } from "./rules.ts";

/** The operator lets go of an unused target well within this time. A target that is in use may wait for months. */
const RULE_GRACE_MS = 3000;

type Wave = PruneVerdict["waves"][number];

const uidOf = ({ metadata }: KubeObject) => metadata.uid;

/**
 * Deletes what the plan showed, or less, and leaves in each entry what became of its object. Before each wave it reads
 * and judges the cluster again. Unlike `delete`, it goes on past an object that waits, with all that is safe without it.
 */
export async function runPrune(
  sync: SyncContext,
  items: BundleItems,
  shown: PruneVerdict,
  assertLatest: () => Promise<void>,
): Promise<void> {
  await awaitShippedRules(sync, items);
  const toDelete = items.dropped.filter(({ entry }) => entry.action === "delete");
  // The applies may have brought what a refused deletion lacked, such as a role.
  const retried = await dryRunDeletes(
    sync,
    toDelete.filter(({ entry }) => entry.status === "refused"),
  );
  const probes = [...shown.graph.snapshot.probes, ...retried.probes];
  const deletions = new Deletions(sync, toDelete, shown);

  for (let pending = toDelete.filter(({ entry }) => entry.status !== "held"); pending.length > 0;) {
    const now = await judgePrune(sync, items, pending, { probes, overdue: deletions.overdue });
    for (const [{ entry }, reason] of now.held) Object.assign(entry, { status: "held", reason });
    for (const [item, reason] of now.refused) {
      Object.assign(item.entry, { status: "refused", reason }, retried.refusals.get(item));
    }
    pending = pending.filter((item) => !now.held.has(item) && !now.refused.has(item));
    // A refusal can be a reason to hold another object, such as the rule that guards the refused one.
    if (now.refused.size > 0 || pending.length === 0) continue;
    assertNothingNew(sync, shown, now);
    await assertLatest();
    await deletions.retain(now.retain);

    const wave = deletions.firstUnfinished(now.waves);
    if (!wave) break;
    await deletions.send(wave);
    pending = pending.filter((item) => !deletions.hasTried(item));
    await deletions.wait(wave, { isLast: pending.length === 0 });
  }
  await deletions.waitForRest();
  await explainWaiting(sync, toDelete);
}

/** Sends and awaits the waves of one prune through the executor, and keeps the entries of the report up to date. */
class Deletions {
  /** The uids of the objects that are still there after the wait for them, or whose early deletion was refused. */
  readonly overdue = new Set<string>();
  readonly #tried = new Set<string>();
  readonly #awaited = new Set<string>();
  readonly #sync: SyncContext;
  readonly #executor: Executor;
  readonly #items: Map<string | undefined, DroppedItem>;
  readonly #waitsForRule: (object: KubeObject) => boolean;

  constructor(sync: SyncContext, items: readonly DroppedItem[], { graph }: PruneVerdict) {
    this.#sync = sync;
    const roots = items
      .filter(({ entry }) => entry.action === "delete" && entry.status !== "held")
      .map(({ live }) => refOf(live));
    this.#executor = new Executor(sync.client, {
      signal: sync.signal,
      archive: { archiver: sync.archiver, graph, roots },
    });
    this.#items = new Map(items.map((item) => [uidOf(item.live), item]));
    this.#waitsForRule = (one) => !isContainer(one) && rulesGuarding(one, graph.ofKind(DELETION_RULE)).length > 0;
  }

  hasTried({ live }: DroppedItem): boolean {
    return this.#tried.has(uidOf(live));
  }

  /** The first wave with something that has not been sent or waited for, cut down to that. */
  firstUnfinished(waves: readonly Wave[]): Wave | undefined {
    return waves
      .map(({ steps, awaits }) => ({
        steps: steps.filter(({ object }) => !this.#tried.has(uidOf(object))),
        awaits: awaits.filter((object) => !this.#awaited.has(uidOf(object))),
      }))
      .find(({ steps, awaits }) => steps.length + awaits.length > 0);
  }

  async retain(volumes: readonly KubeObject[]): Promise<void> {
    const { changed, refused } = await this.#executor.take({ writes: volumes.map(retainWrite) });
    if (changed[0]) throw clusterChanged(describe(changed[0].object));
    // A volume that is dropped too is deleted as it is now, not as it was before we retained it.
    for (const item of volumes.flatMap((volume) => this.#items.get(uidOf(volume)) ?? [])) {
      item.live = asRetained(item.live);
    }
    if (!refused[0]) return;
    const problem = `could not set ${describe(refused[0].write.object)} to Retain, so its claim was not deleted`;
    throw new LastritesError("RetainFailed", `${problem}: ${refused[0].error.message}`);
  }

  async send({ steps, awaits }: Wave): Promise<void> {
    const writes = steps.map((step) => deleteWrite(this.#sync, step, this.#items.get(uidOf(step.object))));
    const { changed, refused } = await this.#executor.take({ writes }).finally(() => {
      // After a failure too, the report says which deletions have begun.
      for (const { verb, object } of this.#executor.written) if (verb === "delete") this.#noteTried(object.uid!);
    });
    for (const { write, error } of refused) {
      const entry = this.#items.get(write.object.uid)?.entry;
      const status = hasStatus(error, 400, 403, 422) ? "refused" : "failed";
      if (entry) Object.assign(entry, { status }, explainRefusal(error, entry));
      else this.overdue.add(write.object.uid!);
      this.#tried.add(write.object.uid!);
      this.#awaited.add(write.object.uid!);
    }
    if (changed[0]) throw clusterChanged(describe(changed[0].object));
    // The garbage collector or a rule may have deleted an object before we did.
    for (const one of [...steps.map(({ object }) => object), ...awaits.filter(isTerminating)])
      this.#noteTried(uidOf(one));
  }

  /** Objects that only go along with the bundle's own are waited for only if another wave follows. */
  async wait({ awaits }: Wave, { isLast }: { isLast: boolean }): Promise<void> {
    const isDue = (uid: string) => !this.#awaited.has(uid) && (this.#items.has(uid) ? this.#tried.has(uid) : !isLast);
    await this.#waitFor(
      awaits.filter((object) => isDue(uidOf(object))),
      this.#sync.timeoutMs,
    );
    for (const object of awaits) this.#awaited.add(uidOf(object));
  }

  /** Waits for the deleted objects that no wave waited for, and looks once more at the overdue ones. */
  async waitForRest(): Promise<void> {
    const waiting = [...this.#items.values()].flatMap(({ entry, live }) => (entry.status === "waiting" ? live : []));
    const overdue = new Set(waiting.filter((object) => this.overdue.has(uidOf(object))));
    await this.#waitFor(
      waiting.filter((object) => !overdue.has(object)),
      this.#sync.timeoutMs,
    );
    await this.#waitFor([...overdue], 0);
  }

  #noteTried(uid: string): void {
    const entry = this.#tried.has(uid) ? undefined : this.#items.get(uid)?.entry;
    this.#tried.add(uid);
    if (!entry) return;
    entry.status = "waiting";
    delete entry.reason;
  }

  async #waitFor(objects: KubeObject[], timeoutMs: number): Promise<void> {
    const results = await Promise.all(
      [...groupBy(objects, this.#waitsForRule)].map(([isRuled, awaits]) =>
        this.#executor.take({ awaits, wait: { timeoutMs: isRuled ? Math.min(RULE_GRACE_MS, timeoutMs) : timeoutMs } }),
      ),
    );
    const left = new Map(results.flatMap((result) => result.left).map((object) => [uidOf(object), object]));
    for (const uid of objects.map(uidOf)) {
      const [item, latest] = [this.#items.get(uid), left.get(uid)];
      if (latest) this.overdue.add(uid);
      if (item && latest) item.live = { ...item.live, metadata: latest.metadata };
      else if (item) item.entry.status = "done";
    }
  }
}

/** A step with no item is for an object that a member would take along, but too late for that object's cleanup. */
function deleteWrite(
  sync: SyncContext,
  { object, propagation, gated }: Wave["steps"][number],
  item?: DroppedItem,
): PlannedWrite {
  const write = { verb: "delete", object: refOf(object), retryRefusalMs: gated ? RULE_GRACE_MS : undefined } as const;
  if (!item) {
    const owners = ({ metadata }: KubeObject) => metadata.ownerReferences;
    const stillApplies = (latest: KubeObject) => !keepMark(latest) && isDeepStrictEqual(owners(latest), owners(object));
    return { ...write, judged: object, propagation, stillApplies };
  }
  const { live } = item;
  const isSelected = bundleOf(live) === sync.id ? () => true : matcherFor(sync.adoptSelector ?? "");
  const stillApplies = (latest: KubeObject) => isAsJudged(live, latest) && isSelected(latest);
  return {
    ...write,
    object: refOf(live),
    judged: live,
    propagation: propagationFor(object),
    stillApplies,
    readWhole: true,
  };
}
