import { groupOf, type KubeObject } from "../object.ts";
import { parsePath, type Path } from "../path.ts";
import { parseClause, type Clause } from "../rules/clause.ts";
import { parseCondition, type FieldTest, type ConditionSpec } from "../rules/condition.ts";
import { formatSelector } from "../selector.ts";
import { binder, parseTemplate, placeholdersOf, type Binding, type Template } from "../template.ts";
import { atField, ProfileFault } from "./fault.ts";
import type { RelatedSpec } from "./spec.ts";
import { fitsWildcard } from "./wildcard.ts";

/** Some objects that a profile names, parsed. The subject is the target, or the object that `via` leads to. */
export interface Related {
  spec: RelatedSpec;
  /** Undefined for the subject's own API group. */
  apiVersion: Template | undefined;
  kinds: Template[];
  /** The values of the placeholders in `apiVersion` and `kinds`. */
  bindKind(subject: KubeObject): Binding[];
  /** A clause has no namespace unless its `match` names one: the default depends on the kind that is served. */
  clauses: { clause: Clause; everywhere: boolean }[];
  /** `when` and `unless` together. */
  filter: FieldTest;
  /** The fields that are read of these objects, and of the subject. */
  paths: Path[];
  subjectPaths: Path[];
}

type KindSpec = Pick<RelatedSpec, "apiVersion" | "kind">;

export function parseRelated(spec: RelatedSpec, subject: KindSpec, field: Path): Related {
  const template = (key: string, text: string) => atField([...field, key], () => parseTemplate(text));
  if (spec.apiVersion !== undefined) checkApiVersion(spec.apiVersion, [...field, "apiVersion"]);
  if (spec.match && spec.matchAny) throw new ProfileFault([...field, "matchAny"], "give match or matchAny, not both");
  if (spec.matchAny?.length === 0) throw new ProfileFault([...field, "matchAny"], "must not be an empty list");
  atField([...field, "selector"], () => formatSelector(spec.selector));
  const apiVersion = spec.apiVersion === undefined ? undefined : template("apiVersion", spec.apiVersion);
  const kinds = [spec.kind].flat().map((kind) => template("kind", kind));
  const kindPlaceholders = placeholdersOf(apiVersion, ...kinds);
  for (const { path } of kindPlaceholders) checkReadable(path, subject, field);
  const clauses = (spec.matchAny ?? [spec.match ?? {}]).map((match, index) => {
    const here = spec.matchAny ? [...field, "matchAny", index] : [...field, "match"];
    checkFields(match.fields, spec, here);
    const everywhere = match.namespace === "*";
    const clause = atField(here, () => parseClause("", match, everywhere ? undefined : match.namespace));
    for (const { path } of clause.placeholders) checkReadable(path, subject, here);
    return { clause, everywhere };
  });
  const filter = parseFilter(spec, spec, field);
  return {
    spec,
    apiVersion,
    kinds,
    bindKind: binder(kindPlaceholders),
    clauses,
    filter,
    paths: [...filter.paths, ...clauses.flatMap(({ clause }) => clause.fields.map(({ path }) => path))],
    subjectPaths: [...kindPlaceholders, ...clauses.flatMap(({ clause }) => clause.placeholders)].map(
      ({ path }) => path,
    ),
  };
}

/** The `when` and `unless` of `spec` as one condition on objects of `kind`. */
export function parseFilter(
  { when, unless }: { when?: ConditionSpec; unless?: ConditionSpec },
  kind: KindSpec,
  field: Path,
): FieldTest {
  const [wanted, unwanted] = [parseAt(when, kind, [...field, "when"]), parseAt(unless, kind, [...field, "unless"])];
  return {
    paths: [...(wanted?.paths ?? []), ...(unwanted?.paths ?? [])],
    holds: (object) => (wanted?.holds(object) ?? true) && !unwanted?.holds(object),
  };
}

export function parseAt(spec: ConditionSpec | undefined, kind: KindSpec, field: Path): FieldTest | undefined {
  checkFields(spec?.fields, kind, field);
  return spec && atField(field, () => parseCondition(spec));
}

/** `example.com` with no version would be read as a version of the core group, and match nothing. */
export function checkApiVersion(apiVersion: string, field: Path): void {
  if (/^(v1|\*|\$\([^)]*\)|[^/\s]+\/[^/\s]+)$/.test(apiVersion)) return;
  throw new ProfileFault(field, 'must be a group and a version, such as example.com/v1 or "example.com/*", or v1');
}

/** The group part of an `apiVersion` that may have wildcards. A lone `*` is every group. */
export function groupPattern(apiVersion: string): string {
  return apiVersion === "*" ? "*" : groupOf(apiVersion);
}

function checkFields(fields: object | undefined, kind: KindSpec, field: Path): void {
  for (const key of Object.keys(fields ?? {})) {
    const here = [...field, "fields", key];
    checkReadable(
      atField(here, () => parsePath(key)),
      kind,
      here,
    );
  }
}

/** A kind with a wildcard or a placeholder may turn out to be Secret, so it gets the same refusal. */
function checkReadable([root, field, key]: Path, { apiVersion, kind }: KindSpec, at: Path): void {
  const open = (text: string) => text.replace(/\$\([^)]*\)/g, "*");
  const core = apiVersion === undefined || fitsWildcard(groupPattern(open(apiVersion)), "");
  const secret = core && [kind].flat().some((name) => fitsWildcard(open(name), "Secret"));
  const copy = root === "metadata" && field === "annotations" && String(key).endsWith("last-applied-configuration");
  if (secret && (root === "data" || root === "stringData" || copy)) {
    throw new ProfileFault(at, "a profile may not read the data of a Secret");
  }
}
