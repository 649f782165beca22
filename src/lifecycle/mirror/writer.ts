import type { Client } from "../../kube/client.ts";
import { ApiError, hasStatus } from "../../kube/errors.ts";
import { LastritesError, messageOf } from "../../model/errors.ts";
import { fingerprint, MIRROR_MANAGER, reclaim } from "../../model/mirror/drift.ts";
import { ADOPT } from "../../model/mirror/marks.ts";
import { digest, removeAt, undeclaredIn, type Desired } from "../../model/mirror/shape.ts";
import { describe, refOf, type KubeObject } from "../../model/object.ts";
import type { Path } from "../../model/path.ts";
import { satisfies } from "../../model/satisfies.ts";
import type { Context } from "./context.ts";

/** An apply with a version that no object has creates what is missing, and conflicts with whatever exists. */
const CREATE_ONLY = { resourceVersion: "1" };
const MAX_UNDECLARED_ROUNDS = 32;
/** So many repairs with no calm between them are a fight, which then rests for as long. */
const REPAIRS = 10;
const CALM_MS = 10_000;

/** Counts how often one thing is put back, so that a fight with another controller is slow, and is reported. */
export class Repairs {
  #count = 0;
  #last = 0;

  /** Throws if there have been too many of late. */
  allow(what: string): void {
    if (performance.now() - this.#last > CALM_MS) this.#count = 0;
    if (this.#count < REPAIRS) return;
    throw new LastritesError("Contested", `something else keeps changing ${what}: stop it, or see copy.omit`);
  }

  /** Only for one that was stored: a write that fails has a reason of its own to show. */
  made(): void {
    this.#count++;
    this.#last = performance.now();
  }
}

export interface Written {
  object: KubeObject;
  outcome: "created" | "updated" | "repaired" | "unchanged";
  /** Fields that the member's schema does not have. */
  dropped: string[];
}

/** Keeps one object of the member as it is wanted, with no request while it is so. */
export class Writer {
  readonly #client: Client;
  readonly #mirror: string;
  readonly #signal: AbortSignal;
  readonly #repairs = new Repairs();
  /** What the server made of what we wanted. It may normalise values, and then the two never look alike. */
  #settled: { wanted: string; found: string } | undefined;
  /** The version that our last write replaced. A cache that shows it is behind. */
  replaced: string | undefined;

  constructor({ member, me, signal }: Context) {
    this.#client = member;
    this.#mirror = me.name;
    this.#signal = signal;
  }

  /** Writes only over this very version of `actual`, or where nothing is: else it throws the server's `Conflict`. */
  async put(
    desired: Desired,
    actual: KubeObject | undefined,
    { spared, secret }: { spared: readonly Path[]; secret: boolean },
  ): Promise<Written> {
    const wanted = digest(desired);
    const known = this.#settled?.wanted === wanted ? this.#settled : undefined;
    const managedFields = actual && reclaim(actual, spared);
    if (actual && !managedFields) {
      const found = fingerprint(actual, desired);
      if (known ? known.found === found : satisfies(actual, desired)) {
        this.#settled = { wanted, found };
        return { object: actual, outcome: "unchanged", dropped: [] };
      }
    }
    const name = describe({ ...desired, ...desired.metadata });
    if (known) this.#repairs.allow(name);
    const write = <T>(request: Promise<T>) => writing(`write ${name}`, secret, request);
    const judged = actual && managedFields ? await write(this.#patchMetadata(actual, { managedFields })) : actual;
    const { object, dropped } = await write(this.#apply(desired, judged));
    this.#settled = { wanted, found: fingerprint(object, desired) };
    // Left on, it would also hand the object to a later Mirror of this name, of whatever hub.
    if (object.metadata.annotations?.[ADOPT] === this.#mirror) {
      await write(this.#patchMetadata(object, { annotations: { [ADOPT]: null } }));
    }
    if (object.metadata.resourceVersion === actual?.metadata.resourceVersion) {
      return { object, outcome: "unchanged", dropped: [] };
    }
    if (known) this.#repairs.made();
    this.replaced = actual?.metadata.resourceVersion;
    return { object, outcome: !actual ? "created" : known ? "repaired" : "updated", dropped };
  }

  /** Only this very version. */
  #patchMetadata(object: KubeObject, fields: object): Promise<KubeObject> {
    const metadata = { ...fields, resourceVersion: object.metadata.resourceVersion };
    const options = { fieldManager: MIRROR_MANAGER, metadataOnly: true, signal: this.#signal };
    return this.#client.patch(refOf(object), { merge: { metadata } }, options);
  }

  /** A create would prune fields that the schema lacks, and an apply refuses them: a newer hub must not stop all work. */
  async #apply(desired: Desired, over: KubeObject | undefined): Promise<Omit<Written, "outcome">> {
    const version = over ? { uid: over.metadata.uid, resourceVersion: over.metadata.resourceVersion } : CREATE_ONLY;
    const options = { fieldManager: MIRROR_MANAGER, force: true, signal: this.#signal };
    const dropped = new Set<string>();
    let manifest = { ...desired, metadata: { ...desired.metadata, ...version } };
    for (let round = 0; ; round++) {
      try {
        return { object: await this.#client.apply(manifest, options), dropped: [...dropped] };
      } catch (error) {
        const undeclared = hasStatus(error, 400, 500) ? undeclaredIn(manifest, error.message) : [];
        if (undeclared.length === 0 || round === MAX_UNDECLARED_ROUNDS) throw error;
        manifest = structuredClone(manifest);
        for (const { text, path } of undeclared) {
          removeAt(manifest, path);
          dropped.add(text);
        }
      }
    }
  }
}

/** Validation, a policy or a webhook can each quote a Secret, so only parts that hold no value are passed on. */
export function refusal(error: unknown, secret: boolean): string {
  if (!secret || !(error instanceof ApiError)) return messageOf(error);
  const right = /cannot \w+ resource "[\w./-]+" in API group "[\w.-]*"/.exec(error.message)?.[0];
  if (error.status === 403 && right) return `we ${right}`;
  const gate = /(ValidatingAdmissionPolicy '[\w.-]+'|admission webhook "[\w.-]+")/.exec(error.message)?.[0];
  const fields = (error.details.causes ?? []).flatMap(({ field }) => field || []).join(", ");
  const about = gate ? ` from ${gate}` : fields && ` in ${fields}`;
  return `${error.code}${about} (the server's message is withheld, as it may quote a Secret)`;
}

/** For any write to an object that may be a Secret. A conflict is passed on as it is, to be retried. */
export async function writing<T>(what: string, secret: boolean, request: Promise<T>): Promise<T> {
  try {
    return await request;
  } catch (error) {
    if (!(error instanceof ApiError) || error.status === 409) throw error;
    throw new LastritesError(error.code, `cannot ${what}: ${refusal(error, secret)}`);
  }
}
