import { guardedDelete } from "../kube/delete.ts";
import { hasStatus } from "../kube/errors.ts";
import { POLICY_KINDS } from "../model/admission.ts";
import { isNarrowed, type PolicyManifests } from "../model/admission-policy.ts";
import { LastritesError } from "../model/errors.ts";
import { satisfies } from "../model/satisfies.ts";
import type { Kind, KubeObject } from "../model/object.ts";
import { foreignExemption, policyVersion } from "../model/rules/policy.ts";
import { Unknown } from "../model/rules/view.ts";
import type { Subscriber, Subscription } from "../runtime/informer.ts";
import type { Cluster } from "../runtime/runtime.ts";
import { pause } from "../runtime/time.ts";

const PROBE_EVERY_MS = 150;
const PROBES = 100;

interface PolicyOptions {
  name: string;
  /** The label that marks the policy and its binding as ours. */
  label: string;
  /** Whether the wanted version was in force before the process started. */
  wasInForce?: () => boolean;
  onChange: () => void;
}

/** Keeps the admission policy and binding of one DeletionRule or Protection in place, and sees that they are in force. */
export class AdmissionPolicy {
  /** The `policyVersion` that was last seen to be enforced. */
  inForce: string | undefined;
  readonly #cluster: Cluster;
  readonly #name: string;
  readonly #options: PolicyOptions;
  /** Of policies, and of bindings. Empty until `watch` is called. */
  #watched: Subscription[] = [];

  constructor(cluster: Cluster, options: PolicyOptions) {
    this.#cluster = cluster;
    this.#name = options.name;
    this.#options = options;
  }

  watch(): void {
    const { onChange } = this.#options;
    const selector = { matchExpressions: [{ key: this.#options.label, operator: "Exists" }] };
    const subscriber: Subscriber = {
      reads: [["spec"]],
      onChange: (before, after) => (after ?? before)?.metadata.name === this.#name && onChange(),
      onState: onChange,
    };
    this.#watched = POLICY_KINDS.map((kind) => this.#cluster.informers.subscribe(kind, { selector }, subscriber));
  }

  /** The `policyVersion` as the watches have it. */
  cachedVersion(): string | Unknown {
    const unread = this.#watched.find(({ synced }) => !synced);
    if (unread) return new Unknown(unread.error ?? "the admission policy has not been read yet");
    const [policy, binding] = this.#watched.map(({ objects }) => objects.get(this.#name));
    return policyVersion(policy, binding);
  }

  /** The metadata of the policy and of its binding, by a consistent read. */
  read(signal: AbortSignal): Promise<(KubeObject | undefined)[]> {
    const get = (kind: Kind) => this.#cluster.client.get({ ...kind, name: this.#name }, { metadataOnly: true, signal });
    return Promise.all(POLICY_KINDS.map(get));
  }

  /** The policy as its watch has it. */
  cachedPolicy(): KubeObject | undefined {
    return this.#watched[0]?.objects.get(this.#name);
  }

  /** Whether the watches have the policy or its binding. */
  isPresent(): boolean {
    return this.#watched.some(({ objects }) => objects.has(this.#name));
  }

  /** Whether the watches have synced. Throws the error that keeps them from it. */
  isRead(): boolean {
    const unread = this.#watched.find(({ synced }) => !synced);
    if (unread?.error) throw unread.error;
    return !unread;
  }

  /** Resolves once this version of the policy is in force. Call it only when `isRead`. */
  async ensure({ probe, manifests }: PolicyManifests, signal: AbortSignal): Promise<void> {
    const { client } = this.#cluster;
    // After a restart, a policy that needs no repair and was in force before needs no new probe.
    const known = this.inForce ?? (this.#options.wasInForce?.() ? this.cachedVersion() : undefined);
    const stored: KubeObject[] = [];
    for (const [at, manifest] of manifests.entries()) {
      const actual = this.#watched[at]!.objects.get(this.#name);
      const exemption = foreignExemption(actual);
      if (exemption) {
        const message = `someone has added ${exemption} to ${manifest.kind} ${this.#name}: delete it, and it is made anew`;
        throw new LastritesError("PolicyAltered", message);
      }
      if (!actual) await this.#checkNameIsFree(manifest, signal);
      const isIntact = actual && satisfies(actual, manifest) && !isNarrowed(actual);
      stored.push(isIntact ? actual : await client.apply(manifest, { force: true, signal }));
    }
    const version = policyVersion(stored[0], stored[1]);
    if (version !== known) await this.#probe(probe, signal);
    this.inForce = version;
  }

  async remove(signal: AbortSignal): Promise<void> {
    const { client } = this.#cluster;
    for (const kind of POLICY_KINDS.toReversed()) {
      const object = await client
        .get({ ...kind, name: this.#name }, { metadataOnly: true, signal })
        .catch((error: unknown) => {
          // An operator that has never been able to read policies cannot have created a policy.
          if (!hasStatus(error, 403) || this.#watched.some(({ synced }) => synced)) throw error;
        });
      const isOurs = ({ metadata }: KubeObject) => Boolean(metadata.labels?.[this.#options.label]);
      if (!object || !isOurs(object)) continue;
      const outcome = await guardedDelete(client, object, { propagation: "Background", stillApplies: isOurs, signal });
      if (outcome === "replaced") return this.remove(signal);
    }
  }

  close(): void {
    for (const subscription of this.#watched) subscription.close();
  }

  async #checkNameIsFree(kind: Kind, signal: AbortSignal): Promise<void> {
    const found = await this.#cluster.client.get(
      { apiVersion: kind.apiVersion, kind: kind.kind, name: this.#name },
      { signal },
    );
    if (!found || found.metadata.labels?.[this.#options.label]) return;
    throw new LastritesError(
      "PolicyNameTaken",
      `${kind.kind} ${this.#name} exists and is not ours: rename it, or the rule or Protection`,
    );
  }

  /** Sends dry runs of an Event that the policy refuses, until one is refused. */
  async #probe(name: string, signal: AbortSignal): Promise<void> {
    const event = { apiVersion: "v1", kind: "Event", metadata: { namespace: "default", name }, involvedObject: {} };
    for (let probes = 0; probes < PROBES; probes++) {
      await pause(PROBE_EVERY_MS, signal);
      try {
        await this.#cluster.client.create(event, { dryRun: true, signal });
      } catch (error) {
        if (hasStatus(error, 422) && error.message.includes(this.#name)) return;
        // With no right to write Events there is no way to ask, so we wait for longer than a policy usually takes.
        if (hasStatus(error, 403)) return pause(1500, signal);
        throw error;
      }
    }
    throw new LastritesError(
      "PolicyNotInForce",
      `the API server does not enforce ValidatingAdmissionPolicy ${this.#name}`,
    );
  }
}
