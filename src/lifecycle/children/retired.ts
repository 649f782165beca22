import { isTypedKindGone } from "../../kube/absence.ts";
import { hasStatus } from "../../kube/errors.ts";
import { editFinalizers } from "../../kube/finalizers.ts";
import { named } from "../../kube/url.ts";
import { hasCode, messageOf } from "../../model/errors.ts";
import { keepMark, propagationFor } from "../../model/marks.ts";
import { groupKind, hasFinalizer, keyOf, refOf } from "../../model/object.ts";
import type { Kind, KubeObject, OwnerReference } from "../../model/object.ts";
import type { LabelSelector } from "../../model/selector.ts";
import { Queue } from "../../runtime/queue.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import type { Cache } from "../controller/cache.ts";
import { OwnerIndex } from "./owner-index.ts";
import { CONTROLLER, isRetiredChild } from "./marks.ts";

export interface RetiredChildren extends Kind {
  /** Default: all of the kind, whose metadata is then kept in memory. */
  selector?: LabelSelector;
  /** Default: the controller's. `"*"` is all. */
  namespace?: string;
}

interface RetiredWatcherOptions {
  name: string;
  /** The owners' kind. */
  kind: Kind;
  owners: Cache<unknown>;
  namespace: string | undefined;
  finalizers: readonly string[];
  children: readonly RetiredChildren[];
  wake(uid: string): void;
}

/**
 * Watches the children that earlier versions of the controller created, and repairs their finalizers and
 * ownerReferences. The repair is queued by child and not by owner, since a child may have outlived its owner.
 */
export class RetiredChildWatcher {
  readonly #runtime: Runtime;
  readonly #options: RetiredWatcherOptions;
  readonly #queue: Queue;
  #caches: { kind: Kind; cache: OwnerIndex }[] = [];

