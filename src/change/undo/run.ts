import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../../kube/client.ts";
import { hasStatus, type ApiError } from "../../kube/errors.ts";
import { scrub } from "../../kube/snapshot/shape.ts";
import { waitUntilGone } from "../../kube/wait.ts";
import { conditionOf } from "../../model/conditions.ts";
import { kindDefinedBy } from "../../model/definitions.ts";
import { groupBy, type Graph } from "../../model/graph.ts";
import { isBuiltIn, isCrd, isNamespace, isSecret } from "../../model/kinds.ts";
import { groupKind, identify, isTerminating, refOf, type KubeObject, type Ref } from "../../model/object.ts";
import { VOLUME, type Claim, type Volume } from "../../model/volumes.ts";
import type { Archive } from "../archive/index.ts";
import { Executor } from "../executor.ts";
import { sendWrite, type PlannedWrite } from "../write.ts";
import { copyOf, createCopy, editMetadata, removalOf, restoreManagers, restoreStatus, tryCopy } from "./copy.ts";
import { keepsStatus, ORDER, restoringOf, type Body } from "./kinds.ts";
import { isUnfinished, UNDO_MANAGER } from "./mark.ts";
import { hasWork, planUndo, type Remark, type Restore, type UndoPlan } from "./plan.ts";
import { volumesAtRisk } from "./plan-volumes.ts";
import { readPresent } from "./present.ts";
import { bind, formerPolicyOf, isBoundTo, isSafeToReclaim, restorePolicy, retainForNow } from "./volumes.ts";

export interface RunOptions {
  graph: Graph;
  force: boolean;
  /** For each wait: for a CRD to be served, and for claims to be bound. */
  timeoutMs: number;
  signal: AbortSignal;
  onProgress(this: void, text: string): void;
}

export interface UndoResult {
  /** What is still left to do. */
  plan: UndoPlan;
  restored: Ref[];
  /** Objects that stayed, and that are tied to the restored objects again. */
  reattached: Ref[];
  /** What the copies lack. */
  lost: Remark[];
  failed: Remark[];
}

const MAX_ROUNDS = 6;
/** Admission goes by a cache, in which a replaced namespace or CRD is still terminating for a moment. */
const ADMISSION_LAG_MS = 3000;
/** How long a sweep that began before its namespace was replaced is expected to go on deleting. */
const SWEEP_MS = 8000;
const POLL_MS = 200;

/**
 * Carries out a plan, reads the cluster again, and repeats until nothing is left to do or nothing more is accepted.
 * A deletion that is under way can take more objects meanwhile, and the next round restores those from the archive.
 */
export async function runUndo(
  client: Client,
  archive: Archive,
  shown: UndoPlan,
  options: RunOptions,
): Promise<UndoResult> {
  const run = new UndoRun(client, archive, options);
  const agreed = new Set(shown.needsForce.map(({ object }) => identify(object)));
  const replan = async () => planUndo(archive, await readPresent(client, archive), options.graph, options.force);
  // The question may have been open for a long time.
  let plan = await replan();
  for (let round = 0; round < MAX_ROUNDS && hasWork(plan); round++) {
    const unforeseen = plan.needsForce.filter(({ object }) => !agreed.has(identify(object)));
    if (unforeseen.length > 0 && !options.force) return { ...run.result(), plan, failed: unforeseen };
    if (!(await run.takeRound(plan))) return { ...run.result(), plan: await replan() };
    plan = await replan();
    if (!hasWork(plan) && (await run.outlastSweep())) plan = await replan();
  }
  return { ...run.result(), plan };
}

export async function retainFirst(client: Client, volumes: readonly Volume[]): Promise<void> {
  const { refused } = await new Executor(client).take({ writes: volumes.map(retainForNow) });
  if (refused[0]) throw refused[0].error;
}

