import { hasStatus } from "../../kube/errors.ts";
import { Fresh } from "../../kube/fresh.ts";
import { hasCode, LastritesError } from "../../model/errors.ts";
import { isSecret } from "../../model/kinds.ts";
import { MIRROR_MANAGER } from "../../model/mirror/drift.ts";
import * as marks from "../../model/mirror/marks.ts";
import { allocatedPaths, desiredOf, mustBeRemade, type Desired } from "../../model/mirror/shape.ts";
import { describe, groupKind, isTerminating, refOf, type KubeObject } from "../../model/object.ts";
import type { Context } from "./context.ts";
import { fromHub, onHub } from "./hub.ts";
import { noteOf, type Note } from "./ledger.ts";
import type { Lookout } from "./lookout.ts";
import type { Need } from "./plan.ts";
import { Writer, writing } from "./writer.ts";

/** So that the many sources of one companion do not each try again. */
const FAILURE_STANDS_MS = 200;

const versionsOf = (...objects: (KubeObject | undefined)[]) => objects.map((o) => o?.metadata.resourceVersion).join();

/** Sets or clears this mirror's claim on the very version that was judged, since other mirrors claim it too. */
export function writeClaim({ member, me, signal }: Context, local: KubeObject, claim: string | null) {
  const metadata = {
    resourceVersion: local.metadata.resourceVersion,
    labels: { [marks.CLAIM_PREFIX + me.name]: claim },
  };
  return member.patch(
    refOf(local),
    { merge: { metadata } },
    { fieldManager: MIRROR_MANAGER, metadataOnly: true, signal },
  );
}

/** Keeps one companion as the hub has it, for all the sources that name it. */
export class Companion {
  readonly #context: Context;
  readonly #need: Need;
  readonly #lookout: Lookout;
  readonly #cached: () => KubeObject | undefined;
  readonly #writer: Writer;
  readonly #syncs = new Fresh(() => this.#settle());
  /** How the last try ended, and for which versions, or how long, that stands. */
  #last: { note?: Note; versions?: string; until?: number } | undefined;

  constructor(context: Context, need: Need, lookout: Lookout, cached: () => KubeObject | undefined) {
    this.#context = context;
    this.#need = need;
    this.#lookout = lookout;
    this.#cached = cached;
    this.#writer = new Writer(context);
  }

  /** Gives what is wrong, if anything. One companion's trouble stops neither the others nor the copy. */
  async ensure(): Promise<Note | undefined> {
    if (!this.#isSettled()) await this.#syncs.next();
    const unwatched = this.#lookout.see(this.#need)?.error;
    return this.#last?.note ?? (unwatched && noteOf(fromHub(unwatched)));
  }

  #isSettled(): boolean {
    if (performance.now() < (this.#last?.until ?? 0)) return true;
    const seen = this.#lookout.see(this.#need);
    // A watch that has not started calls us when it does.
    const [original] = seen ? [versionsOf(seen.object)] : (this.#last?.versions?.split(",") ?? []);
    return !seen?.error && this.#last?.versions === `${original},${versionsOf(this.#cached())}`;
  }

  async #settle(): Promise<void> {
    for (let conflicts = 0; !this.#isSettled(); conflicts++) {
      try {
        return void (this.#last = await this.#sync());
      } catch (error) {
        if (hasStatus(error, 409) && conflicts < 3) continue;
        return void (this.#last = { note: noteOf(error), until: performance.now() + FAILURE_STANDS_MS });
      }
    }
  }

  async #sync(): Promise<{ note?: Note; versions?: string }> {
    const { hub, member, me, record, ledger, signal } = this.#context;
    const need = this.#need;
    const kind = { apiVersion: need.apiVersion, kind: need.kind };
    const name = describe(need);
    for (const { namespaced } of [
      await onHub(hub.client.discovery.resolve(kind)),
      await member.discovery.resolve(kind),
    ]) {
      if (namespaced === (need.namespace !== undefined)) continue;
      throw new LastritesError("InvalidMirror", `a companion comes from its source's namespace, which ${name} cannot`);
    }
    let local = await member.get(need, { signal });
    if (local && !marks.mayBeCompanion(local, me))
      throw new LastritesError("Conflict", marks.describeConflict(local, me));
    this.#lookout.add(need);
    await record.update(({ companionKinds = [] }) =>
      companionKinds.some((one) => one.apiVersion === kind.apiVersion && one.kind === kind.kind)
        ? {}
        : { companionKinds: [...companionKinds.filter((one) => groupKind(one) !== groupKind(kind)), kind] },
    );

    // Never from a cache: mirrors that share it would each write what they last saw.
    const original = await onHub(hub.client.get(need, { signal }));
    await hub.verify();
    if (!original) {
      if (local && marks.isCompanion(local, me) && !marks.isClaimed(local, me)) {
        local = await writing(`claim ${name}`, isSecret(kind), writeClaim(this.#context, local, me.uid));
      }
      const note = { reason: "CompanionMissing", message: `companion ${name} does not exist on the hub` };
      return { note, versions: versionsOf(original, local) };
    }
    if (local && isTerminating(local)) {
      throw new LastritesError("CompanionTerminating", `companion ${name} is being deleted, and will be made again`);
    }

    const desired = desiredOf(original, { kind, marks: marks.companionMarks(me.hub, original) });
    const claims = { ...(local && marks.isCompanion(local, me) && marks.claimsOn(local)) };
    Object.assign(desired.metadata.labels, claims, { [marks.CLAIM_PREFIX + me.name]: me.uid });
    const options = { spared: allocatedPaths(original), secret: isSecret(kind) };
    const outdated = local && marks.isCompanion(local, me) && !marks.isMadeFrom(local, original) ? local : undefined;
    if (outdated && !marks.isKept(outdated) && mustBeRemade(outdated, original)) {
      await this.#makeWay(outdated, desired);
      local = undefined;
    }
    const { object, outcome, dropped } = await this.#writer.put(desired, local, options);
    const about = { ref: refOf(original), source: original, local: object };
    if (outcome === "repaired") ledger.tell(about, { reason: "DriftCorrected", message: `put ${name} back` });
    if (dropped.length > 0) ledger.tell(about, droppedNote(need.kind, dropped));
    return { versions: versionsOf(original, object) };
  }

  /** The hub's changed by being made again, so ours must be too. If it does not go, the write that follows conflicts. */
  async #makeWay(local: KubeObject, desired: Desired): Promise<void> {
    const { member, signal } = this.#context;
    const step = (request: Promise<unknown>) => writing(`replace ${describe(local)}`, isSecret(local), request);
    // One that works is not given up for one that would be refused. The server finds the name taken last of all.
    await step(member.create(desired, { dryRun: true, metadataOnly: true, signal })).catch((error: unknown) => {
      if (!hasCode(error, "AlreadyExists")) throw error;
    });
    await step(member.delete(local, { propagation: "Background", signal }));
  }
}

export function droppedNote(kind: string, fields: string[]) {
  const message = `the member's ${kind} has no field ${fields.join(", ")}, so that was not copied`;
  return { type: "Warning", reason: "FieldsDropped", message } as const;
}
