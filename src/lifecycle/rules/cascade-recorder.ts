import { isDeepStrictEqual } from "node:util";
import type { Client } from "../../kube/client.ts";
import { confirmTargets, extendRecord, MAX_CONFIRMED } from "../../model/rules/in-force.ts";
import type { CascadeRecord } from "../../model/rules/spec.ts";
import { inferRecord, type StoredRule } from "../../model/rules/stored.ts";
import { pause } from "../../runtime/time.ts";
import type { AdmissionPolicy } from "../admission-policy.ts";
import type { RuleResource } from "./enforcement.ts";
import type { RuleSession } from "./session.ts";

/** The server's times are whole seconds, so a new record counts from the start of the next second. */
const SECOND_MS = 1000;
/** Lets one write of the record serve a burst of deletes. */
const WRITE_SPACING_MS = 200;

/** Keeps `status.cascade` up to date, from which `judge` tells whether the rule was in force for a delete. */
export class CascadeRecorder {
  /** As it is stored. */
  record: CascadeRecord | undefined;
  readonly #client: Client;
  readonly #onSaved: () => void;
  /** The rule as it was when this process took it on, until a record has been inferred from that. */
  #inherited: StoredRule | undefined;
  #countsFrom = 0;

  constructor(client: Client, resource: RuleResource | undefined, onSaved: () => void) {
    this.#client = client;
    this.#onSaved = onSaved;
    this.record = resource?.object.status?.cascade;
    this.#inherited = this.record ? undefined : resource?.object;
    // The previous process may have ended just after it wrote the record.
    const status = resource?.object.status;
    if (this.record && (status?.observedGeneration ?? 0) < this.record.generation)
      this.#countsFrom = performance.now() + SECOND_MS;
  }

  /**
   * `policyIsCurrent` says whether the policy for this version of the rule has been seen in force. Resolves to the
   * milliseconds until a new record counts, if it does not yet.
   */
  async update(
    session: RuleSession,
    policy: AdmissionPolicy,
    policyIsCurrent: boolean,
    signal: AbortSignal,
  ): Promise<number | undefined> {
    const { rule, resource } = session;
    if (!resource || resource.removed || rule.problem || rule.spec.dryRun) return undefined;
    const save = async (record: CascadeRecord | undefined) => {
      if (isDeepStrictEqual(record, this.record)) return false;
      await resource.saveCascade(record, signal);
      this.record = record;
      this.#onSaved();
      return true;
    };
    if (!rule.cascades) {
      await save(undefined);
      return undefined;
    }

    if (this.#inherited?.metadata.generation === resource.object.metadata.generation) {
      await save(inferRecord(rule, resource.object, await policy.read(signal)));
    }
    this.#inherited = undefined;
    const earlierScopesExpired = performance.now() >= this.#countsFrom;
    const wrote = await save(await this.#withConfirmed(session, signal));
    if (policyIsCurrent && policy.inForce !== undefined) {
      await save(await this.#extended(session, policy.inForce, earlierScopesExpired, signal));
    }
    if (wrote) await pause(WRITE_SPACING_MS, signal);
    const wait = this.#countsFrom - performance.now();
    return wait > 0 ? wait : undefined;
  }

  /** The record with the targets that are terminating now. The cache tells whether a consistent read is worth making. */
  async #withConfirmed(session: RuleSession, signal: AbortSignal): Promise<CascadeRecord | undefined> {
    const { rule, cache, resource } = session;
    if (!this.record || !cache.targetObjects.synced) return this.record;
    const { deletionTimestamp, resourceVersion } = resource!.object.metadata;
    const record = deletionTimestamp ? { deletedAtVersion: resourceVersion, ...this.record } : this.record;
    const targets = session.terminatingAsFirstSeen();
    const confirmed = confirmTargets(rule, targets, cache);
    if (confirmed.every((uid) => record.confirmed.includes(uid))) return { ...record, confirmed };
    const confirmation = await session.read({ ...rule, entries: [], awaited: [] }, targets, signal);
    if (confirmation?.failure) throw confirmation.failure;
    return confirmation ? { ...record, confirmed: confirmTargets(rule, targets, confirmation.view) } : record;
  }

  /** The record for the present version of the rule and of its policy. */
  async #extended(
    session: RuleSession,
    policy: string,
    dropEarlier: boolean,
    signal: AbortSignal,
  ): Promise<CascadeRecord> {
    const { record } = this;
    const history = { metadata: session.resource!.object.metadata, record, policy };
    const sameTimes = extendRecord(session.rule, history, 0);
    if (isDeepStrictEqual(sameTimes, extendRecord(session.rule, history, SECOND_MS))) {
      // Deletes under the earlier scopes have been confirmed by now, unless there were too many.
      const drop = dropEarlier && session.settled && sameTimes.confirmed.length < MAX_CONFIRMED;
      return drop ? { ...sameTimes, scopes: sameTimes.scopes.slice(-1) } : sameTimes;
    }
    const now = await serverTime(this.#client, signal);
    this.#countsFrom = performance.now() + SECOND_MS;
    return extendRecord(session.rule, history, now + SECOND_MS);
  }
}

/** The clock that stamps deletes, to the second. Every authenticated user may ask this, and nothing is stored. */
async function serverTime(client: Client, signal: AbortSignal): Promise<number> {
  const body = { apiVersion: "authentication.k8s.io/v1", kind: "SelfSubjectReview" };
  const path = "/apis/authentication.k8s.io/v1/selfsubjectreviews";
  const { metadata } = await client.request<{ metadata: { creationTimestamp: string } }>("POST", path, {
    body,
    signal,
  });
  return Date.parse(metadata.creationTimestamp);
}