class UndoRun {
  readonly #client: Client;
  readonly #options: RunOptions;
  readonly #executor: Executor;
  /** The uids of the archived objects that own an object which has stayed. */
  #ownersOfExisting = new Set<string>();
  readonly #restored = new Map<string, Ref>();
  readonly #reattached = new Map<string, Ref>();
  readonly #lost = new Map<string, Remark>();
  #failed: Remark[] = [];
  /** The uids of the copies that this run has given their status. */
  readonly #withStatus = new Set<string>();
  #hasNewContainers = false;
  #progress = 0;
  #sweepEndsAt = 0;
  readonly #total: number;

  constructor(client: Client, archive: Archive, options: RunOptions) {
    this.#client = client;
    this.#options = options;
    this.#executor = new Executor(client, { signal: options.signal });
    this.#total = archive.entries.length;
  }

  result(): Omit<UndoResult, "plan"> {
    const reattached = [...this.#reattached].flatMap(([key, ref]) => (this.#restored.has(key) ? [] : ref));
    return { restored: [...this.#restored.values()], reattached, lost: [...this.#lost.values()], failed: this.#failed };
  }

  /** Whether another round can get further. */
  async takeRound(plan: UndoPlan): Promise<boolean> {
    this.#failed = [];
    const before = this.#progress;
    const owners = plan.existing.flatMap(({ original }) => original.metadata.ownerReferences ?? []);
    this.#ownersOfExisting = new Set(owners.map(({ uid }) => uid));
    if (!(await this.#secure(plan))) return false;

    const byOrder = groupBy(plan.restores, ({ original }) => restoringOf(original).order);
    // What a namespace or a CRD holds can be read for certain only once that is back, so those are a round of their own.
    const containers = byOrder.get(ORDER.container);
    for (const order of containers ? [ORDER.container] : Object.values(ORDER)) {
      // Dependents come first, so that no controller sees its object before what that object owned.
      for (const batch of dependentsFirst(byOrder.get(order) ?? []))
        await this.#take(batch.map((one) => this.#restore(plan, one)));
      if (order === ORDER.claims) await this.#bindVolumes(plan);
    }
    if (containers) {
      this.#hasNewContainers = true;
      await Promise.all(containers.flatMap(({ original }) => (isCrd(original) ? this.#awaitServed(original) : [])));
      return this.#failed.length === 0;
    }
    const copies = plan.restores.flatMap(({ original }) => {
      const current = plan.ties.successorOf(original);
      return current ? { original, current } : [];
    });
    await this.#take(
      [...plan.existing, ...copies].map(({ original, current }) => this.#finish(plan, original, current)),
    );
    await this.#settleVolumes(plan);
    return this.#failed.length === 0 || this.#progress > before;
  }

  /** Whether there was a sweep to wait for. */
  async outlastSweep(): Promise<boolean> {
    const leftMs = this.#sweepEndsAt - Date.now();
    if (leftMs <= 0) return false;
    this.#options.onProgress("Waiting for the namespace controller to stop deleting");
    await sleep(leftMs, undefined, { signal: this.#options.signal });
    return true;
  }

  /** Retains the volumes, tries the copies, and only then detaches dependents, which can let a waiting owner go. */
  async #secure(plan: UndoPlan): Promise<boolean> {
    const { restores, existing, ties } = plan;
    if (!(await this.#take(volumesAtRisk(plan).map(retainForNow)))) return false;

    const replaced = restores.filter(({ replaces }) => replaces);
    // A terminating namespace or CRD refuses every create, so what is in one is tried once that has been replaced.
    const containers = replaced.filter(({ original }) => restoringOf(original).order === ORDER.container);
    const tried = containers.length > 0 ? containers : replaced;
    if (
      !(await this.#take(
        tried.map((one) => this.#custom(one.original, () => tryCopy(this.#client, this.#copyOf(plan, one)))),
      ))
    )
      return false;

    const detach = existing.filter(({ original, current }) => ties.mend(original, current));
    return this.#take(
      detach.map((one) =>
        this.#custom(one.original, async () => {
          one.current = (await this.#mend(plan, one.original, one.current)) ?? one.current;
        }),
      ),
    );
  }

  #copyOf({ ties }: UndoPlan, restore: Restore): Body {
    return copyOf(restore, ties, this.#ownersOfExisting.has(restore.original.metadata.uid));
  }

  #restore(plan: UndoPlan, restore: Restore): PlannedWrite {
    const { original, replaces } = restore;
    const client = this.#client;
    let isRemoved = !replaces;
    return this.#custom(original, async () => {
      const copy = this.#copyOf(plan, restore);
      if (replaces && !isRemoved) {
        await tryCopy(client, copy);
        for (const write of removalOf(replaces)) await sendWrite(write, { client });
        isRemoved = true;
        if (isNamespace(replaces)) this.#sweepEndsAt = Date.now() + SWEEP_MS;
      }
      const { stored, lacks } = await createCopy(client, copy);
      if (!stored) return;
      if (lacks) this.#lose(original, lacks);
      this.#progress++;
      this.#restored.set(identify(stored), refOf(stored));
      this.#options.onProgress(`Restored ${this.#restored.size} of at most ${this.#total} objects`);
      plan.ties.record(original, stored);
      const latest = { ...original, status: copy.status };
      if (keepsStatus(latest, Boolean(replaces))) plan.ties.record(original, await this.#restoreStatus(latest, stored));
    });
  }

  async #restoreStatus(original: Body, copy: KubeObject): Promise<KubeObject> {
    try {
      const stored = await restoreStatus(this.#client, original, copy);
      this.#withStatus.add(copy.metadata.uid);
      return stored;
    } catch (error) {
      if (!hasStatus(error, 403, 422)) throw error;
      const stays = restoringOf(copy).afterStatus ? ", so it stays suspended" : "";
      this.#lose(original, `its status could not be written back${stays}: ${scrub(error.message)}`);
      return copy;
    }
  }

  async #mend({ ties }: UndoPlan, original: KubeObject, current: KubeObject) {
    const mended = await editMetadata(this.#client, current, (latest) => ties.mend(original, latest));
    if (mended && mended !== current && !isUnfinished(mended)) this.#reattached.set(identify(mended), refOf(mended));
    return mended;
  }

  async #mendSpec({ ties }: UndoPlan, original: Body, copy: KubeObject): Promise<KubeObject> {
    const spec = !isBuiltIn(copy) && ties.mendedSpec(copy);
    if (!spec) return copy;
    return this.#client.patch(copy, { merge: { spec } }, { fieldManager: UNDO_MANAGER }).catch((error: unknown) => {
      if (!hasStatus(error, 400, 403, 422)) throw error;
      this.#lose(original, `its spec still names an old uid: ${scrub(error.message)}`);
      return copy;
    });
  }

  #finish(plan: UndoPlan, original: Body, current: KubeObject): PlannedWrite {
    return this.#custom(original, async () => {
      // An earlier run was killed. If that run replaced this namespace, a sweep may still be under way.
      if (isNamespace(current) && isUnfinished(current) && !this.#restored.has(identify(current)))
        this.#sweepEndsAt = Date.now() + SWEEP_MS;
      const lacksStatus = isUnfinished(current) && !this.#withStatus.has(current.metadata.uid);
      const withStatus =
        lacksStatus && keepsStatus(original, false) ? await this.#restoreStatus(original, current) : current;
      const mended = await this.#mend(plan, original, withStatus);
      if (!mended || !isUnfinished(mended)) return;
      await restoreManagers(this.#client, original, await this.#mendSpec(plan, original, mended), plan.ties);
      this.#restored.set(identify(mended), refOf(mended));
    });
  }

  /** Each volume as it is now, with the live claim that it belongs to. */
  async #volumesWithClaims({ volumes, ties }: UndoPlan): Promise<{ volume: Volume; claim: Claim }[]> {
    const pairs = volumes.map(async ({ name, claim: wanted }) => {
      if (!wanted) return [];
      const [volume, claim] = await Promise.all([
        this.#client.get({ ...VOLUME, name }),
        this.#client.get(ties.successorOf(wanted) ?? wanted),
      ]);
      return volume && claim && !isTerminating(claim) ? { volume, claim } : [];
    });
    return (await Promise.all(pairs)).flat();
  }

  async #bindVolumes(plan: UndoPlan): Promise<void> {
    const unbound = (await this.#volumesWithClaims(plan)).filter(({ volume, claim }) => !isBoundTo(volume, claim));
    await this.#take(unbound.map(({ volume, claim }) => bind(volume, claim)));
  }

  /** Waits until each claim is bound, and then gives its volume its reclaim policy back. */
  async #settleVolumes(plan: UndoPlan): Promise<void> {
    const { timeoutMs, signal, onProgress } = this.#options;
    const pairs = await this.#volumesWithClaims(plan);
    if (pairs.length === 0) return;
    await this.outlastSweep();
    onProgress("Waiting for the claims to be bound");
    const isDone = (object: Claim | Volume) => object.status?.phase === "Bound" || isTerminating(object);
    const awaited = pairs.flatMap(({ volume, claim }) => [volume, claim]);
    const unbound = await waitUntilGone(this.#client, awaited, { isDone, readWhole: true, timeoutMs, signal });
    for (const object of unbound)
      this.#failed.push({ object: refOf(object), reason: "it is not bound yet, and the volume stays retained" });
    const settled = (await this.#volumesWithClaims(plan)).filter(
      ({ volume, claim }) => formerPolicyOf(volume) && isSafeToReclaim(volume, claim),
    );
    await this.#take(settled.map(({ volume, claim }) => restorePolicy(volume, claim)));
  }

  async #awaitServed(definition: KubeObject): Promise<void> {
    const { timeoutMs, signal } = this.#options;
    for (const deadline = Date.now() + timeoutMs; Date.now() < deadline; await sleep(POLL_MS, undefined, { signal })) {
      const stored = await this.#client.get(refOf(definition));
      if (!stored || conditionOf(stored, "NamesAccepted")?.status === "False") break;
      const { resources } = await this.#client.discovery.refresh();
      const isServed = resources.some(
        (one) => groupKind(one) === groupKind(kindDefinedBy(definition)) && one.verbs.includes("create"),
      );
      if (isServed && conditionOf(stored, "Established")?.status === "True") return;
    }
    this.#failed.push({ object: refOf(definition), reason: "the server does not serve its kind" });
  }

  #custom(object: KubeObject, send: () => Promise<void>): PlannedWrite {
    const { uid: _, ...ref } = refOf(object);
    return {
      verb: "custom",
      object: ref,
      retryRefusalMs: this.#hasNewContainers ? ADMISSION_LAG_MS : undefined,
      send: () => send().then(() => "done"),
    };
  }

