import { KEEP } from "../marks.ts";
import { MIRROR_PREFIX } from "../mirror.ts";
import { describe, groupKind, keyOf, type KubeObject, type Ref } from "../object.ts";
import { elementsOf } from "../path.ts";
import type { LabelSelector } from "../selector.ts";
import { matchesAdopt, reasonNotToAdopt } from "./adopt.ts";

/** Label on copies and companions: the uid of the hub that they come from. */
export const HUB_LABEL = `${MIRROR_PREFIX}hub`;
/** Label on a copy: its Mirror's name. */
export const MIRROR_NAME_LABEL = `${MIRROR_PREFIX}name`;
/** With a Mirror's name, a label on each companion that the Mirror needs. The value is that Mirror's uid. */
export const CLAIM_PREFIX = `needed-by.${MIRROR_PREFIX}`;

/** Holds the object's own name, so that a user's clone of a copy, with all its marks, is not taken for ours. */
const SOURCE = `${MIRROR_PREFIX}source`;
const SOURCE_UID = `${MIRROR_PREFIX}source-uid`;
const MIRROR_UID = `${MIRROR_PREFIX}uid`;
const COMPANIONS = `${MIRROR_PREFIX}companions`;
/** Set by a user on a local object, with a Mirror's name, to hand the object over to it. */
export const ADOPT = `${MIRROR_PREFIX}adopt`;

/** Identifies a Mirror. A later Mirror of the same name has another `uid`, so it does not delete orphaned copies. */
export interface MirrorIdentity {
  name: string;
  uid: string;
  hub: string;
  /** Selects an older agent's objects. */
  adopt?: LabelSelector;
}

export interface Marks {
  labels: Record<string, string>;
  annotations: Record<string, string>;
}

/** How a copy's annotation lists a companion: `Kind.group/name`. */
export function companionEntry(companion: Ref): string {
  return `${groupKind(companion)}/${companion.name}`;
}

export function companionMarks(hub: string, original: KubeObject): Marks {
  return {
    labels: { [HUB_LABEL]: hub },
    annotations: { [SOURCE]: keyOf(original.metadata), [SOURCE_UID]: original.metadata.uid },
  };
}

/** A copy lists its companions, so that they stay for as long as it does, whatever has become of its source. */
export function copyMarks(mirror: MirrorIdentity, source: KubeObject, companions: readonly string[]): Marks {
  const { labels, annotations } = companionMarks(mirror.hub, source);
  return {
    labels: { ...labels, [MIRROR_NAME_LABEL]: mirror.name },
    annotations: {
      ...annotations,
      [MIRROR_UID]: mirror.uid,
      ...(companions.length > 0 && { [COMPANIONS]: JSON.stringify(companions.toSorted()) }),
    },
  };
}

/** False only if `local` is marked as made from an earlier object of the same name. A missing mark does not show that. */
export function isMadeFrom(local: KubeObject, original: KubeObject): boolean {
  return (local.metadata.annotations?.[SOURCE_UID] ?? original.metadata.uid) === original.metadata.uid;
}

export function companionEntries(copy: KubeObject): string[] {
  try {
    const listed: unknown = JSON.parse(copy.metadata.annotations?.[COMPANIONS] ?? "[]");
    return elementsOf(listed).filter((id) => typeof id === "string");
  } catch {
    // Somebody has edited the annotation. It is put back like any other drift.
    return [];
  }
}

/** The companions that a copy lists, as `identify` names them. */
export function listedCompanions(copy: KubeObject): string[] {
  const { namespace } = copy.metadata;
  return companionEntries(copy).map((entry) => (namespace ? entry.replace("/", `/${namespace}/`) : entry));
}

/** The label by which this Mirror says that it needs a companion. */
export function neededByLabel(mirror: MirrorIdentity): Record<string, string> {
  return { [CLAIM_PREFIX + mirror.name]: mirror.uid };
}

/** A merge patch of metadata that makes an object this Mirror's companion. */
export function claimMarks(mirror: MirrorIdentity, local: KubeObject) {
  return {
    labels: { [HUB_LABEL]: mirror.hub, ...neededByLabel(mirror) },
    annotations: { [SOURCE]: keyOf(local.metadata), [ADOPT]: null },
  };
}

