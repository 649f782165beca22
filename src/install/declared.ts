import * as z from "zod";
import { toDotPath } from "zod/v4/core";
import type { LoadedManifest } from "../kube/manifests/read.ts";
import { LastritesError } from "../model/errors.ts";
import { isCrd } from "../model/kinds.ts";
import { MIRROR, type MirrorSpec } from "../model/mirror.ts";
import { groupKind, groupOf } from "../model/object.ts";
import { compileProtection } from "../model/protection/protection.ts";
import { PROTECTION, type ProtectionSpec } from "../model/protection/spec.ts";
import { compileRule } from "../model/rules/rule.ts";
import { DELETION_RULE, type RuleSpec } from "../model/rules/spec.ts";
import { customResourceDefinitions } from "../operator/crds.ts";

interface Declaration<Spec> {
  name: string;
  spec: Spec;
  /** `file:line: DeletionRule name`, to start a message with. */
  where: string;
}

/** The rules, Mirrors, Protections and CRDs in some files. Other objects are skipped, so a whole chart can be piped in. */
interface Declared {
  rules: Declaration<RuleSpec>[];
  mirrors: Declaration<MirrorSpec>[];
  protections: Declaration<ProtectionSpec>[];
  /** The plural of each kind that a CRD defines, by `groupKind`. */
  plurals: Map<string, string>;
}

const NAME = /^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$/;
const dnsName = z.string().regex(NAME, "must be lower-case letters, digits, dashes and dots");
const definition = z.object({
  spec: z.object({ group: dnsName, names: z.object({ kind: z.string(), plural: dnsName }) }),
});

/** Throws, with the file and line, for whatever would give the wrong rights. */
export function declaredIn(loaded: readonly LoadedManifest[]): Declared {
  const declared: Declared = { rules: [], mirrors: [], protections: [], plurals: new Map() };
  const schemas = new Map(
    customResourceDefinitions().map(({ spec }) => [`${spec.names.kind}.${spec.group}`, schemaOf(spec)]),
  );
  const seen = new Map<string, string>();
  for (const { manifest, file, line } of loaded) {
    const { name = "" } = manifest.metadata;
    const where = `${file}:${line}: ${manifest.kind} ${name}`.trimEnd();
    const fault = (problem: string) => new LastritesError("InvalidManifest", `${where}: ${problem}`);
    const parse = <T>(schema: z.ZodType<T>): T => {
      const { data, error } = schema.safeParse(withoutNulls(manifest));
      if (error) throw fault(error.issues.map(({ path, message }) => `${toDotPath(path)}: ${message}`)[0]!);
      return data;
    };
    if (isCrd(manifest)) {
      const { group, names } = parse(definition).spec;
      declared.plurals.set(`${names.kind}.${group}`, names.plural);
    }
    const schema = schemas.get(groupKind(manifest));
    if (!schema && groupOf(manifest.apiVersion) === groupOf(MIRROR.apiVersion)) {
      throw fault("the kind must be DeletionRule, Mirror or Protection");
    }
    if (!schema) continue;
    const { spec } = parse(z.object({ metadata: z.object({ name: dnsName }), spec: schema }));
    const first = seen.get(`${manifest.kind} ${name}`);
    if (first) throw fault(`there is another of that name at ${first}`);
    seen.set(`${manifest.kind} ${name}`, `${file}:${line}`);
    if (manifest.kind === MIRROR.kind) declared.mirrors.push({ name, spec: spec as MirrorSpec, where });
    if (manifest.kind === PROTECTION.kind) {
      const { problem } = compileProtection(name, spec as ProtectionSpec);
      if (problem) throw fault(problem);
      declared.protections.push({ name, spec: spec as ProtectionSpec, where });
    }
    if (manifest.kind === DELETION_RULE.kind) {
      const { problem } = compileRule({ name, spec: spec as RuleSpec }, () => undefined);
      if (problem) throw fault(problem);
      declared.rules.push({ name, spec: spec as RuleSpec, where });
    }
  }
  return declared;
}

/** The definition's own schema of `spec`, made strict as kubectl is: a mistyped `names` would widen a right. */
function schemaOf({ versions }: ReturnType<typeof customResourceDefinitions>[number]["spec"]): z.ZodType {
  const strict = JSON.parse(JSON.stringify(versions[0]!.schema.openAPIV3Schema), (_, node: { type?: unknown } | null) =>
    node?.type === "object" && "properties" in node ? { ...node, additionalProperties: false } : node,
  ) as { properties: { spec: z.core.JSONSchema.JSONSchema } };
  return z.fromJSONSchema(strict.properties.spec, { defaultTarget: "openapi-3.0" });
}

/** The server drops a field that a template left empty. */
function withoutNulls(manifest: object): unknown {
  return JSON.parse(JSON.stringify(manifest, (_, value: unknown) => value ?? undefined));
}
