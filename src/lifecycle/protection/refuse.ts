// Keeps the admission policy of each Protection with `onDelete: Refuse` in step with the cluster.
import { coverOf, entriesOf, nextListing, weakens, type Cover } from "../../graph/protection/index.ts";
import { hasCode, LastritesError, messageOf } from "../../model/errors.ts";
import { CRD, NAMESPACE, resourceName } from "../../model/kinds.ts";
import { groupKind } from "../../model/object.ts";
import { compileProtection, type Protection } from "../../model/protection/protection.ts";
import {
  listingOf,
  MAX_LISTED,
  policySelectsTargets,
  protectionPolicyName,
  refusePolicyOf,
  selectsTargets,
  type Listing,
} from "../../model/protection/refuse-policy.ts";
import { PROTECTION, PROTECTION_LABEL, type StoredProtection } from "../../model/protection/spec.ts";
import { count } from "../../model/words.ts";
import type { Cluster, Runtime } from "../../runtime/runtime.ts";
import { aborted } from "../../runtime/time.ts";
import { AdmissionPolicy } from "../admission-policy.ts";
import { roleAdvice, type ProtectionEnforcer, type ProtectionReport } from "./enforcer.ts";
import { CoverReader, type Reading } from "./refuse-reader.ts";

/** Events are gathered for at least this long before the cover is worked out again. */
const GATHER_MS = 20;
/** Working out the cover, and reading for it, each take at most about one part in this many of the time. */
const PACE = 5;
/** How long the policy waits for a kind's first list, before it is written with what is known. */
const FIRST_LIST_MS = 2000;
/** Discovery follows a change of a CRD within this time. */
const DISCOVERY_LAG_MS = 2000;
/** No event says that a right was granted, or that an aggregated API answers again. */
const RETRY_MS = 5000;

export function enforceRefuse(runtime: Runtime, wake: (name: string) => void): ProtectionEnforcer {
  /** By uid. */
  const sessions = new Map<string, RefuseSession>();
  runtime.add(async (signal) => {
    await aborted(signal);
    for (const session of sessions.values()) session.close();
  });
  return {
    enforce(protection, signal) {
      const { name, uid } = protection.metadata;
      if (!sessions.has(uid)) sessions.set(uid, new RefuseSession(runtime.home, name, () => wake(name)));
      return sessions.get(uid)!.enforce(protection, signal);
    },

    async forget({ metadata: { name, uid } }) {
      const session = sessions.get(uid);
      sessions.delete(uid);
      session?.close();
      // The garbage collector removes the policy too, but learns of a new CRD up to 30 s late.
      try {
        const stillExists = await runtime.home.client.get({ ...PROTECTION, name }, { metadataOnly: true });
        if (!stillExists) await session?.policy.remove(AbortSignal.timeout(RETRY_MS));
      } catch (error) {
        runtime.logger.warn(
          { protection: name, error: messageOf(error) },
          "its policy is left to the garbage collector",
        );
      }
    },
  };
}

/** The watches and the policy of one Protection. */
class RefuseSession {
  readonly policy: AdmissionPolicy;
  readonly #cluster: Cluster;
  readonly #reader: CoverReader;
  readonly #wake: () => void;
  /** The list as it was last written, which the watch of the policy may not show yet. */
  #written: Listing | undefined;
  #timer: { at: number; timeout: NodeJS.Timeout } | undefined;
  #gatherMs = GATHER_MS;
  #nextReadAt = 0;
  /** Until this time, discovery is asked again on each run. */
  #discoveryChangesUntil = 0;
  #closed = false;

  constructor(cluster: Cluster, name: string, wake: () => void) {
    this.#cluster = cluster;
    this.#wake = wake;
    const onChange = (isDefinition = false) => {
      if (isDefinition) this.#discoveryChangesUntil = performance.now() + DISCOVERY_LAG_MS;
      this.#wakeIn(this.#gatherMs);
    };
    this.#reader = new CoverReader(cluster, onChange);
    this.policy = new AdmissionPolicy(cluster, { name: protectionPolicyName(name), label: PROTECTION_LABEL, onChange });
    this.policy.watch();
  }

  async enforce(object: StoredProtection, signal: AbortSignal): Promise<ProtectionReport | undefined> {
    try {
      return await this.#enforce(object, signal);
    } catch (error) {
      if (signal.aborted || !(error instanceof LastritesError)) throw error;
      this.#wakeIn(RETRY_MS);
      const advice = hasCode(error, "Forbidden") ? `. ${roleAdvice(object.metadata.name)}` : "";
      return { ready: false, reason: error.code, message: `${error.message}${advice}` };
    }
  }

