// What docs/reference/rules.md and docs/reference/mirrors.md promise, for the forms of rule and mirror that a run uses.
import type { Version } from "../history.ts";
import { pluralOf, type Timeline } from "./timeline.ts";

interface Selecting {
  kind: string;
  selector?: { matchLabels?: Record<string, string> };
}

export interface DependentSpec {
  kind: string;
  match: { labels?: Record<string, string>; fields?: Record<string, string> };
  onDelete?: "Wait" | "Cascade" | "Refuse";
}

interface RuleSpec {
  target: Selecting;
  dependents?: DependentSpec[];
  awaitDeletionOf?: { kind: string; name: string }[];
  suspend?: boolean;
}

export const RULES = "deletionrules";
export const FINALIZER = "lastrites.dev/";
export const MARK = "in-use.lastrites.dev/";

export const specOf = (rule: Version) => rule.spec as unknown as RuleSpec;
export const entriesOf = (rule: Version) => specOf(rule).dependents ?? [];
export const rulePlace = (name: string) => ({ resource: RULES, namespace: "", name });
export const isOrphaning = (target: Version) => target.annotations["lastrites.dev/orphan"] === "true";
export const isReleased = (rule: Version, target: Version) => target.annotations["lastrites.dev/release"] === rule.name;
export const isToldToCascade = (rule: Version, target: Version) =>
  target.annotations["lastrites.dev/cascade"]?.split(",").includes(rule.name) ?? false;
export const isKept = ({ annotations }: Version) =>
  annotations["lastrites.dev/keep"] === "true" || annotations["helm.sh/resource-policy"] === "keep";

export function selects({ selector }: Selecting, { labels }: Version): boolean {
  return Object.entries(selector?.matchLabels ?? {}).every(([key, value]) => labels[key] === value);
}

/** Whether a live object is to carry the rule's finalizer. */
export function covers(rule: Version, object: Version): boolean {
  return !rule.terminating && selects(specOf(rule).target, object);
}

function valuesAt(object: Version, path: string): unknown[] {
  const field = /^\.spec\.(\w+)(\[\*\])?$/.exec(path)?.[1];
  if (!field) throw new Error(`The checker does not know the path ${path}`);
  return [object.spec[field] ?? []].flat();
}

/** What a placeholder stands for: several values if it has `[*]`. */
export function valuesOf(placeholder: string, target: Version): string[] {
  if (placeholder === "$(name)") return [target.name];
  if (placeholder === "$(uid)") return [target.uid];
  return valuesAt(target, placeholder.slice(2, -1)) as string[];
}

export const fill = (placeholder: string, target: Version) => String(valuesOf(placeholder, target)[0]);

export function pointsAt({ match }: DependentSpec, dependent: Version, target: Version): boolean {
  const hasAny = (found: unknown[], placeholder: string) =>
    valuesOf(placeholder, target).some((value) => found.includes(value));
  return (
    [target.namespace, ""].includes(dependent.namespace) &&
    Object.entries(match.labels ?? {}).every(([key, value]) => hasAny([dependent.labels[key]], value)) &&
    Object.entries(match.fields ?? {}).every(([path, value]) => hasAny(valuesAt(dependent, path), value))
  );
}

export function dependentsAt(member: Timeline, revision: number, entry: DependentSpec, target: Version): Version[] {
  return member.list(pluralOf(entry), revision, target.namespace).filter((one) => pointsAt(entry, one, target));
}

/** The other targets of the rule, among `all`, that point at this dependent too. */
export function sharersOf(
  rule: Version,
  entry: DependentSpec,
  dependent: Version,
  target: Version,
  all: Version[],
): Version[] {
  const isTarget = (other: Version) =>
    selects(specOf(rule).target, other) || (other.terminating && other.finalizers.includes(FINALIZER + rule.name));
  return all.filter((other) => other.uid !== target.uid && isTarget(other) && pointsAt(entry, dependent, other));
}

/**
 * Whether a target that shares a dependent still needs it: it is live, is orphaning, or has not reached the entry.
 * `remain` says whether an earlier entry has objects for it. In a run, only `Wait` entries come before a shared one.
 */
export function stillNeeds(
  rule: Version,
  entry: DependentSpec,
  sharer: Version,
  remain: (earlier: DependentSpec) => boolean,
): boolean {
  if (!sharer.terminating || isOrphaning(sharer)) return true;
  const earlier = entriesOf(rule).slice(0, entriesOf(rule).indexOf(entry));
  return !isReleased(rule, sharer) && earlier.some(remain);
}

export function isStillThere(
  member: Timeline,
  revision: number,
  kind: { kind: string },
  namespace: string,
  name: string,
) {
  return member.list(pluralOf(kind), revision, namespace).some((one) => one.name === name && !one.terminating);
}

export const MIRROR = { resource: "mirrors", namespace: "", name: "chaos" };
export const SOURCES = "sources";
export const COMPANIONS = "settings";

export const isHeldByMirror = ({ finalizers }: Version) =>
  finalizers.some((finalizer) => finalizer.startsWith("mirror.lastrites.dev/"));
/** The uid of the hub's object, on a copy or companion. */
export const originOf = (local: Version) => local.annotations["mirror.lastrites.dev/source-uid"];
export const companionsOf = (source: Version) => valuesAt(source, ".spec.settings[*]") as string[];

/** Whether a source is to have a copy. The run's Mirror takes its copies along when it is deleted. */
export function isWanted(mirror: Version | undefined, source: Version | undefined): boolean {
  if (!mirror || mirror.terminating || !source || source.terminating) return false;
  return selects(mirror.spec.source as Selecting, source);
}
