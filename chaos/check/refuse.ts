// What a Protection with `onDelete: Refuse` promises, for the one form that a run uses: Vaults, selected by a label.
import type { Change, Place, Version } from "../history.ts";
import { covers, isReleased } from "./meaning.ts";
import { DEFINITIONS, GROUP, POLICY_RESOURCES, type Timeline } from "./timeline.ts";

export const PROTECTIONS = "protections";
export const VAULTS = "vaults";
export const GUARD: Place = { resource: PROTECTIONS, namespace: "", name: "vaults" };
export const GUARD_POLICY: Place = { ...GUARD, resource: POLICY_RESOURCES[0]!, name: "lastrites.protection.vaults" };

/** A policy that has been stored is taken to be in force after this long. */
export const POLICY_SETTLES_MS = 5000;

function targetsAt(member: Timeline, revision: number): Version[] {
  const guard = member.at(GUARD, revision);
  return member.list(VAULTS, revision).filter((vault) => guard && covers(guard, vault) && !isReleased(guard, vault));
}

/** The Vaults that own a target other than themselves, directly or through other Vaults. */
export function ownersAt(member: Timeline, revision: number): Version[] {
  const vaults = member.list(VAULTS, revision);
  const owners = targetsAt(member, revision).flatMap((target) => {
    const reached = new Set([target]);
    for (const { owner } of reached) for (const vault of vaults) if (vault.uid === owner) reached.add(vault);
    return [...reached].slice(1);
  });
  return [...new Set(owners)];
}

export const isListed = (policy: Change | undefined, { uid }: Version) =>
  policy !== undefined && !policy.gone && (policy.spec.uids as string[]).includes(uid);

const isTarget = (member: Timeline, revision: number, object: Version) =>
  targetsAt(member, revision).some(({ uid }) => uid === object.uid);

/** Whether deleting the object would delete a target. */
export const takesTarget = (member: Timeline, revision: number, object: Version) =>
  isTarget(member, revision, object) || takesOtherTarget(member, revision, object);

function takesOtherTarget(member: Timeline, revision: number, { resource, name, uid }: Version): boolean {
  const targets = targetsAt(member, revision);
  if (resource === DEFINITIONS) return name === `${VAULTS}.${GROUP}` && targets.length > 0;
  if (resource === "namespaces") return targets.some(({ namespace }) => namespace === name);
  return resource === VAULTS && ownersAt(member, revision).some((vault) => vault.uid === uid);
}

/**
 * Whether the server had to refuse this delete. For a target, the policy only has to exist. What would take another target is
 * covered after a delay, so it counts if it has done so ever since a rest, or since the policy first listed it.
 */
export function hadToRefuse(member: Timeline, rests: number[], object: Version, deletion: Change): boolean {
  const before = deletion.revision - 1;
  const isSettled = (revision: number) =>
    revision <= before && (member.at(GUARD_POLICY, revision)?.time ?? Infinity) < deletion.time - POLICY_SETTLES_MS;
  const policies = member.of(GUARD_POLICY);
  if (isTarget(member, before, object)) return policies.some(({ revision }) => isSettled(revision));
  const firstListed = policies.find((policy) => isListed(policy, object))?.revision ?? Infinity;
  const since = Math.max(...[...rests, firstListed].filter(isSettled));
  const changes = member.places(VAULTS).flatMap((place) => member.of(place).map(({ revision }) => revision));
  const revisions = [since, ...changes.filter((revision) => revision > since && revision <= before)];
  return since > 0 && revisions.every((revision) => takesOtherTarget(member, revision, object));
}
