import { isDeepStrictEqual } from "node:util";
import { guardedDelete } from "../../kube/delete.ts";
import { ApiError, hasStatus } from "../../kube/errors.ts";
import { LastritesError, messageOf } from "../../model/errors.ts";
import { isSecret } from "../../model/kinds.ts";
import { fingerprint, inherit, MIRROR_MANAGER, reclaim } from "../../model/mirror/drift.ts";
import { ADOPT } from "../../model/mirror/marks.ts";
import { digest, removeAt, undeclaredIn, type DesiredObject } from "../../model/mirror/shape.ts";
import { describe, refOf, type KubeObject } from "../../model/object.ts";
import type { Path } from "../../model/path.ts";
import { satisfies } from "../../model/satisfies.ts";
import type { EventNote } from "../../runtime/events.ts";
import type { SessionContext } from "./context.ts";
import type { EventSubject } from "./status-tracker.ts";

/** An apply with a version that no object has creates a missing object, and conflicts with an existing one. */
const CREATE_ONLY = { resourceVersion: "1" };
const MAX_UNDECLARED_ROUNDS = 32;
/** After this many repairs with no quiet period between them, we make none for one quiet period. */
const MAX_REPAIRS = 10;
const QUIET_MS = 10_000;

/** Counts how often one object is put back, so that a fight with another controller is slowed down and reported. */
export class RepairLimit {
  #count = 0;
  #last = 0;

