import { shortDigest } from "../digest.ts";
import { LastritesError } from "../errors.ts";
import { isNamespace, isSecret } from "../kinds.ts";
import { groupKind, type Kind, type KubeObject } from "../object.ts";
import type { Path } from "../path.ts";
import { formatSelector, isEmptySelector, isLabelValue, isQualifiedName, type LabelSelector } from "../selector.ts";
import {
  binder,
  parseTemplate,
  placeholdersOf,
  render,
  type Binding,
  type Placeholder,
  type Template,
} from "../template.ts";
import { cascadeProblem, namesOneTarget } from "./cascade.ts";
import { isMeta, parseClause, type Clause } from "./clause.ts";
import { parseWhenUnless, type FieldTest } from "./condition.ts";
import { parseDeadline, type Deadline } from "./deadline.ts";
import {
  finalizerOf,
  IN_USE_PREFIX,
  type DependentSpec,
  type DependentMatch,
  type RuleSpec,
  type TargetScope,
} from "./spec.ts";

/** A kind, and whether it is namespaced: undefined while the cluster does not serve it. */
export interface ScopedKind extends Kind {
  namespaced: boolean | undefined;
}

export interface DependentEntry extends ScopedKind {
  /** Changes whenever the entry could match other objects. */
  hash: string;
  selector: LabelSelector | undefined;
  /** Its `when` and `unless`. */
  condition: FieldTest;
  onDelete: "Wait" | "Cascade" | "Refuse";
  clauses: Clause[];
  /** Whether one dependent can match two targets. */
  shared: boolean;
  /** Whether two targets can have the very same queries. */
  commonQueries: boolean;
}

export interface AwaitedObject extends ScopedKind {
  name: Template;
  namespace: Template | undefined;
  placeholders: Placeholder[];
  bind(target: KubeObject): Binding[];
}

export interface RuleSource {
  name: string;
  spec: RuleSpec;
  /** The rule is being deleted. */
  withdrawing?: boolean;
  /** The rule's recorded scopes, under which objects may still carry its finalizer. */
  covered?: readonly TargetScope[];
  /** Kinds that the cluster has served. A kind that was never served may be misspelt, so its absence proves nothing. */
  servedKinds?: readonly string[];
  /** Kinds that are read in another version, since the cluster no longer serves the one that the rule names. */
  convertedKinds?: readonly string[];
}

/** A rule, parsed and checked. */
export interface Rule extends Required<RuleSource> {
  target: ScopedKind;
  finalizer: string;
  /** The second finalizer, which tells the admission policy that a target is in use. */
  mark: string;
  /** Why the rule is invalid. An invalid rule has no entries, covers no new target, and holds the targets that it has. */
  problem: string | undefined;
  entries: DependentEntry[];
  awaited: AwaitedObject[];
  /** The fields of a target that placeholders read, except its name, namespace and uid. */
  targetPaths: Path[];
  refuses: boolean;
  cascades: boolean;
  /** Whether the rule only removes an old finalizer, from live targets too. */
  retires: boolean;
  deadline: Deadline | undefined;
}

type ScopeOf = (kind: Kind) => boolean | undefined;