  #lose(object: KubeObject, reason: string): void {
    this.#lost.set(identify(object) + reason, { object: refOf(object), reason });
  }

  /** Whether every write was made. */
  async #take(writes: PlannedWrite[]): Promise<boolean> {
    const { refused, changed, complete } = await this.#executor.take({ writes });
    for (const { write, error } of refused)
      this.#failed.push({ object: write.object, reason: refusalOf(write.object, error) });
    for (const { object } of changed) this.#failed.push({ object, reason: "someone else has just changed it" });
    return complete;
  }
}

/** A refusal can quote the values that it refuses. */
function refusalOf(object: Ref, error: ApiError): string {
  return isSecret(object)
    ? `the server refused it (${error.code}), with a message that is not shown`
    : scrub(error.message);
}

/** Batches, of which none has an owner of an object in a later batch. An ownership cycle is one batch. */
function dependentsFirst(restores: readonly Restore[]): Restore[][] {
  const batches: Restore[][] = [];
  for (let left = [...restores]; left.length > 0;) {
    const owners = new Set(
      left.flatMap(({ original }) => original.metadata.ownerReferences?.map(({ uid }) => uid) ?? []),
    );
    const isOwner = ({ original }: Restore) => owners.has(original.metadata.uid);
    const isCycle = left.every(isOwner);
    batches.push(isCycle ? left : left.filter((one) => !isOwner(one)));
    left = isCycle ? [] : left.filter(isOwner);
  }
  return batches;
}
