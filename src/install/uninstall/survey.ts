import pLimit from "p-limit";
import { isKindGone } from "../../kube/absence.ts";
import type { Client } from "../../kube/client.ts";
import { hasStatus } from "../../kube/errors.ts";
import { volumesWithRecords } from "../../lifecycle/protection/retain-volume.ts";
import { POLICY, POLICY_BINDING } from "../../model/admission.ts";
import { hasCode, LastritesError, messageOf } from "../../model/errors.ts";
import { append } from "../../model/graph.ts";
import { NAMESPACE, resourceName, SECRET, type ApiResource, type Unread } from "../../model/kinds.ts";
import { MIRROR, type Mirror } from "../../model/mirror.ts";
import { describe, groupKind, groupOf, keyOf } from "../../model/object.ts";
import type { Kind, KubeObject, Ref, Stored } from "../../model/object.ts";
import { PROTECTION, PROTECTION_LABEL, type StoredProtection } from "../../model/protection/spec.ts";
import { DELETION_RULE, RULE_LABEL, type DeletionRule } from "../../model/rules/spec.ts";
import { Unknown } from "../../model/rules/view.ts";
import { Hubs } from "./hubs.ts";
import { ownFinalizers } from "./leftovers.ts";

/** An object that carries finalizers of ours. */
export interface MarkedObject {
  client: Client;
  object: KubeObject;
  finalizers: string[];
  /** For an object on a hub: the name of the Mirror. */
  hub?: string;
}

/** Everything that the operator has left in the cluster and on its hubs, by consistent reads. */
export interface UninstallSurvey {
  rules: Stored<DeletionRule>[];
  mirrors: Stored<Mirror>[];
  protections: StoredProtection[];
  /** The volumes that a Protection has set to `Retain`. */
  volumes: KubeObject[];
  /** Bindings and policies. */
  policies: KubeObject[];
  marked: MarkedObject[];
  /** Users' objects that the garbage collector would delete with a rule, a Mirror or a Protection. */
  owned: KubeObject[];
  /** `vital`: a rule or Mirror is known to have written there. */
  unread: (Unread & { vital: boolean })[];
}

const KINDS_AT_ONCE = 8;

export const isOurKind = ({ apiVersion }: Kind) => groupOf(apiVersion) === groupOf(DELETION_RULE.apiVersion);

/** The first survey reads every kind. Later surveys read only the kinds that rules cover, or in which something was found. */
export class Surveyor {
  readonly #client: Client;
  readonly #limited: boolean;
  readonly #hubs: Hubs;
  readonly #secrets = new Map<string, Ref>();
  #kindsToReread: Set<string> | undefined;

  /** `limited`: the client has the operator's own rights, so the operator cannot have written to a kind that is forbidden. */
  constructor(client: Client, limited: boolean) {
    this.#client = client;
    this.#limited = limited;
    this.#hubs = new Hubs(client);
  }