  close(): void {
    this.#closed = true;
    clearTimeout(this.#timer?.timeout);
    this.#reader.close();
    this.policy.close();
  }

  async #enforce({ metadata, spec }: StoredProtection, signal: AbortSignal): Promise<ProtectionReport | undefined> {
    const { discovery } = this.#cluster.client;
    await this.#followDiscovery();
    const [served] = await discovery.servedVersions(spec.target);
    const target = served ?? (await discovery.resolve(spec.target));
    const protection = compileProtection(metadata.name, spec, target.namespaced);
    if (protection.problem) return { ready: false, reason: "InvalidProtection", message: protection.problem };

    const started = performance.now();
    let reading = this.#reader.cached(await discovery.catalog());
    let cover = coverOf(reading.graph, protection);
    this.#gatherMs = Math.max(GATHER_MS, PACE * (performance.now() - started));
    // CRDs are always watched, since a new CRD can bring a deployer, or the kind that an ownerReference names.
    this.#reader.watch([target, CRD, ...cover.kinds.values()], protection);
    const { waitingMs } = this.#reader;
    if (waitingMs !== undefined && waitingMs < FIRST_LIST_MS) return this.#wakeIn(FIRST_LIST_MS - waitingMs);
    if (!this.policy.isRead()) return undefined;

    const listed = () => this.#written ?? listingOf(this.policy.cachedPolicy());
    const listingFor = (mayShrink: boolean) => {
      const wanted = entriesOf(reading.graph, protection, cover);
      return nextListing(reading.graph, { cover, wanted, previous: listed(), mayShrink });
    };
    // After an edit that adds `when` or `unless`, a target that the list lacks would no longer be refused.
    const startsListing = !selectsTargets(protection) && policySelectsTargets(this.policy.cachedPolicy());
    const write = async ({ listing, leftOut }: { listing: Listing; leftOut: number }) => {
      const mayLackTargets = leftOut > 0 || [target, NAMESPACE].some((kind) => cover.unread.has(groupKind(kind)));
      if (startsListing && mayLackTargets) return;
      this.#written = listing;
      await this.policy.ensure(refusePolicyOf(protection, metadata.uid, target, listing), signal);
    };
    // The watches may add an object to the list. Only a consistent read may take an object off it.
    const shrinks = weakens(listed(), listingFor(true).listing);
    const grown = listingFor(false);
    // That read can be slow, and new objects must not wait for it.
    if (shrinks && weakens(grown.listing, listed())) await write(grown);
    const confirmed = shrinks ? await this.#readConsistently(signal) : undefined;
    if (confirmed) [reading, cover] = [confirmed, coverOf(confirmed.graph, protection)];
    const next = confirmed ? listingFor(true) : grown;
    await write(next);

    if (cover.unread.size > 0) this.#retryUnread();
    const awaitsList = [...cover.unread].some((kind) => cover.kinds.has(kind) && !reading.errors.has(kind));
    const isUnfinished = (shrinks && !confirmed) || awaitsList;
    return isUnfinished ? undefined : reportOn(protection, reading, cover, next.leftOut);
  }

  /** Undefined if the last consistent read was too recent. The Protection is then woken when the next one is due. */
  async #readConsistently(signal: AbortSignal): Promise<Reading | undefined> {
    const started = performance.now();
    if (started < this.#nextReadAt) return this.#wakeIn(this.#nextReadAt - started);
    const reading = await this.#reader.consistent(signal);
    this.#nextReadAt = started + PACE * (performance.now() - started);
    return reading;
  }

  async #followDiscovery(): Promise<void> {
    if (this.#discoveryChangesUntil === 0) return;
    const left = this.#discoveryChangesUntil - performance.now();
    await this.#cluster.client.discovery.refresh();
    if (left > 0) this.#wakeIn(left);
    else if (this.#discoveryChangesUntil <= performance.now()) this.#discoveryChangesUntil = 0;
  }

  #retryUnread(): void {
    this.#discoveryChangesUntil ||= performance.now();
    this.#wakeIn(RETRY_MS);
  }

  /** Only the earliest timer is kept: each run sets again the timers that it still needs. */
  #wakeIn(ms: number): undefined {
    const at = performance.now() + ms;
    if (this.#closed || (this.#timer && this.#timer.at <= at)) return;
    clearTimeout(this.#timer?.timeout);
    const timeout = setTimeout(() => {
      this.#timer = undefined;
      this.#wake();
    }, ms);
    this.#timer = { at, timeout };
  }
}

function reportOn(
  { name, spec }: Protection,
  { graph, errors }: Reading,
  cover: Cover,
  leftOut: number,
): ProtectionReport {
  const targets = cover.targets.size;
  const covered = new Set([...cover.targets, ...cover.takers.keys()]).size - leftOut;
  const report = (ready: boolean, reason: string, message: string) => ({ ready, reason, message, targets, covered });
  const [key] = [...errors.keys(), ...cover.unread];
  if (key !== undefined) {
    const error = errors.get(key);
    const kind = cover.kinds.get(key);
    const resource = kind && graph.resource(kind);
    const problem = `${key} cannot be read, so the Protection keeps what it covers and may miss more`;
    if (!hasCode(error, "Forbidden"))
      return report(false, "Unreadable", `${problem}: ${messageOf(error ?? "its API does not answer")}`);
    const isOwner = resource && ![spec.target, CRD, NAMESPACE].some((other) => groupKind(other) === key);
    const flag = isOwner ? ` --owners ${resourceName(resource)}` : "";
    return report(false, "Forbidden", `${problem}. ${roleAdvice(name)}${flag}`);
  }
  if (leftOut > 0) {
    const limit = `the policy is at its limit of ${count(MAX_LISTED, "listed object")}`;
    return report(
      false,
      "TooManyObjects",
      `${limit}, and leaves out ${count(leftOut, "object")}: split the Protection`,
    );
  }
  return report(
    true,
    "Enforcing",
    `deletes are refused for ${count(targets, "target")} and ${count(covered - targets, "other object")}`,
  );
}