  /** Throws if there have been too many recent repairs. */
  check(what: string): void {
    if (performance.now() - this.#last > QUIET_MS) this.#count = 0;
    if (this.#count < MAX_REPAIRS) return;
    throw new LastritesError("Contested", `something else keeps changing ${what}: stop it, or see copy.omit`);
  }

  /** Call only for a repair that was stored. A write that fails has its own reason to show. */
  add(): void {
    this.#count++;
    this.#last = performance.now();
  }
}

/** Keeps one copy or companion as it should be, and makes no request while it is. */
export class LocalObjectWriter {
  readonly #context: SessionContext;
  readonly #repairs = new RepairLimit();
  /** Hashes of what we last wanted and of what the server stored. They differ where the server normalises values. */
  #last: { wanted: string; stored: string } | undefined;

  constructor(context: SessionContext) {
    this.#context = context;
  }

  /**
   * Writes only over the version in `subject.local`, or creates the object if that is undefined. Otherwise throws the
   * server's 409. Other writers keep the fields under `spared`.
   */
  async put(desired: DesiredObject, subject: EventSubject, spared: readonly Path[]): Promise<KubeObject> {
    const context = this.#context;
    const { local } = subject;
    const wanted = digest(desired);
    const previous = this.#last?.wanted === wanted ? this.#last : undefined;
    const managedFields =
      local && ((context.mirror.adopt && inherit(local, desired, spared)) ?? reclaim(local, spared));
    if (local && !managedFields) {
      const stored = fingerprint(local, desired);
      if (previous ? previous.stored === stored : satisfies(local, desired)) {
        this.#last = { wanted, stored };
        return local;
      }
    }
    const name = describe({ ...desired, ...desired.metadata });
    if (previous) this.#repairs.check(name);
    const write = <T>(request: Promise<T>) =>
      writing(`write ${name}`, isSecret(desired) || isSecret(subject.ref), request);
    const base = local && managedFields ? await write(patchMetadata(context, local, { managedFields })) : local;
    const { object, dropped } = await write(this.#apply(desired, base));
    this.#last = { wanted, stored: fingerprint(object, desired) };
    // If the annotation stayed, it would also hand the object to a later Mirror of this name, whatever its hub.
    if (object.metadata.annotations?.[ADOPT] === context.mirror.name) {
      await write(patchMetadata(context, object, { annotations: { [ADOPT]: null } }));
    }
    if (object.metadata.resourceVersion === local?.metadata.resourceVersion) return object;

    const announce = (note: EventNote) => context.tracker.announce({ ...subject, local: object }, note);
    if (previous) this.#repairs.add();
    if (previous && local) announce({ reason: "DriftCorrected", message: `put ${name} back as the hub has it` });
    if (dropped.length > 0) {
      const message = `the member's ${object.kind} has no field ${dropped.join(", ")}, so that was not copied`;
      announce({ type: "Warning", reason: "FieldsDropped", message });
    }
    return object;
  }

  /** An apply refuses fields that the member's schema lacks. We drop those, so that a newer hub does not stop us. */
  async #apply(desired: DesiredObject, base: KubeObject | undefined) {
    const { member, signal } = this.#context;
    const version = base ? { uid: base.metadata.uid, resourceVersion: base.metadata.resourceVersion } : CREATE_ONLY;
    const manifest = structuredClone({ ...desired, metadata: { ...desired.metadata, ...version } });
    const dropped = new Set<string>();
    for (let round = 0; ; round++) {
      try {
        const object = await member.apply(manifest, { fieldManager: MIRROR_MANAGER, force: true, signal });
        return { object, dropped: [...dropped] };
      } catch (error) {
        const undeclared = hasStatus(error, 400, 500) ? undeclaredIn(manifest, error.message) : [];
        if (undeclared.length === 0 || round === MAX_UNDECLARED_ROUNDS) throw error;
        for (const { text, path } of undeclared) {
          removeAt(manifest, path);
          dropped.add(text);
        }
      }
    }
  }
}

/** Patches only the version that was judged, since other mirrors and users write the object too. */
export function patchMetadata({ member, signal }: SessionContext, local: KubeObject, fields: object) {
  const metadata = { ...fields, resourceVersion: local.metadata.resourceVersion };
  const options = { fieldManager: MIRROR_MANAGER, metadataOnly: true, signal };
  return member.patch(refOf(local), { merge: { metadata } }, options);
}

/** Deletes a copy or companion, and announces it. Returns the object if it is still terminating. */
export async function deleteLocal(
  { member, tracker, signal }: SessionContext,
  subject: EventSubject & { local: KubeObject },
  note: EventNote,
): Promise<KubeObject | undefined> {
  const { local } = subject;
  // A controller may write the status faster than we can ask the hub, and the status has no part in the decision.
  const judged = ({ metadata }: KubeObject) => [metadata.generation, metadata.labels, metadata.annotations];
  const stillApplies = (latest: KubeObject) => isDeepStrictEqual(judged(latest), judged(local));
  const outcome = await guardedDelete(member, local, { stillApplies, signal });
  if (outcome === "changed" || outcome === "replaced") throw staleView();
  if (outcome === "accepted") tracker.announce(subject, note);
  const left = await member.get(refOf(local), { signal });
  return left?.metadata.uid === local.metadata.uid ? left : undefined;
}

/** Thrown when an object turns out to differ from what we judged. Like the server's 409, it leads to a quiet retry. */
export function staleView(): ApiError {
  return new ApiError(409, { reason: "Conflict", message: "the object changed after it was read" });
}

/** Validation, a policy or a webhook can quote a Secret, so for a Secret only the parts that hold no value are shown. */
export function describeRefusal(error: unknown, secret: boolean): string {
  if (!secret || !(error instanceof ApiError)) return messageOf(error);
  const right = /cannot \w+ resource "[\w./-]+" in API group "[\w.-]*"/.exec(error.message)?.[0];
  if (error.status === 403 && right) return `we ${right}`;
  const gate = /(ValidatingAdmissionPolicy '[\w.-]+'|admission webhook "[\w.-]+")/.exec(error.message)?.[0];
  const fields = (error.details.causes ?? []).flatMap(({ field }) => field || []).join(", ");
  const about = gate ? ` from ${gate}` : fields && ` in ${fields}`;
  return `${error.code}${about} (the server's message is withheld, as it may quote a Secret)`;
}

/** Wraps any write to an object that may be a Secret. A 409 is passed on unchanged, so that it is retried. */
export async function writing<T>(what: string, secret: boolean, request: Promise<T>): Promise<T> {
  try {
    return await request;
  } catch (error) {
    if (!(error instanceof ApiError) || error.status === 409) throw error;
    throw new LastritesError(error.code, `cannot ${what}: ${describeRefusal(error, secret)}`);
  }
}