/** Never throws: what is wrong with a rule is its `problem`. */
export function compileRule(
  { name, spec, withdrawing = false, covered = [], servedKinds = [], convertedKinds = [] }: RuleSource,
  scopeOf: ScopeOf,
): Rule {
  const scoped = ({ apiVersion, kind }: Kind) => ({ apiVersion, kind, namespaced: scopeOf({ apiVersion, kind }) });
  const target = scoped(spec.target);
  const base = {
    name,
    spec,
    withdrawing,
    covered,
    servedKinds,
    convertedKinds,
    target,
    finalizer: finalizerOf(name, spec),
    mark: `${IN_USE_PREFIX}${name}`,
  };
  try {
    checkTopLevel(name, spec, target);
    const dependents = spec.dependents ?? [];
    const entries = dependents.map((dependent, index) =>
      at(`dependents[${index}]`, () => {
        const alone = dependents.filter((other) => groupKind(other) === groupKind(dependent)).length === 1;
        return compileEntry(index, dependent, scoped(dependent), target, alone);
      }),
    );
    const awaited = (spec.awaitDeletionOf ?? []).map((one, index) =>
      at(`awaitDeletionOf[${index}]`, () => compileAwaited(one, scoped(one), target)),
    );
    const targetPaths = [...entries.flatMap(({ clauses }) => clauses), ...awaited]
      .flatMap(({ placeholders }) => placeholders)
      .filter((placeholder) => !(["name", "namespace", "uid"] as const).some((field) => isMeta(placeholder, field)))
      .map(({ path }) => path);
    const has = (policy: DependentEntry["onDelete"]) => entries.some(({ onDelete }) => onDelete === policy);
    return {
      ...base,
      problem: undefined,
      entries,
      awaited,
      targetPaths,
      refuses: has("Refuse"),
      cascades: has("Cascade"),
      retires: entries.length === 0 && awaited.length === 0,
      deadline: at("deadline", () => spec.deadline && parseDeadline(spec.deadline)),
    };
  } catch (error) {
    if (!(error instanceof LastritesError)) throw error;
    return {
      ...base,
      problem: error.message,
      entries: [],
      awaited: [],
      targetPaths: [],
      refuses: false,
      cascades: false,
      retires: false,
      deadline: undefined,
    };
  }
}

/** Kubernetes' own finalizers, and ours, which no rule may take over. */
export const RESERVED_FINALIZER =
  /^(kubernetes|orphan|foregroundDeletion|([^/]*[.])?(kubernetes[.]io|k8s[.]io|lastrites[.]dev)(\/.*)?)$/;

export function isUsableFinalizer(finalizer: string): boolean {
  return isQualifiedName(finalizer) && !RESERVED_FINALIZER.test(finalizer);
}

function checkTopLevel(name: string, spec: RuleSpec, target: ScopedKind): void {
  check(
    isQualifiedName(`${IN_USE_PREFIX}${name}`),
    "the name must fit in a finalizer: at most 63 letters, digits, dashes and dots",
  );
  check(
    spec.finalizer === undefined || isUsableFinalizer(spec.finalizer),
    "finalizer: must be a valid name, and neither Kubernetes' own nor ours",
  );
  check(!spec.removeOnly || spec.finalizer !== undefined, "removeOnly needs finalizer: the name to remove");
  check(
    Boolean(spec.dependents?.length || spec.awaitDeletionOf?.length || spec.removeOnly),
    "a rule needs dependents or awaitDeletionOf, unless it is removeOnly",
  );
  compileTarget(spec.target, target);
}

/** Checks the target of a rule or a Protection, and gives its `when` and `unless`. Throws a `LastritesError`. */
export function compileTarget(scope: TargetScope, target: ScopedKind): FieldTest {
  const condition = at("target", () => compileCondition(scope, target));
  at("target.selector", () => formatSelector(scope.selector));
  at("target.namespaceSelector", () => formatSelector(scope.namespaceSelector));
  const clusterScoped = target.namespaced === false && !isNamespace(target);
  check(
    !clusterScoped || isEmptySelector(scope.namespaceSelector),
    `target.namespaceSelector: ${target.kind} is in no namespace`,
  );
  return condition;
}

