import { hasStatus, isGone } from "../../kube/errors.ts";
import { isSecret } from "../../model/kinds.ts";
import { propagationFor } from "../../model/marks.ts";
import * as marks from "../../model/mirror/marks.ts";
import { describe, groupKind, isTerminating, refOf, type Kind, type KubeObject } from "../../model/object.ts";
import { writeClaim } from "./companion.ts";
import { isWanted, type Context } from "./context.ts";
import { unlessKindGone } from "./hub.ts";
import { termOf, type Need } from "./plan.ts";
import { refusal } from "./writer.ts";

/** A companion that nothing needs, and that is still there: it is terminating, or else `failure` says why. */
export interface Lingering {
  object: KubeObject;
  failure?: string;
}

export function termFor(companion: KubeObject): string {
  return termOf(companion.metadata.namespace, marks.companionId(companion, companion.metadata.name));
}

export function termsListedBy(copy: KubeObject | undefined): string[] {
  return copy ? marks.companionsOf(copy).map((id) => termOf(copy.metadata.namespace, id)) : [];
}

/** Where they cannot be told, the list on the source's copy keeps those that it has. */
export function needsIfKnown({ plan }: Context, source: KubeObject): Need[] {
  try {
    return plan.needs(source);
  } catch {
    return [];
  }
}

export const claimSelector = ({ me }: Context) => ({ matchLabels: { [marks.CLAIM_PREFIX + me.name]: me.uid } });
export const copySelector = ({ me }: Context) => ({ matchLabels: { [marks.NAME_LABEL]: me.name } });

/** The version on record may have been retired since, and any other shows the same objects. */
export async function listClaimed(context: Context, recorded: Kind, namespace?: string): Promise<KubeObject[]> {
  const { member, signal } = context;
  const versions = (await member.discovery.catalog()).resources.filter((one) => groupKind(one) === groupKind(recorded));
  const kind = versions.find(({ apiVersion }) => apiVersion === recorded.apiVersion) ?? versions[0] ?? recorded;
  const options = { namespace, selector: claimSelector(context), metadataOnly: true, signal };
  return unlessKindGone(member, kind, member.list(kind, options), []);
}

export function listCopies(context: Context, namespace?: string): Promise<KubeObject[]> {
  const { member, plan, signal } = context;
  const options = { namespace, selector: copySelector(context), metadataOnly: true, signal };
  return unlessKindGone(member, plan.copy, member.list(plan.copy, options), []);
}

/**
 * Whether the sources' CRD has gone from the hub, and nothing of ours is left here. A kind that is not served deletes
 * nothing, so a deletion could otherwise never finish after it.
 */
export async function isOver(context: Context): Promise<boolean> {
  const { plan, me, record, signal } = context;
  const copies = (await listCopies(context)).filter((copy) => marks.isOurCopy(copy, me));
  const claimed = await Promise.all((record.value.companionKinds ?? []).map((kind) => listClaimed(context, kind)));
  if (![...copies, ...claimed.flat()].every(marks.isKept)) return false;
  return context.confirmed((hub) => {
    const served = hub.list(plan.source, { namespace: plan.namespace, metadataOnly: true, signal }).then(() => false);
    return unlessKindGone(hub, plan.source, served, true);
  });
}

/**
 * Gives up the companions in one namespace that no source names and no copy lists, by consistent reads of both
 * clusters. The last mirror to give one up deletes it. `isNamed` is the cache's view, which can only keep one.
 */
export async function prune(
  context: Context,
  namespace: string | undefined,
  isNamed: (term: string) => boolean,
): Promise<Map<string, Lingering>> {
  const { me, plan, record, signal } = context;
  const lingering = new Map<string, Lingering>();
  const lists = await Promise.all(
    (record.value.companionKinds ?? []).map((kind) => listClaimed(context, kind, namespace)),
  );
  const suspects = lists
    .flat()
    .filter((one) => marks.isClaimed(one, me) && !marks.isKept(one) && !isNamed(termFor(one)));
  if (suspects.length === 0) return lingering;

  const needed = new Set((await listCopies(context, namespace)).flatMap(termsListedBy));
  if (suspects.every((one) => needed.has(termFor(one)))) return lingering;
  await context.confirmed((hub) =>
    hub.scan(
      plan.source,
      { namespace, selector: plan.selector, signal },
      (page) => {
        for (const source of page.filter((one) => isWanted(context, one))) {
          for (const { term } of needsIfKnown(context, source)) needed.add(term);
        }
      },
      // A need from before a restart only keeps a companion until the next pass.
      () => {},
    ),
  );

  const giveUp = async (object: KubeObject) => {
    const term = termFor(object);
    if (needed.has(term) || isNamed(term)) return;
    try {
      const left = await release(context, object);
      if (left) lingering.set(term, left);
    } catch (error) {
      lingering.set(term, {
        object,
        failure: `cannot remove ${describe(object)}: ${refusal(error, isSecret(object))}`,
      });
    }
  };
  await Promise.all(suspects.map(giveUp));
  return lingering;
}

async function release(context: Context, object: KubeObject): Promise<Lingering | undefined> {
  const { member, ledger, signal } = context;
  const changed = { object, failure: `${describe(object)} changed while it was being removed` };
  if (Object.keys(marks.claimsOn(object)).length > 1) {
    return writeClaim(context, object, null).then(
      () => undefined,
      (error: unknown) =>
        isGone(error, refOf(object)) ? undefined : hasStatus(error, 409) ? changed : Promise.reject(error),
    );
  }
  if (isTerminating(object)) return { object };
  const outcome = await member.delete(object, { propagation: propagationFor(object), signal });
  if (outcome === "changed") return changed;
  const message = `deleted ${describe(object)}, which no source needs any more`;
  if (outcome === "accepted")
    ledger.tell({ ref: refOf(object), local: object }, { reason: "CompanionDeleted", message });
  const left = await member.get(refOf(object), { metadataOnly: true, signal });
  return left?.metadata.uid === object.metadata.uid ? { object: left } : undefined;
}