/** The labels by which Mirrors say that they need this companion. */
export function claimsOn(companion: KubeObject): Record<string, string> {
  return Object.fromEntries(
    Object.entries(companion.metadata.labels ?? {}).filter(([key]) => key.startsWith(CLAIM_PREFIX)),
  );
}

/** Only our keep mark counts, since it is never copied. Another tool's mark may have been copied from the hub's object. */
export function isKept({ metadata }: KubeObject): boolean {
  return metadata.annotations?.[KEEP] === "true" || metadata.labels?.[KEEP] === "true";
}

/** Whether any Mirror has marked this object as its copy or companion. */
export const isMarked = ({ metadata }: KubeObject) => metadata.annotations?.[SOURCE] === keyOf(metadata);

/** A missing label is drift, and the copy is still ours. A label that names another hub or Mirror means that it is not. */
export function isOurCopy(local: KubeObject, mirror: MirrorIdentity): boolean {
  const { labels, annotations } = local.metadata;
  const labelled =
    (labels?.[HUB_LABEL] ?? mirror.hub) === mirror.hub && (labels?.[MIRROR_NAME_LABEL] ?? mirror.name) === mirror.name;
  return labelled && isMarked(local) && annotations?.[MIRROR_UID] === mirror.uid;
}

/** Whether this is a companion from our hub, whichever Mirrors need it. */
export function isCompanion(local: KubeObject, mirror: MirrorIdentity): boolean {
  const { labels } = local.metadata;
  return isMarked(local) && labels?.[HUB_LABEL] === mirror.hub && labels[MIRROR_NAME_LABEL] === undefined;
}

export function isClaimed(local: KubeObject, mirror: MirrorIdentity): boolean {
  return isCompanion(local, mirror) && local.metadata.labels?.[CLAIM_PREFIX + mirror.name] === mirror.uid;
}

/** Whether this Mirror, or an earlier Mirror of the same name, made `local` from this source. */
export function isCopyOf(local: KubeObject, mirror: MirrorIdentity, source: KubeObject): boolean {
  const { labels } = local.metadata;
  const inherited = isMarked(local) && labels?.[HUB_LABEL] === mirror.hub && labels[MIRROR_NAME_LABEL] === mirror.name;
  return (inherited || isOurCopy(local, mirror)) && isMadeFrom(local, source);
}

/** An object that is already ours cannot be handed over, or it would alternate between copy and companion. */
function isHandedOver(local: KubeObject, mirror: MirrorIdentity): boolean {
  return local.metadata.annotations?.[ADOPT] === mirror.name && !isOurCopy(local, mirror) && !isClaimed(local, mirror);
}

/** The selector never takes another Mirror's object, which has the same copied labels as the old agent's. */
function isAdopted(local: KubeObject, { adopt }: MirrorIdentity): boolean {
  return !isMarked(local) && matchesAdopt(adopt, local) && !reasonNotToAdopt(local);
}

/** Whether a local object may be written as this source's copy. That includes a copy that a namesake Mirror orphaned. */
export function mayBeCopy(local: KubeObject, mirror: MirrorIdentity, source: KubeObject): boolean {
  return isCopyOf(local, mirror, source) || isHandedOver(local, mirror) || isAdopted(local, mirror);
}

export function mayBeCompanion(local: KubeObject, mirror: MirrorIdentity): boolean {
  return isCompanion(local, mirror) || isHandedOver(local, mirror) || isAdopted(local, mirror);
}

/** Why a local object is in the way, and what to do about it. */
export function describeConflict(local: KubeObject, mirror: MirrorIdentity): string {
  const { [HUB_LABEL]: hub, [MIRROR_NAME_LABEL]: owner } = local.metadata.labels ?? {};
  let whose = "is another Mirror's companion";
  if (!isMarked(local) && matchesAdopt(mirror.adopt, local)) whose = `is not adopted, as ${reasonNotToAdopt(local)}`;
  else if (!hub || !isMarked(local))
    whose = `was not made by a Mirror${mirror.adopt ? ", and adopt does not match it" : ""}`;
  else if (hub !== mirror.hub) whose = `comes from another hub (${hub})`;
  else if (owner === mirror.name) whose = "was left by an earlier source of that name";
  else if (owner) whose = `belongs to Mirror ${owner}`;
  return `${describe(local)} exists in the member and ${whose}: delete it, or annotate it ${ADOPT}=${mirror.name}`;
}
