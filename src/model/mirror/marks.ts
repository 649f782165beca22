import { KEEP } from "../marks.ts";
import { MIRROR_PREFIX } from "../mirror.ts";
import { describe, groupKind, keyOf, type Kind, type KubeObject } from "../object.ts";
import { elementsOf } from "../path.ts";

/** Label on copies and companions: the uid of the hub that they come from. */
export const HUB_LABEL = `${MIRROR_PREFIX}hub`;
/** Label on a copy: its Mirror's name. */
export const NAME_LABEL = `${MIRROR_PREFIX}name`;
/** With a Mirror's name, a label on each companion that it needs. The value is that Mirror's uid. */
export const CLAIM_PREFIX = `needed-by.${MIRROR_PREFIX}`;

/** The name is on record so that a user's clone of a copy, marks and all, is not taken for ours. */
const SOURCE = `${MIRROR_PREFIX}source`;
const SOURCE_UID = `${MIRROR_PREFIX}source-uid`;
const MIRROR_UID = `${MIRROR_PREFIX}uid`;
const COMPANIONS = `${MIRROR_PREFIX}companions`;
/** Set by a user on a local object, with a Mirror's name, to hand the object over to it. */
export const ADOPT = `${MIRROR_PREFIX}adopt`;

/** One Mirror, for as long as it exists: a namesake has another `uid`, and so does not delete what this one orphaned. */
export interface Identity {
  name: string;
  uid: string;
  hub: string;
}

export interface Marks {
  labels: Record<string, string>;
  annotations: Record<string, string>;
}

/** Names a companion within its namespace. */
export function companionId(kind: Kind, name: string): string {
  return `${groupKind(kind)}/${name}`;
}

export function companionMarks(hub: string, original: KubeObject): Marks {
  return {
    labels: { [HUB_LABEL]: hub },
    annotations: { [SOURCE]: keyOf(original.metadata), [SOURCE_UID]: original.metadata.uid },
  };
}

/** A copy lists its companions, so that they stay for as long as it does, whatever has become of its source. */
export function copyMarks(me: Identity, source: KubeObject, companions: readonly string[]): Marks {
  const { labels, annotations } = companionMarks(me.hub, source);
  return {
    labels: { ...labels, [NAME_LABEL]: me.name },
    annotations: {
      ...annotations,
      [MIRROR_UID]: me.uid,
      ...(companions.length > 0 && { [COMPANIONS]: JSON.stringify(companions.toSorted()) }),
    },
  };
}

/** False if it was made from an earlier object of the same name. A mark that is missing proves nothing of the sort. */
export function isMadeFrom(local: KubeObject, original: KubeObject): boolean {
  return (local.metadata.annotations?.[SOURCE_UID] ?? original.metadata.uid) === original.metadata.uid;
}

export function companionsOf(copy: KubeObject): string[] {
  try {
    const listed: unknown = JSON.parse(copy.metadata.annotations?.[COMPANIONS] ?? "[]");
    return elementsOf(listed).filter((id) => typeof id === "string");
  } catch {
    // Somebody has edited it, which is drift like any other.
    return [];
  }
}

/** The labels by which Mirrors say that they need this companion. */
export function claimsOn(companion: KubeObject): Record<string, string> {
  return Object.fromEntries(
    Object.entries(companion.metadata.labels ?? {}).filter(([key]) => key.startsWith(CLAIM_PREFIX)),
  );
}

/** Our own marks are never copied, so this one was set here. Other tools' keep marks may speak of the hub's object. */
export function isKept({ metadata }: KubeObject): boolean {
  return metadata.annotations?.[KEEP] === "true" || metadata.labels?.[KEEP] === "true";
}

const isMarked = ({ metadata }: KubeObject) => metadata.annotations?.[SOURCE] === keyOf(metadata);

/** A label that was taken off is drift. One that names somebody else is not. */
export function isOurCopy(local: KubeObject, me: Identity): boolean {
  const { labels, annotations } = local.metadata;
  const labelled = (labels?.[HUB_LABEL] ?? me.hub) === me.hub && (labels?.[NAME_LABEL] ?? me.name) === me.name;
  return labelled && isMarked(local) && annotations?.[MIRROR_UID] === me.uid;
}

/** Whether this is a companion from our hub, whichever Mirrors need it. */
export function isCompanion(local: KubeObject, me: Identity): boolean {
  const { labels } = local.metadata;
  return isMarked(local) && labels?.[HUB_LABEL] === me.hub && labels[NAME_LABEL] === undefined;
}

export function isClaimed(local: KubeObject, me: Identity): boolean {
  return isCompanion(local, me) && local.metadata.labels?.[CLAIM_PREFIX + me.name] === me.uid;
}

/** Whether this Mirror, or an earlier one of its name, made this from that very source. */
export function isCopyOf(local: KubeObject, me: Identity, source: KubeObject): boolean {
  const { labels } = local.metadata;
  const inherited = isMarked(local) && labels?.[HUB_LABEL] === me.hub && labels[NAME_LABEL] === me.name;
  return (inherited || isOurCopy(local, me)) && isMadeFrom(local, source);
}

/** What is ours already cannot be handed to us: it would be a copy and a companion by turns. */
function isHandedOver(local: KubeObject, me: Identity): boolean {
  return local.metadata.annotations?.[ADOPT] === me.name && !isOurCopy(local, me) && !isClaimed(local, me);
}

/** Whether a local object may be written as this source's copy. One that a namesake Mirror orphaned is taken back. */
export function mayBeCopy(local: KubeObject, me: Identity, source: KubeObject): boolean {
  return isCopyOf(local, me, source) || isHandedOver(local, me);
}

export function mayBeCompanion(local: KubeObject, me: Identity): boolean {
  return isCompanion(local, me) || isHandedOver(local, me);
}

/** Why a local object is in the way, and what to do about it. */
export function describeConflict(local: KubeObject, me: Identity): string {
  const { [HUB_LABEL]: hub, [NAME_LABEL]: mirror } = local.metadata.labels ?? {};
  let whose = "is another Mirror's companion";
  if (!hub || !isMarked(local)) whose = "was not made by a Mirror";
  else if (hub !== me.hub) whose = `comes from another hub (${hub})`;
  else if (mirror === me.name) whose = "was left by an earlier source of that name";
  else if (mirror) whose = `belongs to Mirror ${mirror}`;
  return `${describe(local)} exists in the member and ${whose}: delete it, or annotate it ${ADOPT}=${me.name}`;
}
