import { setTimeout } from "node:timers/promises";
import type { Client } from "../kube/client.ts";
import { hasStatus } from "../kube/errors.ts";
import { conditionsOf } from "../model/conditions.ts";
import { hasCode, LastritesError, messageOf } from "../model/errors.ts";
import { isCrd, isNamespace } from "../model/kinds.ts";
import { defineKind, describe, isTerminating } from "../model/object.ts";
import { OPERATOR, type Installed } from "./manifests.ts";

interface Existing {
  subjects?: { namespace?: string }[];
}

interface Definition {
  spec: { group: string; names: { kind: string }; versions: { name: string }[] };
}

const SERVED_WITHIN_MS = 60_000;

/** Applies the objects in order, and waits until definitions are served. It first checks that no object belongs to someone else. */
export async function install(client: Client, manifests: Installed[], onApplied: (manifest: Installed) => void) {
  const wanted = await Promise.all(manifests.map((manifest) => needsApplying(client, manifest)));
  for (const manifest of manifests.filter((_, at) => wanted[at])) {
    try {
      await client.apply(manifest, { force: true });
    } catch (error) {
      const message = `cannot apply ${manifest.kind} ${manifest.metadata.name}: ${messageOf(error)}`;
      throw new LastritesError("InstallFailed", message, { cause: error });
    }
    onApplied(manifest);
  }
  await Promise.all(manifests.filter(isCrd).map((definition) => waitUntilServed(client, definition)));
}

async function needsApplying(client: Client, manifest: Installed): Promise<boolean> {
  const { apiVersion, kind, metadata } = manifest;
  const found = await client.get({ ...defineKind<Existing>(apiVersion, kind), ...metadata });
  if (!found) return true;
  const refusal = (problem: string) =>
    new LastritesError("InTheWay", `nothing was changed: ${describe(found)} ${problem}`);
  if (isTerminating(found)) throw refusal('is being deleted; "lastrites why" tells what it waits for');
  // An existing namespace belongs to the user, so its labels are left alone.
  if (isNamespace(manifest)) return false;
  if (isCrd(manifest)) return true;
  const { labels = {} } = found.metadata;
  if (labels["app.kubernetes.io/name"] !== OPERATOR) throw refusal("exists, and is not ours");
  if (labels["app.kubernetes.io/managed-by"] === "Helm") throw refusal('belongs to Helm, so use "helm upgrade"');
  const elsewhere = found.subjects?.[0]?.namespace;
  // Two installations would each hold a Lease of their own, and both lead.
  if (elsewhere && elsewhere !== (manifest as Existing).subjects?.[0]?.namespace) {
    throw refusal(`serves an operator in namespace ${elsewhere}; to upgrade that one, pass -n ${elsewhere}`);
  }
  return true;
}

/** A definition is established a moment before discovery lists it and its cache answers. */
async function waitUntilServed(client: Client, { apiVersion, kind, metadata: { name } }: Installed): Promise<void> {
  const deadline = performance.now() + SERVED_WITHIN_MS;
  for (;;) {
    const definition = await client.get({ ...defineKind<Definition>(apiVersion, kind), name });
    const conditions = definition ? conditionsOf(definition) : [];
    const established = conditions.some(({ type, status }) => type === "Established" && status === "True");
    if (definition && established && (await isListable(client, definition))) return;
    if (performance.now() > deadline) {
      const cause = conditions.find(({ status }) => status === "False")?.message || "the server does not say why";
      throw new LastritesError("NotServed", `${name} was applied, and is still not served after a minute: ${cause}`);
    }
    await setTimeout(100);
  }
}

async function isListable(client: Client, { spec: { group, names, versions } }: Definition): Promise<boolean> {
  try {
    await client.list({ apiVersion: `${group}/${versions[0]?.name}`, kind: names.kind }, { metadataOnly: true });
    return true;
  } catch (error) {
    if (hasCode(error, "KindNotServed") || hasStatus(error, 404, 429)) return false;
    // Whoever may install a definition need not be able to read its objects. A 403 means that discovery has the kind.
    if (hasStatus(error, 403)) return true;
    throw error;
  }
}