function compileEntry(
  index: number,
  spec: DependentSpec,
  kind: ScopedKind,
  target: ScopedKind,
  alone: boolean,
): DependentEntry {
  const { selector, onDelete = "Wait", match = {}, matchAny = [match] } = spec;
  check(["Wait", "Cascade", "Refuse"].includes(onDelete), "onDelete must be Wait, Cascade or Refuse");
  check(!spec.match || !spec.matchAny, "give match or matchAny, not both");
  check(matchAny.length > 0, "matchAny is empty");
  at("selector", () => formatSelector(selector));
  const clauses = matchAny.map((one, position) => {
    const clause = parseClause(`${index}.${position}`, one, namespaceOf(one, kind, target));
    checkPlaceholders(clause.placeholders, target);
    checkComparisons(clause, kind);
    if (onDelete === "Cascade") {
      const stays = clause.namespace?.length === 1 && isMeta(clause.namespace[0], "namespace");
      const problem = cascadeProblem(clause, { kind, selector, leavesNamespace: target.namespaced === true && !stays });
      check(!problem, problem ?? "");
    }
    return clause;
  });
  const commonQueries = !clauses.some((clause) => namesOneTarget(clause, target.namespaced !== false));
  const shared = !alone || clauses.length > 1 || commonQueries;
  const hash = shortDigest([groupKind(kind), selector, matchAny, spec.when, spec.unless]);
  return { ...kind, hash, selector, condition: compileCondition(spec, kind), onDelete, clauses, shared, commonQueries };
}

function compileCondition(spec: Pick<TargetScope, "when" | "unless">, kind: Kind): FieldTest {
  const condition = parseWhenUnless(spec);
  for (const path of condition.paths) checkReadable(path, kind);
  return condition;
}

function namespaceOf({ namespace }: DependentMatch, kind: ScopedKind, target: ScopedKind): string | undefined {
  if (namespace === "*") return undefined;
  check(namespace !== "", 'namespace is empty: leave it out, or write "*" for all');
  if (kind.namespaced === false) {
    check(namespace === undefined, `${kind.kind} is in no namespace, so namespace must be left out`);
    return undefined;
  }
  return namespace ?? (isNamespace(target) ? "$(name)" : target.namespaced === false ? undefined : "$(namespace)");
}

function compileAwaited(
  spec: { name: string; namespace?: string },
  kind: ScopedKind,
  target: ScopedKind,
): AwaitedObject {
  const text = namespaceOf(spec, kind, target);
  check(text !== undefined || !kind.namespaced, `${kind.kind} is namespaced, so one namespace must be given`);
  const [name, namespace] = [parseTemplate(spec.name), text === undefined ? undefined : parseTemplate(text)];
  const placeholders = placeholdersOf(name, namespace);
  checkPlaceholders(placeholders, target);
  return { ...kind, name, namespace, placeholders, bind: binder(placeholders) };
}

function checkPlaceholders(placeholders: Placeholder[], target: ScopedKind): void {
  const namespaced = placeholders.some((placeholder) => isMeta(placeholder, "namespace"));
  check(
    !namespaced || target.namespaced !== false,
    `$(namespace) is always empty, since ${target.kind} is in no namespace`,
  );
  for (const { path } of placeholders) checkReadable(path, target);
}

function checkComparisons({ labels, fields }: Clause, kind: Kind): void {
  const sample = (template: Template) =>
    render(template, new Map(placeholdersOf(template).map(({ source }) => [source, "x"])))!;
  for (const { key, value = [] } of labels) {
    check(isQualifiedName(sample(key)), `no label can have a key like ${JSON.stringify(sample(key))}`);
    check(isLabelValue(sample(value)), `no label can have a value like ${JSON.stringify(sample(value))}`);
  }
  for (const { path } of fields) checkReadable(path, kind);
}

function checkReadable([root, field, key]: Path, kind: Kind): void {
  const copy = field === "annotations" && (key === undefined || String(key).endsWith("last-applied-configuration"));
  const safe = root === "type" || root === "immutable" || (root === "metadata" && field !== undefined && !copy);
  check(!isSecret(kind) || safe, "a rule may not read the data of a Secret");
}

function check(condition: boolean, problem: string): void {
  if (!condition) throw new LastritesError("InvalidRule", problem);
}

function at<T>(field: string, compile: () => T): T {
  try {
    return compile();
  } catch (error) {
    throw error instanceof LastritesError ? new LastritesError("InvalidRule", `${field}: ${error.message}`) : error;
  }
}
