import { hasStatus, isGone } from "../../kube/errors.ts";
import { isSecret } from "../../model/kinds.ts";
import * as marks from "../../model/mirror/marks.ts";
import { describe, hasFinalizer, identify, refOf, type Kind, type KubeObject } from "../../model/object.ts";
import { companionsIfKnown, isHeld, isWanted, type SessionContext } from "./context.ts";
import { unlessKindGone } from "./hub.ts";
import { deleteLocal, patchMetadata, describeRefusal } from "./writer.ts";

/** A companion that is no longer needed and still exists. It is terminating, unless `failure` gives another reason. */
export interface Unremoved {
  object: KubeObject;
  failure?: string;
}

/** Lists metadata in the member. The version on record may have been retired, and any other shows the same objects. */
export async function listLabelled(
  { member, signal }: Pick<SessionContext, "member" | "signal">,
  recorded: Kind,
  matchLabels: Record<string, string>,
  namespace?: string,
): Promise<KubeObject[]> {
  const [kind = recorded] = await member.discovery.servedVersions(recorded);
  const options = { namespace, selector: { matchLabels }, metadataOnly: true, signal };
  return unlessKindGone(member, kind, member.list(kind, options), []);
}

export function listCopies(context: SessionContext, namespace?: string): Promise<KubeObject[]> {
  return listLabelled(context, context.config.copy, { [marks.MIRROR_NAME_LABEL]: context.mirror.name }, namespace);
}

export async function listCompanions(context: SessionContext, namespace?: string): Promise<KubeObject[]> {
  const kinds = context.record.value.companionKinds ?? [];
  const claim = marks.neededByLabel(context.mirror);
  return (await Promise.all(kinds.map((kind) => listLabelled(context, kind, claim, namespace)))).flat();
}

/**
 * Releases the companions in one namespace that no source names and no copy lists, judged by consistent reads of both
 * clusters. `isNamedInCache` can keep a companion, and never releases one. Returns what is left, by id.
 */
export async function prune(
  context: SessionContext,
  namespace: string | undefined,
  isNamedInCache: (id: string) => boolean,
): Promise<Map<string, Unremoved>> {
  const { mirror, config, finalizer, member, signal } = context;
  const unremoved = new Map<string, Unremoved>();
  const needed = new Set<string>();
  const claimed = (await listCompanions(context, namespace)).filter((one) => marks.isClaimed(one, mirror));
  const unneeded = () =>
    claimed.filter((one) => !marks.isKept(one) && !needed.has(identify(one)) && !isNamedInCache(identify(one)));
  if (unneeded().length === 0) return unremoved;

  for (const id of (await listCopies(context, namespace)).flatMap(marks.listedCompanions)) needed.add(id);
  if (unneeded().length === 0) return unremoved;

  const notTakenOver: KubeObject[] = [];
  const addNeeds = (source: KubeObject) => {
    for (const ref of companionsIfKnown(context, source)) needed.add(identify(ref));
  };
  const onPage = (page: KubeObject[]) => {
    for (const source of page) {
      if (isWanted(context, source)) addNeeds(source);
      else if (isHeld(context, source) && !hasFinalizer(source, finalizer)) notTakenOver.push(source);
    }
  };
  // If the list starts again, the needs found so far only keep a companion until the next prune.
  const options = { namespace, selector: config.selector, signal };
  await context.readSources((hub) => hub.scan(config.source, options, onPage, () => {}));
  // An old agent's copy does not list its companions, so its source speaks for it until the copy has gone.
  for (const source of notTakenOver) {
    if (await member.get({ ...refOf(source), ...config.copy }, { metadataOnly: true, signal })) addNeeds(source);
  }
  const releases = unneeded().map(async (object) => {
    try {
      const left = await release(context, object);
      if (left) unremoved.set(identify(object), { object: left });
    } catch (error) {
      if (isGone(error, refOf(object))) return;
      const reason = hasStatus(error, 409) ? "it changed meanwhile" : describeRefusal(error, isSecret(object));
      unremoved.set(identify(object), { object, failure: `cannot remove ${describe(object)}: ${reason}` });
    }
  });
  await Promise.all(releases);
  return unremoved;
}

/** Takes our claim off a companion, or deletes it if ours is the last claim. Returns it if it is still terminating. */
async function release(context: SessionContext, local: KubeObject): Promise<KubeObject | undefined> {
  if (Object.keys(marks.claimsOn(local)).length > 1) {
    await patchMetadata(context, local, { labels: { [marks.CLAIM_PREFIX + context.mirror.name]: null } });
    return undefined;
  }
  const message = `deleted ${describe(local)}, which no source needs any more`;
  return deleteLocal(context, { ref: refOf(local), local }, { reason: "CompanionDeleted", message });
}