  async survey(): Promise<UninstallSurvey> {
    const client = this.#client;
    const { resources, unavailable } = await client.discovery.refresh();
    const labelled = (kind: Kind, key: string) =>
      listIfServed(client, kind, { metadataOnly: true, selector: { matchExpressions: [{ key, operator: "Exists" }] } });
    const [rules, mirrors, protections, ...policies] = await Promise.all([
      listIfServed(client, DELETION_RULE),
      listIfServed(client, MIRROR),
      listIfServed(client, PROTECTION),
      ...[POLICY_BINDING, POLICY].flatMap((kind) => [RULE_LABEL, PROTECTION_LABEL].map((key) => labelled(kind, key))),
    ]);
    const survey: UninstallSurvey = {
      rules,
      mirrors,
      protections,
      volumes: [],
      policies: policies.flat(),
      marked: [],
      owned: [],
      unread: [],
    };
    const note = await this.#recorderFor(survey);
    const miss = (resource: string, error: unknown, vital: boolean) =>
      void survey.unread.push({ resource, reason: reasonOf(error), vital });

    const hasRetained = protections.some(({ status }) => status?.retainedVolumes || status?.releasedVolumes);
    survey.volumes = await volumesWithRecords(client).catch((error: unknown) => {
      // Without a retained volume on record, the scan of every kind below reports the gap.
      if (hasRetained) miss("persistentvolumes", error, true);
      return [];
    });

    const versions = new Map<string, ApiResource[]>();
    // A kind whose CRD is being deleted does not list the verb `patch`, but still accepts patches.
    for (const one of resources) if (one.verbs.includes("delete")) append(versions, groupKind(one), one);
    const written = new Map(
      rules.flatMap(({ spec, status }) => (status?.covered?.length ? [[groupKind(spec.target), spec.target]] : [])),
    );
    // Whether a taken-over finalizer belongs to a rule can depend on fields outside the metadata.
    const conditional = rules.filter(
      ({ spec, status }) => spec.finalizer && status?.covered?.some(({ when, unless }) => when ?? unless),
    );
    const readInFull = new Set(conditional.map(({ spec }) => groupKind(spec.target)));
    const wanted = [...versions].filter(([kind]) => written.has(kind) || (this.#kindsToReread?.has(kind) ?? true));
    await pLimit(KINDS_AT_ONCE).map(wanted, async ([kind, served]) => {
      const error = await scanAnyVersion(client, served, !readInFull.has(kind), note);
      const excused = this.#limited && hasStatus(error, 403) && !written.has(kind);
      if (error && !excused) miss(resourceName(served[0]!), error, written.has(kind));
    });
    for (const [kind, target] of written) {
      if (!versions.has(kind) && !(await isKindGone(client, target))) miss(kind, "it is defined, but not served", true);
    }
    if (!this.#kindsToReread && !this.#limited)
      for (const api of unavailable) miss(api, "the API does not answer", false);

    // The operator may read a Mirror's Secret only by name, so each is fetched on its own.
    for (const secret of mirrors.flatMap(({ status }) => status?.heldSecrets ?? [])) {
      this.#secrets.set(keyOf(secret), { ...SECRET, ...secret });
    }
    for (const ref of this.#secrets.values()) {
      await client.get(ref, { metadataOnly: true }).then(
        (secret) => secret && note(secret),
        (error: unknown) => miss(describe(ref), error, true),
      );
    }
    await pLimit(KINDS_AT_ONCE).map(mirrors, async (mirror) => {
      await this.#hubs.marked(mirror).then(
        (marked) => marked.forEach((one) => survey.marked.push({ ...one, object: withoutBulk(one.object) })),
        (error: unknown) => miss(`the hub of Mirror ${mirror.metadata.name}`, error, true),
      );
    });

    const seen = [
      DELETION_RULE,
      MIRROR,
      PROTECTION,
      ...written.values(),
      ...survey.owned,
      ...survey.marked.map(({ object }) => object),
    ];
    this.#kindsToReread = new Set([...(this.#kindsToReread ?? []), ...seen.map(groupKind)]);
    return survey;
  }

  close(): Promise<void> {
    return this.#hubs.close();
  }

  /** Returns a function that adds an object to the survey, if it has one of our finalizers or owners. */
  async #recorderFor(survey: UninstallSurvey): Promise<(object: KubeObject) => void> {
    const client = this.#client;
    const namespaces = await client.list(NAMESPACE, { metadataOnly: true }).then(
      (all) => new Map(all.map((one) => [one.metadata.name, one])),
      (error: unknown) => new Unknown(error),
    );
    const find = ({ name }: { name: string }) => (namespaces instanceof Unknown ? namespaces : namespaces.get(name));
    const system = find({ name: "kube-system" });
    const ours = ownFinalizers(survey.rules, system instanceof Unknown ? undefined : system?.metadata.uid, find);
    // Events are served in two groups.
    const noted = new Set(survey.policies.map(({ metadata }) => metadata.uid));
    const marked = new Set<string>();
    return (object) => {
      const { uid, finalizers, ownerReferences } = object.metadata;
      if (ownerReferences?.some(isOurKind) && !noted.has(uid)) {
        noted.add(uid);
        survey.owned.push(object);
      }
      const found = finalizers && !marked.has(uid) ? ours(object) : [];
      if (found instanceof Unknown) {
        survey.unread.push({ resource: describe(object), reason: "its namespace cannot be read", vital: true });
      } else if (found.length > 0) {
        marked.add(uid);
        survey.marked.push({ client, object: withoutBulk(object), finalizers: found });
      }
    };
  }
}

/** The object without its managed fields and annotations, which would take most of the memory of a large survey. */
function withoutBulk(object: KubeObject): KubeObject {
  return { ...object, metadata: { ...object.metadata, managedFields: undefined, annotations: undefined } };
}

/** With a dead conversion webhook, the stored version can still be read. Returns the error if no version can be read. */
async function scanAnyVersion(
  client: Client,
  served: ApiResource[],
  metadataOnly: boolean,
  note: (object: KubeObject) => void,
) {
  let failure: unknown;
  for (const { apiVersion, kind } of served) {
    try {
      // `note` enters each uid once, and a write to an object that has gone since is skipped.
      await client.scan(
        { apiVersion, kind },
        { metadataOnly },
        (page) => page.forEach(note),
        () => {},
      );
      return undefined;
    } catch (error) {
      failure ??= error;
      if (hasStatus(error, 403)) break;
    }
  }
  return failure;
}

async function listIfServed<T>(client: Client, kind: Kind<T>, options = {}): Promise<Stored<T>[]> {
  try {
    return await client.list(kind, options);
  } catch (error) {
    if (hasCode(error, "KindNotServed")) return [];
    throw new LastritesError("CannotRead", `cannot list ${groupKind(kind)}: ${messageOf(error)}`, { cause: error });
  }
}

/** Shortens a 403, whose message names the kind, so that all forbidden kinds can share one line of the report. */
export function reasonOf(error: unknown): string {
  return hasStatus(error, 403) ? "forbidden" : messageOf(error);
}
