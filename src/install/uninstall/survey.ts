import pLimit from "p-limit";
import { isKindGone } from "../../kube/absence.ts";
import type { Client } from "../../kube/client.ts";
import { hasStatus } from "../../kube/errors.ts";
import { hasCode, LastritesError, messageOf } from "../../model/errors.ts";
import { append } from "../../model/graph.ts";
import { NAMESPACE, resourceName, SECRET, type ApiResource, type Unread } from "../../model/kinds.ts";
import { MIRROR, type Mirror } from "../../model/mirror.ts";
import { describe, groupKind, groupOf, keyOf } from "../../model/object.ts";
import type { Kind, KubeObject, Ref, Stored } from "../../model/object.ts";
import { POLICY, POLICY_BINDING } from "../../model/rules/policy.ts";
import { DELETION_RULE, RULE_LABEL, type DeletionRule } from "../../model/rules/spec.ts";
import { Unknown } from "../../model/rules/view.ts";
import { Hubs } from "./hubs.ts";
import { ownFinalizers } from "./leftovers.ts";

/** An object that carries finalizers of ours. */
export interface Marked {
  client: Client;
  object: KubeObject;
  finalizers: string[];
  /** The Mirror on whose hub it is. */
  hub?: string;
}

/** All that is left of us, by consistent reads. */
export interface Survey {
  rules: Stored<DeletionRule>[];
  mirrors: Stored<Mirror>[];
  /** Bindings and policies. */
  policies: KubeObject[];
  marked: Marked[];
  /** Users' objects that the garbage collector would delete with a rule or a Mirror. */
  owned: KubeObject[];
  /** `vital`: a rule or Mirror is known to have written there. */
  unread: (Unread & { vital: boolean })[];
}

const KINDS_AT_ONCE = 8;

export const isOurKind = ({ apiVersion }: Kind) => groupOf(apiVersion) === groupOf(DELETION_RULE.apiVersion);

/** Reads every kind the first time. After that it reads those where we have been, or may be. */
export class Surveyor {
  readonly #client: Client;
  readonly #limited: boolean;
  readonly #hubs: Hubs;
  readonly #secrets = new Map<string, Ref>();
  #watched: Set<string> | undefined;

  /** `limited`: the client has the operator's own rights, so a kind that is forbidden to it is not one we wrote to. */
  constructor(client: Client, limited: boolean) {
    this.#client = client;
    this.#limited = limited;
    this.#hubs = new Hubs(client);
  }

  async survey(): Promise<Survey> {
    const client = this.#client;
    const { resources, unavailable } = await client.discovery.refresh();
    const ofRules = { metadataOnly: true, selector: { matchExpressions: [{ key: RULE_LABEL, operator: "Exists" }] } };
    const [rules, mirrors, bindings, policies] = await Promise.all([
      listIfServed(client, DELETION_RULE),
      listIfServed(client, MIRROR),
      listIfServed(client, POLICY_BINDING, ofRules),
      listIfServed(client, POLICY, ofRules),
    ]);
    const survey: Survey = { rules, mirrors, policies: [...bindings, ...policies], marked: [], owned: [], unread: [] };
    const note = await this.#noter(survey);
    const miss = (resource: string, error: unknown, vital: boolean) =>
      void survey.unread.push({ resource, reason: reasonOf(error), vital });

    const versions = new Map<string, ApiResource[]>();
    // A kind whose CRD is being deleted does not list `patch`, and takes one all the same.
    for (const one of resources) if (one.verbs.includes("delete")) append(versions, groupKind(one), one);
    const written = new Map(
      rules.flatMap(({ spec, status }) => (status?.covered?.length ? [[groupKind(spec.target), spec.target]] : [])),
    );
    // Whose a taken-over finalizer is can depend on fields outside the metadata.
    const conditional = rules.filter(
      ({ spec, status }) => spec.finalizer && status?.covered?.some(({ when, unless }) => when ?? unless),
    );
    const readInFull = new Set(conditional.map(({ spec }) => groupKind(spec.target)));
    const wanted = [...versions].filter(([kind]) => written.has(kind) || (this.#watched?.has(kind) ?? true));
    await pLimit(KINDS_AT_ONCE).map(wanted, async ([kind, served]) => {
      const error = await scanAnyVersion(client, served, !readInFull.has(kind), note);
      const excused = this.#limited && hasStatus(error, 403) && !written.has(kind);
      if (error && !excused) miss(resourceName(served[0]!), error, written.has(kind));
    });
    for (const [kind, target] of written) {
      if (!versions.has(kind) && !(await isKindGone(client, target))) miss(kind, "it is defined, but not served", true);
    }
    if (!this.#watched && !this.#limited) for (const api of unavailable) miss(api, "the API does not answer", false);

    // The right to a Mirror's Secret is by name, so no list shows it.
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
        (marked) => marked.forEach((one) => survey.marked.push({ ...one, object: slim(one.object) })),
        (error: unknown) => miss(`the hub of Mirror ${mirror.metadata.name}`, error, true),
      );
    });

    const seen = [
      DELETION_RULE,
      MIRROR,
      ...written.values(),
      ...survey.owned,
      ...survey.marked.map(({ object }) => object),
    ];
    this.#watched = new Set([...(this.#watched ?? []), ...seen.map(groupKind)]);
    return survey;
  }

  close(): Promise<void> {
    return this.#hubs.close();
  }

  /** Gives a function that enters an object in the survey, if it concerns us. */
  async #noter(survey: Survey): Promise<(object: KubeObject) => void> {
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
        survey.marked.push({ client, object: slim(object), finalizers: found });
      }
    };
  }
}

/** Without its managed fields and annotations, which for 100,000 objects would outweigh all else. */
function slim(object: KubeObject): KubeObject {
  return { ...object, metadata: { ...object.metadata, managedFields: undefined, annotations: undefined } };
}

/** With a dead conversion webhook, the stored version can still be read. Gives the error if none can. */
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

/** The server's own message names the kind, which would give each of them a line. */
export function reasonOf(error: unknown): string {
  return hasStatus(error, 403) ? "forbidden" : messageOf(error);
}
