import { hasStatus } from "../../kube/errors.ts";
import { messageOf } from "../../model/errors.ts";
import { CONFIG_MAP } from "../../model/kinds.ts";
import { copyKindOf, type MirrorRecord } from "../../model/mirror.ts";
import { CLAIM_PREFIX, HUB_LABEL, MIRROR_NAME_LABEL } from "../../model/mirror/marks.ts";
import { describe, groupKind, keyOf, type Kind } from "../../model/object.ts";
import { count } from "../../model/words.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import type { MirrorOptions } from "./options.ts";
import { listLabelled } from "./prune.ts";

/** The most objects of each list that are named, so that both lists fit in a ConfigMap. The labels find the rest. */
const MAX_LISTED = 1000;

/** Records what giving up on a hub leaves behind: in the log, and in a ConfigMap, since an Event lasts only an hour. */
export async function recordAbandoned(
  { home, logger }: Runtime,
  options: MirrorOptions,
  record: MirrorRecord,
  signal: AbortSignal,
): Promise<void> {
  const { name, source, store } = options;
  const { client } = home;
  const hub = record.hub!;
  const unread: string[] = [];
  const find = async (kind: Kind, isOurs: (labels: Record<string, string>) => boolean) => {
    try {
      const fromHub = await listLabelled({ member: client, signal }, kind, { [HUB_LABEL]: hub });
      return fromHub.filter(({ metadata }) => isOurs(metadata.labels ?? {})).map(describe);
    } catch (error) {
      signal.throwIfAborted();
      unread.push(`${groupKind(kind)}: ${messageOf(error)}`);
      return [];
    }
  };
  const copies = await find(copyKindOf(options), (labels) => labels[MIRROR_NAME_LABEL] === name);
  const lists = (record.companionKinds ?? []).map((kind) => find(kind, (labels) => CLAIM_PREFIX + name in labels));
  const companions = (await Promise.all(lists)).flat();

  const summary =
    `gave up on hub ${hub}: ${count(copies.length, "copy", "copies")} and ${count(companions.length, "companion")} ` +
    `stay here with the label ${HUB_LABEL}=${hub}, and its ${groupKind(source)} objects keep the finalizer ${record.finalizer}`;
  const data = {
    summary,
    copies: copies.slice(0, MAX_LISTED).join("\n"),
    companions: companions.slice(0, MAX_LISTED).join("\n"),
    unread: unread.join("\n"),
  };
  const namespace = source.kubeconfigSecretRef?.namespace ?? client.namespace;
  const metadata = { namespace, name: `${name}-left-behind-${hub.slice(0, 8)}` };
  const message = await client
    .apply({ ...CONFIG_MAP, metadata, data }, { force: true, metadataOnly: true, signal })
    .then(
      () => `${summary}; see ConfigMap ${keyOf(metadata)}`,
      // The namespace may be terminating, and waiting for this Mirror to release its Secret.
      (error: unknown) => (hasStatus(error, 403, 404) ? `${summary}; the list is in the log` : Promise.reject(error)),
    );
  logger.warn({ mirror: name, copies, companions, unread }, message);
  if (store?.owner) await home.events.record(store.owner, { type: "Warning", reason: "HubAbandoned", message });
}
