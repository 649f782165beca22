import pLimit from "p-limit";
import { isKindGone } from "../../kube/absence.ts";
import type { Client } from "../../kube/client.ts";
import { hasStatus } from "../../kube/errors.ts";
import { editFinalizers, type FinalizerEdit, type FinalizerOutcome } from "../../kube/finalizers.ts";
import { Fresh } from "../../kube/fresh.ts";
import { hasCode, LastritesError } from "../../model/errors.ts";
import { isSecret, NAMESPACE } from "../../model/kinds.ts";
import { describe, hasFinalizer, type Kind, type KubeObject } from "../../model/object.ts";
import { withDeadline } from "../../runtime/time.ts";
import { writing } from "./writer.ts";

const ANSWER_MS = 10_000;

/** The uid of `kube-system`, which cannot be deleted: it outlives addresses and certificates, but no rebuild. */
export async function clusterUid(client: Client, signal?: AbortSignal): Promise<string> {
  const found = await client.get({ ...NAMESPACE, name: "kube-system" }, { metadataOnly: true, signal });
  if (!found) throw new LastritesError("UnknownCluster", `${client.server} has no kube-system namespace to know it by`);
  return found.metadata.uid;
}

/** Says which of the two clusters refused. */
export function fromHub(error: unknown): unknown {
  if (!(error instanceof LastritesError) || error.message.startsWith("the hub")) return error;
  return new LastritesError(error.code, `the hub: ${error.message}`, { cause: error });
}

export function onHub<T>(request: Promise<T>): Promise<T> {
  return request.catch((error: unknown) => Promise.reject(fromHub(error)));
}

/** Gives `empty` in place of an answer only where no definition of the kind exists. */
export async function unlessKindGone<T>(client: Client, kind: Kind, read: Promise<T>, empty: T): Promise<T> {
  try {
    return await read;
  } catch (error) {
    const unserved = hasCode(error, "KindNotServed") || hasStatus(error, 404);
    if (unserved && (await isKindGone(client, kind).catch(() => false))) return empty;
    throw error;
  }
}

/** A connection to one particular cluster. An address can come to lead to another at any moment. */
export class Hub {
  readonly client: Client;
  readonly uid: string;
  readonly signal: AbortSignal;
  readonly #identity: Fresh<string>;

  /** `recorded` is the uid that it must have, if one is on record. */
  static async open(client: Client, recorded: string | undefined, signal: AbortSignal): Promise<Hub> {
    const uid = await identify(client, signal);
    if (recorded && uid !== recorded) throw changed(client, uid, recorded);
    return new Hub(client, uid, signal);
  }

  private constructor(client: Client, uid: string, signal: AbortSignal) {
    this.client = client;
    this.uid = uid;
    this.signal = signal;
    this.#identity = new Fresh(() => identify(client, signal));
  }

  /** Throws unless a read that starts after this call finds the same cluster. Callers share reads. */
  async verify(): Promise<void> {
    const uid = await this.#identity.next();
    if (uid !== this.uid) throw changed(this.client, uid, this.uid);
  }

  /** A read that may permit a delete: to any other cluster, every source is gone. */
  async confirmed<T>(read: (client: Client) => Promise<T>): Promise<T> {
    await this.verify();
    const result = await onHub(read(this.client));
    await this.verify();
    return result;
  }

  editFinalizers(source: KubeObject, edit: FinalizerEdit): Promise<FinalizerOutcome> {
    const editing = editFinalizers(this.client, source, { ...edit, signal: this.signal });
    return onHub(writing(`write the finalizer of ${describe(source)}`, isSecret(source), editing));
  }

  /** The metadata of all that carries this finalizer, whether a selector still matches it or not. */
  holding(kind: Kind, namespace: string | undefined, finalizer: string): Promise<KubeObject[]> {
    return this.confirmed((client) => this.#scan(client, kind, namespace, finalizer));
  }

  /** Takes this finalizer off all that carry it, and counts them. */
  async release(kind: Kind, namespace: string | undefined, finalizer: string): Promise<number> {
    const edit = { remove: [finalizer] };
    const read = (client: Client) => unlessKindGone(client, kind, this.#scan(client, kind, namespace, finalizer), []);
    let released = 0;
    for (let left; (left = await this.confirmed(read)).length > 0; released += left.length) {
      await pLimit(16).map(left, (source) => this.editFinalizers(source, edit));
    }
    return released;
  }

  async #scan(client: Client, kind: Kind, namespace: string | undefined, finalizer: string): Promise<KubeObject[]> {
    const found: KubeObject[] = [];
    await client.scan(
      kind,
      { namespace, metadataOnly: true, signal: this.signal },
      (page) => {
        found.push(...page.filter((object) => hasFinalizer(object, finalizer)));
      },
      () => found.splice(0),
    );
    return found;
  }
}

/** Discovery takes no signal, so the deadline is raced as well as passed on. */
function identify(client: Client, signal: AbortSignal): Promise<string> {
  const silent = () => new LastritesError("Unreachable", `${client.server} gave no answer in ${ANSWER_MS / 1000} s`);
  const ask = (within: AbortSignal) =>
    new Promise<string>((resolve, reject) => {
      within.addEventListener("abort", () => reject(within.reason as Error));
      clusterUid(client, within).then(resolve, reject);
    });
  return onHub(withDeadline(signal, ANSWER_MS, silent, ask));
}

function changed({ server }: Client, found: string, recorded: string): LastritesError {
  const message = `the hub is cluster ${recorded}, but ${server} is now cluster ${found}: point the kubeconfig back at it`;
  return new LastritesError("HubChanged", message);
}