  constructor(runtime: Runtime, options: RetiredWatcherOptions) {
    this.#runtime = runtime;
    this.#options = options;
    this.#queue = new Queue({
      name: `${options.name}/retired`,
      concurrency: 4,
      observer: runtime.observer,
      work: (key, signal) => this.#repair(key, signal),
      onError: (key, error) => {
        const fields = { controller: options.name, object: key.replace(/^\d+ /, ""), error: messageOf(error) };
        if (!hasCode(error, "NotSynced")) runtime.logger.error(fields, "could not repair a retired child; retrying");
      },
    });
  }

  async run(signal: AbortSignal): Promise<void> {
    this.#caches = this.#options.children.map((entry, position) => {
      const { apiVersion, kind, selector, namespace = this.#options.namespace } = entry;
      const collection = { namespace: namespace === "*" ? undefined : namespace, selector };
      const cache = new OwnerIndex(this.#runtime.home.informers, { apiVersion, kind }, collection, {
        reads: [],
        ownersOf: ownerUidsOfUnlabelled,
        onChange: (before, after, initial) => {
          if (after && this.#mayNeedRepair(after)) this.#queue.add(`${position} ${kind} ${keyOf(after.metadata)}`);
          if (!initial) for (const uid of ownerUidsOfUnlabelled((after ?? before)!)) this.#options.wake(uid);
        },
      });
      return { kind: { apiVersion, kind }, cache };
    });
    await this.#queue.run(signal);
    for (const { cache } of this.#caches) cache.subscription.close();
  }

  /** The cache is enough here: every retired child was created before the cache was filled. */
  async childrenOf(owner: KubeObject, signal?: AbortSignal): Promise<KubeObject[]> {
    const found: KubeObject[] = [];
    for (const { kind, cache } of this.#caches) {
      try {
        await cache.listed(signal);
      } catch (error) {
        if (!hasCode(error, "KindNotServed") || !(await isTypedKindGone(this.#runtime.home.client, kind, signal)))
          throw error;
      }
      found.push(...cache.ownedBy(owner.metadata.uid).filter((child) => isRetiredChild(owner, child)));
    }
    return found;
  }

  #mayNeedRepair(child: KubeObject): boolean {
    const references = child.metadata.ownerReferences ?? [];
    return (
      this.#options.finalizers.some((name) => hasFinalizer(child, name)) ||
      references.some((it) => this.#namesOwnerKindDifferently(it))
    );
  }

  /** Whether the reference names the owners' kind in another version, group or spelling. */
  #namesOwnerKindDifferently({ apiVersion, kind }: OwnerReference): boolean {
    const ownerKind = this.#options.kind;
    return (
      kind.toLowerCase() === ownerKind.kind.toLowerCase() &&
      (apiVersion !== ownerKind.apiVersion || kind !== ownerKind.kind)
    );
  }

  async #repair(key: string, signal: AbortSignal): Promise<void> {
    const { client } = this.#runtime.home;
    const [position, , ...rest] = key.split(" ");
    const child = this.#caches[Number(position)]?.cache.subscription.objects.get(rest.join(" "));
    if (!child) return;
    const edit = await editFinalizers(client, child, { remove: this.#options.finalizers, signal });
    // After a write, its event queues the child again with the new version.
    if (edit.outcome !== "unchanged") return;
    const { uid, resourceVersion, ownerReferences: before = [] } = child.metadata;
    const ownerReferences = await Promise.all(
      before.map((reference) => this.#correctedReference(child, reference, signal)),
    );
    if (ownerReferences.every((reference, index) => reference === before[index])) return;
    if (await this.#isSoleOwnerGone(child, ownerReferences, signal)) {
      // The reference of a kept child stays broken, or the collector would delete the child after its next restart.
      if (!keepMark(child)) await client.delete(child, { propagation: propagationFor(child), signal });
      return;
    }
    const merge = { metadata: { uid, resourceVersion, ownerReferences } };
    await client.patch(refOf(child), { merge }, { metadataOnly: true, signal });
  }

  /** The collector does not look again at a child whose reference is corrected after the owner has gone. */
  async #isSoleOwnerGone(
    child: KubeObject,
    [only, ...others]: OwnerReference[],
    signal: AbortSignal,
  ): Promise<boolean> {
    if (!only || others.length > 0) return false;
    const { client } = this.#runtime.home;
    const { namespace } = child.metadata;
    if (!namespace && (await client.discovery.resolve(only)).namespaced) return false;
    return (await client.get({ ...only, namespace }, { metadataOnly: true, signal })) === undefined;
  }

  /** The collector never collects a child that names its owner in a version or group that is not served. */
  async #correctedReference(
    { metadata: { namespace } }: KubeObject,
    reference: OwnerReference,
    signal: AbortSignal,
  ): Promise<OwnerReference> {
    if (!this.#namesOwnerKindDifferently(reference)) return reference;
    const { client } = this.#runtime.home;
    const { discovery } = client;
    const { kind: ownerKind, owners } = this.#options;
    const { apiVersion, kind, namespaced } = await discovery.resolve(ownerKind);
    const { resources } = await discovery.catalog();
    if (resources.some((it) => it.apiVersion === reference.apiVersion && it.kind === reference.kind)) return reference;
    const owner = () => owners.get({ namespace: namespaced ? namespace : undefined, name: reference.name });
    const isOurs = groupKind(reference) === groupKind(ownerKind) || owner()?.metadata.uid === reference.uid;
    if (!isOurs || (namespaced && namespace && (await this.#isOwnerInOtherNamespace(reference, namespace, signal))))
      return reference;
    // An owner restored from a backup has a new uid. The collector would delete a child that correctly names the old uid.
    const ref = { apiVersion, kind, namespace, name: reference.name };
    const now = namespaced && !namespace ? undefined : await client.get(ref, { metadataOnly: true, signal });
    if (now && now.metadata.uid !== reference.uid) return reference;
    return { ...reference, apiVersion, kind };
  }

  /** The collector treats an owner in another namespace as gone, and would delete the child if its reference were correct. */
  async #isOwnerInOtherNamespace(
    { name, uid }: OwnerReference,
    namespace: string,
    signal: AbortSignal,
  ): Promise<boolean> {
    const { kind, namespace: ownNamespace } = this.#options;
    const { client } = this.#runtime.home;
    const options = { fieldSelector: named(name), metadataOnly: true, signal };
    const namesakes = await client.list(kind, options).catch((error: unknown) => {
      if (!ownNamespace || !hasStatus(error, 403)) throw error;
      return client.list(kind, { ...options, namespace: ownNamespace });
    });
    return namesakes.some(({ metadata }) => metadata.uid === uid && metadata.namespace !== namespace);
  }
}

function ownerUidsOfUnlabelled({ metadata: { labels, ownerReferences = [] } }: KubeObject): string[] {
  return labels?.[CONTROLLER] === undefined ? ownerReferences.map(({ uid }) => uid) : [];
}
