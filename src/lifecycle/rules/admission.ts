import { guardedDelete } from "../../kube/delete.ts";
import { hasStatus } from "../../kube/errors.ts";
import { LastritesError } from "../../model/errors.ts";
import { satisfies } from "../../model/satisfies.ts";
import type { KubeObject, OwnerReference } from "../../model/object.ts";
import { childAt } from "../../model/path.ts";
import { POLICY, POLICY_BINDING, policyName, policyOf } from "../../model/rules/policy.ts";
import type { Rule } from "../../model/rules/rule.ts";
import { RULE_LABEL } from "../../model/rules/spec.ts";
import type { Subscription } from "../../runtime/informer.ts";
import type { Cluster } from "../../runtime/runtime.ts";
import { pause } from "../../runtime/time.ts";

const PROBE_EVERY_MS = 150;
const PROBES = 100;

/** Keeps one rule's admission policy and binding as they should be: there while it refuses or cascades, else gone. */
export class Admission {
  readonly #cluster: Cluster;
  readonly #name: string;
  readonly #owner: OwnerReference | undefined;
  readonly #watched: Subscription[];
  #proven: boolean;

  /** `proven`: the policy was seen in force before, so if it is unchanged there is no need to probe. */
  constructor(
    cluster: Cluster,
    name: string,
    options: { owner?: OwnerReference; proven: boolean; onChange: () => void },
  ) {
    this.#cluster = cluster;
    this.#name = policyName({ name });
    this.#owner = options.owner;
    this.#proven = options.proven;
    const selector = { matchExpressions: [{ key: RULE_LABEL, operator: "Exists" }] };
    this.#watched = [POLICY, POLICY_BINDING].map((kind) =>
      cluster.informers.subscribe(
        kind,
        { selector },
        {
          reads: [["spec"]],
          onChange: (before, after) => {
            if ((after ?? before)?.metadata.name === this.#name) options.onChange();
          },
          onState: options.onChange,
        },
      ),
    );
  }

  /** True once the policy is in force, or not needed. False until its watch has synced. */
  async ensure(rule: Rule, signal: AbortSignal): Promise<boolean> {
    const { client } = this.#cluster;
    if (!rule.refuses && !rule.cascades) {
      if (this.#watched.some(({ objects }) => objects.has(this.#name))) await this.remove(signal);
      return true;
    }
    for (const { synced, error } of this.#watched) {
      if (!synced && error) throw error;
      if (!synced) return false;
    }
    const { probe, manifests } = policyOf(rule, await client.discovery.resolve(rule.target), this.#owner);
    for (const [at, manifest] of manifests.entries()) {
      const actual = this.#watched[at]!.objects.get(this.#name);
      // Applying ours again would leave these in place, since they are somebody else's fields.
      const narrowing = ["matchConditions", "matchResources"].find((field) => childAt(childAt(actual, "spec"), field));
      if (narrowing)
        throw new LastritesError(
          "PolicyAltered",
          `someone has added ${narrowing} to ${manifest.kind} ${this.#name}: delete it, and it is made anew`,
        );
      if (satisfies(actual, manifest)) continue;
      if (!actual) await this.#refuseStranger(manifest, signal);
      this.#proven = false;
      await client.apply(manifest, { force: true, signal });
    }
    if (!this.#proven) await this.#probe(probe, signal);
    return (this.#proven = true);
  }

  async remove(signal: AbortSignal): Promise<void> {
    const { client } = this.#cluster;
    for (const kind of [POLICY_BINDING, POLICY]) {
      const object = await client
        .get({ ...kind, name: this.#name }, { metadataOnly: true, signal })
        .catch((error: unknown) => {
          // Without the right to see policies, and with none ever seen, we cannot have made one.
          if (!hasStatus(error, 403) || this.#watched.some(({ synced }) => synced)) throw error;
        });
      const isOurs = ({ metadata }: KubeObject) => Boolean(metadata.labels?.[RULE_LABEL]);
      if (!object || !isOurs(object)) continue;
      const outcome = await guardedDelete(client, object, { propagation: "Background", stillApplies: isOurs, signal });
      if (outcome === "replaced") return this.remove(signal);
    }
  }

  close(): void {
    for (const subscription of this.#watched) subscription.close();
  }

  async #refuseStranger(kind: typeof POLICY, signal: AbortSignal): Promise<void> {
    const found = await this.#cluster.client.get(
      { apiVersion: kind.apiVersion, kind: kind.kind, name: this.#name },
      { signal },
    );
    if (!found || found.metadata.labels?.[RULE_LABEL]) return;
    throw new LastritesError(
      "PolicyNameTaken",
      `${kind.kind} ${this.#name} exists and is not ours: rename it, or the rule`,
    );
  }

  async #probe(name: string, signal: AbortSignal): Promise<void> {
    const event = { apiVersion: "v1", kind: "Event", metadata: { namespace: "default", name }, involvedObject: {} };
    for (let probes = 0; probes < PROBES; probes++) {
      await pause(PROBE_EVERY_MS, signal);
      try {
        await this.#cluster.client.create(event, { dryRun: true, signal });
      } catch (error) {
        if (hasStatus(error, 422) && error.message.includes(this.#name)) return;
        // With no right to write Events there is no way to ask, so we go by the second that it usually takes.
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
