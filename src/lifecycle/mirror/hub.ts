import pLimit from "p-limit";
import { isKindGone } from "../../kube/absence.ts";
import type { Client } from "../../kube/client.ts";
import { editFinalizers, type FinalizerEdit, type FinalizerOutcome } from "../../kube/finalizers.ts";
import { SharedTask } from "../../kube/shared-task.ts";
import { hasCode, LastritesError } from "../../model/errors.ts";
import { isSecret, NAMESPACE } from "../../model/kinds.ts";
import { MIRROR_MANAGER } from "../../model/mirror/drift.ts";
import { describe, hasFinalizer, type Kind, type KubeObject } from "../../model/object.ts";
import { withDeadline } from "../../runtime/time.ts";
import { writing } from "./writer.ts";

const ANSWER_MS = 10_000;

/** Identifies a cluster by the uid of `kube-system`, which survives a new address or certificate but not a rebuild. */
export async function clusterUid(client: Client, signal?: AbortSignal): Promise<string> {
  const found = await client.get({ ...NAMESPACE, name: "kube-system" }, { metadataOnly: true, signal });
  if (!found) throw new LastritesError("UnknownCluster", `${client.server} has no kube-system namespace to know it by`);
  return found.metadata.uid;
}

/** Marks an error as the hub's, so that users can tell which of the two clusters refused. */
export function fromHub(error: unknown): unknown {
  if (!(error instanceof LastritesError) || error.message.startsWith("the hub")) return error;
  return new LastritesError(error.code, `the hub: ${error.message}`, { cause: error });
}

export function onHub<T>(request: Promise<T>): Promise<T> {
  return request.catch((error: unknown) => Promise.reject(fromHub(error)));
}

/** Returns `empty` if the read fails and no definition of the kind exists. Any other failure is thrown. */
export async function unlessKindGone<T>(client: Client, kind: Kind, read: Promise<T>, empty: T): Promise<T> {
  try {
    return await read;
  } catch (error) {
    const unserved = hasCode(error, "KindNotServed", "NotFound");
    if (unserved && (await isKindGone(client, kind).catch(() => false))) return empty;
    throw error;
  }
}

/** A connection to one particular cluster. Its address may start to lead to another cluster at any moment. */
export class Hub {
  readonly client: Client;
  readonly uid: string;
  readonly signal: AbortSignal;
  readonly #identity: SharedTask<string>;

  /** `recorded` is the uid that the cluster must have, if one is on record. */
  static async open(client: Client, recorded: string | undefined, signal: AbortSignal): Promise<Hub> {
    const uid = await clusterUidInTime(client, signal);
    if (recorded && uid !== recorded) throw changed(client, uid, recorded);
    return new Hub(client, uid, signal);
  }

  private constructor(client: Client, uid: string, signal: AbortSignal) {
    this.client = client;
    this.uid = uid;
    this.signal = signal;
    this.#identity = new SharedTask(() => clusterUidInTime(client, signal));
  }

  /** Throws unless a read that starts after this call finds the same cluster. Callers share reads. */
  async verify(): Promise<void> {
    const uid = await this.#identity.next();
    if (uid !== this.uid) throw changed(this.client, uid, this.uid);
  }

  /** For a read that may permit a delete. Another cluster at this address would report every source as gone. */
  async confirmed<T>(read: (client: Client) => Promise<T>): Promise<T> {
    await this.verify();
    const result = await onHub(read(this.client));
    await this.verify();
    return result;
  }

  editFinalizers(source: KubeObject, edit: FinalizerEdit): Promise<FinalizerOutcome> {
    const editing = editFinalizers(this.client, source, { ...edit, fieldManager: MIRROR_MANAGER, signal: this.signal });
    return onHub(writing(`write the finalizer of ${describe(source)}`, isSecret(source), editing));
  }

  /** The metadata of the objects that carry this finalizer, whether or not the selector still matches them. */
  async holding(named: Kind, namespace: string | undefined, finalizer: string): Promise<KubeObject[]> {
    const found: KubeObject[] = [];
    const options = { namespace, metadataOnly: true, signal: this.signal };
    const add = (page: KubeObject[]) => found.push(...page.filter((object) => hasFinalizer(object, finalizer)));
    const scan = async (client: Client) => {
      const [kind = named] = await client.discovery.servedVersions(named);
      await client.scan(kind, options, add, () => found.splice(0));
    };
    await this.confirmed((client) => unlessKindGone(client, named, scan(client), undefined));
    return found;
  }

  /** Takes `finalizer`, and the retired ones with it, off every object that has it. A refusal does not stop the rest. */
  async release(
    kind: Kind,
    namespace: string | undefined,
    finalizer: string,
    retired: readonly string[],
  ): Promise<void> {
    for (let left; (left = await this.holding(kind, namespace, finalizer)).length > 0;) {
      const errors: unknown[] = [];
      await pLimit(16).map(left, (source) =>
        this.editFinalizers(source, { remove: [finalizer, ...retired] }).catch((error: unknown) => errors.push(error)),
      );
      if (errors.length > 0) throw errors[0];
    }
  }
}

/** Discovery takes no signal, so the deadline is raced as well as passed on. */
function clusterUidInTime(client: Client, signal: AbortSignal): Promise<string> {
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
