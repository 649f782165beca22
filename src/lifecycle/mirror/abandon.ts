import { hasStatus } from "../../kube/errors.ts";
import { messageOf } from "../../model/errors.ts";
import type { MirrorRecord } from "../../model/mirror.ts";
import { CLAIM_PREFIX, HUB_LABEL, NAME_LABEL } from "../../model/mirror/marks.ts";
import { describe, groupKind, keyOf, type Kind, type KubeObject } from "../../model/object.ts";
import type { LabelSelector } from "../../model/selector.ts";
import { count } from "../../model/words.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { unlessKindGone } from "./hub.ts";
import { CONFIG_MAP } from "./record.ts";

/** Of each list, so that both fit in a ConfigMap. The labels find the rest. */
const MAX_LISTED = 1000;

export interface Abandoned {
  name: string;
  source: Kind;
  copy: Kind;
  record: MirrorRecord & { hub: string };
  /** Where to keep the account. */
  namespace: string;
  owner: KubeObject | undefined;
}

/** Writes down what giving up on a hub leaves: in a ConfigMap, since an Event lasts an hour, and in the log. */
export async function recordAbandoned(
  { home, logger }: Runtime,
  abandoned: Abandoned,
  signal: AbortSignal,
): Promise<void> {
  const { name, source, copy, record, namespace, owner } = abandoned;
  const { client } = home;
  const unread: string[] = [];
  const find = async (kind: Kind, selector: LabelSelector) => {
    const within = { ...selector, matchLabels: { ...selector.matchLabels, [HUB_LABEL]: record.hub } };
    const listing = client.list(kind, { selector: within, metadataOnly: true, signal });
    try {
      return (await unlessKindGone(client, kind, listing, [])).map(describe);
    } catch (error) {
      signal.throwIfAborted();
      unread.push(`${groupKind(kind)}: ${messageOf(error)}`);
      return [];
    }
  };
  const copies = await find(copy, { matchLabels: { [NAME_LABEL]: name } });
  const claimed = { matchExpressions: [{ key: CLAIM_PREFIX + name, operator: "Exists" }] };
  const companions = (await Promise.all((record.companionKinds ?? []).map((kind) => find(kind, claimed)))).flat();

  const summary =
    `gave up on hub ${record.hub}: ${count(copies.length, "copy", "copies")} and ${count(companions.length, "companion")} ` +
    `stay here with the label ${HUB_LABEL}=${record.hub}, and its ${groupKind(source)} objects keep the finalizer ${record.finalizer}`;
  const data = {
    summary,
    copies: copies.slice(0, MAX_LISTED).join("\n"),
    companions: companions.slice(0, MAX_LISTED).join("\n"),
    unread: unread.join("\n"),
  };
  const metadata = { namespace, name: `${name}-left-behind-${record.hub.slice(0, 8)}` };
  const message = await client
    .apply({ ...CONFIG_MAP, metadata, data }, { force: true, metadataOnly: true, signal })
    .then(
      () => `${summary}; see ConfigMap ${keyOf(metadata)}`,
      // Its namespace may be the very thing that is waiting for this Mirror to go.
      (error: unknown) => (hasStatus(error, 403, 404) ? `${summary}; the list is in the log` : Promise.reject(error)),
    );
  logger.warn({ mirror: name, copies, companions, unread }, message);
  if (owner) await home.events.record(owner, { type: "Warning", reason: "HubAbandoned", message });
}
