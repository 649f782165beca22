// What docs/rules.md and docs/mirrors.md promise, for the forms of rule and mirror that a run uses.
import type { Version } from "../history.ts";
import { pluralOf, type Timeline } from "./timeline.ts";

interface Selecting {
  kind: string;
  selector?: { matchLabels?: Record<string, string> };
}

export interface Entry {
  kind: string;
  match: { labels?: Record<string, string>; fields?: Record<string, string> };
  onDelete?: "Wait" | "Cascade" | "Refuse";
}

interface RuleSpec {
  target: Selecting;
  dependents?: Entry[];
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

export function fill(placeholder: string, target: Version): string {
  if (placeholder === "$(name)") return target.name;
  if (placeholder === "$(uid)") return target.uid;
  return String(valuesAt(target, placeholder.slice(2, -1))[0]);
}

export function pointsAt({ match }: Entry, dependent: Version, target: Version): boolean {
  return (
    [target.namespace, ""].includes(dependent.namespace) &&
    Object.entries(match.labels ?? {}).every(([key, value]) => dependent.labels[key] === fill(value, target)) &&
    Object.entries(match.fields ?? {}).every(([path, value]) => valuesAt(dependent, path).includes(fill(value, target)))
  );
}

export function dependentsAt(member: Timeline, revision: number, entry: Entry, target: Version): Version[] {
  return member.list(pluralOf(entry), revision, target.namespace).filter((one) => pointsAt(entry, one, target));
}

/** Whether one of these targets, other than the one being deleted, keeps a dependent from a Cascade. */
export function isShared(rule: Version, entry: Entry, dependent: Version, target: Version, all: Version[]): boolean {
  return all.some(
    (other) =>
      other.uid !== target.uid &&
      (!other.terminating || isOrphaning(other)) &&
      selects(specOf(rule).target, other) &&
      pointsAt(entry, dependent, other),
  );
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
