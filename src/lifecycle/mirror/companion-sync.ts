import { hasStatus } from "../../kube/errors.ts";
import { SharedTask } from "../../kube/shared-task.ts";
import { hasCode, LastritesError } from "../../model/errors.ts";
import { isSecret } from "../../model/kinds.ts";
import type { CompanionState } from "../../model/mirror.ts";
import * as marks from "../../model/mirror/marks.ts";
import {
  allocatedPaths,
  desiredOf,
  keptAddressPaths,
  mustBeRemade,
  removeAt,
  type DesiredObject,
} from "../../model/mirror/shape.ts";
import { describe, identify, isTerminating, refOf, type KubeObject, type Ref } from "../../model/object.ts";
import type { CompanionWatches } from "./companion-watches.ts";
import type { SessionContext } from "./context.ts";
import { fromHub, onHub } from "./hub.ts";
import { mirrorProblemOf, type MirrorProblem } from "./status-tracker.ts";
import { claim } from "./takeover.ts";
import { LocalObjectWriter, writing } from "./writer.ts";

/** How long a failure is reused, so that the many sources of one companion do not each try again. */
const REUSE_FAILURE_MS = 200;

/** Keeps one companion as the hub has it, for all the sources that name it. */
export class CompanionSync {
  /** How the last sync ended. Undefined before the first one has. */
  state: CompanionState | undefined;
  readonly #context: SessionContext;
  readonly #ref: Ref;
  readonly #watches: CompanionWatches;
  readonly #writer: LocalObjectWriter;
  readonly #runs = new SharedTask(async () => {
    const problem = await this.#run();
    this.state = {
      object: this.#ref,
      reason: problem?.reason ?? "Mirrored",
      ...(problem && { message: problem.message }),
    };
    return problem;
  });
  #result: Promise<MirrorProblem | undefined> | undefined;

  constructor(context: SessionContext, ref: Ref, watches: CompanionWatches) {
    this.#context = context;
    this.#ref = ref;
    this.#watches = watches;
    this.#writer = new LocalObjectWriter(context);
  }

  /** Returns a problem and does not throw, since one companion must stop neither the others nor the copy. */
  ensure(): Promise<MirrorProblem | undefined> {
    return (this.#result ??= this.#runs.next());
  }

  /** The companion may have changed in either cluster, so the next `ensure` reads both again. */
  invalidate(): void {
    this.#result = undefined;
  }

  async #run(conflicts = 0): Promise<MirrorProblem | undefined> {
    try {
      const problem = await this.#sync();
      const watchError = this.#watches.errorFor(identify(this.#ref));
      return problem ?? (watchError && mirrorProblemOf(fromHub(watchError)));
    } catch (error) {
      if (hasStatus(error, 409) && conflicts < 3) return this.#run(conflicts + 1);
      setTimeout(() => this.invalidate(), REUSE_FAILURE_MS).unref();
      return mirrorProblemOf(error);
    }
  }

  async #sync(): Promise<MirrorProblem | undefined> {
    const { hub, member, mirror, record, signal } = this.#context;
    const ref = this.#ref;
    const name = describe(ref);
    const resources = [await onHub(hub.client.discovery.resolve(ref)), await member.discovery.resolve(ref)];
    if (resources.some(({ namespaced }) => namespaced !== (ref.namespace !== undefined))) {
      throw new LastritesError("InvalidMirror", `a companion comes from its source's namespace, which ${name} cannot`);
    }
    let local = await member.get(ref, { signal });
    if (local && !marks.mayBeCompanion(local, mirror)) {
      throw new LastritesError("Conflict", marks.describeConflict(local, mirror));
    }
    this.#watches.add(ref);
    await record.addCompanionKind(ref);

    // Not from a cache, because mirrors that share the companion would each write the version that they last saw.
    const original = await onHub(hub.client.get(ref, { signal }));
    await hub.verify();
    const companion = local && marks.isCompanion(local, mirror) ? local : undefined;
    if (!original) {
      if (local && (companion ? !marks.isClaimed(local, mirror) : !marks.isMarked(local)))
        await claim(this.#context, local);
      return { reason: "CompanionMissing", message: `companion ${name} does not exist on the hub` };
    }
    if (local && isTerminating(local)) {
      throw new LastritesError("CompanionTerminating", `companion ${name} is being deleted, and will be made again`);
    }

    const desired = desiredOf(original, { kind: ref, marks: marks.companionMarks(mirror.hub, original) });
    Object.assign(desired.metadata.labels, companion && marks.claimsOn(companion), marks.neededByLabel(mirror));
    const replacedOnHub = companion && !marks.isMadeFrom(companion, original);
    if (replacedOnHub && !marks.isKept(companion) && mustBeRemade(companion, original)) {
      await this.#deleteToReplace(companion, desired);
      local = undefined;
    }
    const kept = local ? keptAddressPaths(local, original) : [];
    for (const path of kept) removeAt(desired, path);
    const subject = { ref: refOf(original), source: original, local };
    await this.#writer.put(desired, subject, [...allocatedPaths(original), ...kept]);
    return undefined;
  }

  /** If the old companion does not go at once, the write that follows conflicts and is tried again. */
  async #deleteToReplace(local: KubeObject, desired: DesiredObject): Promise<void> {
    const { member, signal } = this.#context;
    const write = (request: Promise<unknown>) => writing(`replace ${describe(local)}`, isSecret(local), request);
    // Dry-run the replacement first, so that a rejected one does not cost us the working companion.
    // The server checks for a taken name last, so AlreadyExists means that everything else passed.
    await write(member.create(desired, { dryRun: true, metadataOnly: true, signal })).catch((error: unknown) => {
      if (!hasCode(error, "AlreadyExists")) throw error;
    });
    await write(member.delete(local, { propagation: "Background", signal }));
  }
}
