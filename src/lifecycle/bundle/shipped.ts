import { isDeepStrictEqual } from "node:util";
import type { LoadedManifest } from "../../kube/manifests/read.ts";
import { isAddressable } from "../../kube/url.ts";
import { LastritesError } from "../../model/errors.ts";
import { isCrd, isSecret, type ApiResource } from "../../model/kinds.ts";
import { describe, groupKind, identify, isRecord, type Kind, type Manifest, type Ref } from "../../model/object.ts";
import { childAt, elementsOf, textOf } from "../../model/path.ts";
import { idOf, marksOf, type Parent } from "./applyset.ts";

/** An object, or what `readManifests` gives for one. */
export type BundleInput = Manifest | (Manifest & Record<string, unknown>) | LoadedManifest;

/** An object of the bundle, placed in its namespace and marked. */
export interface Shipped {
  ref: Ref;
  manifest: Manifest & Kind & Record<string, unknown>;
  /** Its file and line, or its place in the list. */
  origin: string;
}

/** Left in a manifest that was saved from a cluster, these would make the apply fail, or name another object. */
const SERVER_FIELDS = ["uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink"];
const DELETION_FIELDS = ["deletionTimestamp", "deletionGracePeriodSeconds"];

function isLoaded(input: BundleInput): input is LoadedManifest {
  return "manifest" in input && !("kind" in input);
}

/** The files that were read together with these inputs, and had no objects. */
export function emptyFilesIn(inputs: readonly BundleInput[]): string[] {
  const lists = new Set(inputs.filter(isLoaded).map(({ emptyFiles }) => emptyFiles));
  return [...lists].flatMap((files) => files ?? []);
}

/** A copy of each input, as JSON. */
export function copyInputs(inputs: readonly BundleInput[]): Omit<Shipped, "ref">[] {
  return inputs.map((input, index) => {
    const loaded = isLoaded(input) ? input : undefined;
    const origin = loaded ? `${loaded.file}:${loaded.line}` : `manifests[${index}]`;
    const manifest = JSON.parse(JSON.stringify(loaded?.manifest ?? input)) as Shipped["manifest"];
    if (!manifest.apiVersion || !manifest.kind) throw invalid(origin, "an object needs an apiVersion and a kind");
    return { manifest, origin };
  });
}

/** The kinds that a CRD defines, one for each version that it serves. */
export function kindsDefinedBy(crd: Kind): (Kind & { namespaced: boolean })[] {
  const spec = isCrd(crd) ? childAt(crd, "spec") : undefined;
  return elementsOf(childAt(spec, "versions"))
    .filter((version) => childAt(version, "served") === true)
    .map((version) => ({
      apiVersion: `${textOf(childAt(spec, "group"))}/${textOf(childAt(version, "name"))}`,
      kind: textOf(childAt(childAt(spec, "names"), "kind")) ?? "",
      namespaced: childAt(spec, "scope") === "Namespaced",
    }));
}

/** Places and marks each object. `resources` must have every kind. Identical duplicates count once. */
export function prepare(
  copies: readonly Omit<Shipped, "ref">[],
  parent: Parent,
  resources: readonly Pick<ApiResource, "apiVersion" | "kind" | "namespaced">[],
): Shipped[] {
  const id = idOf(parent);
  const namespaced = new Set(resources.filter((resource) => resource.namespaced).map(groupKind));
  const shipped = new Map<string, Shipped>();
  for (const { manifest, origin } of copies) {
    const { apiVersion, kind, metadata = {} } = manifest;
    const { name = "", labels, annotations } = metadata;
    if (!isAddressable(name)) {
      const hint = "generateName" in metadata ? ": the next sync could not find a generated one" : "";
      throw invalid(origin, `this ${kind} needs a valid metadata.name${hint}`);
    }
    const namespace = namespaced.has(groupKind(manifest)) ? metadata.namespace || parent.namespace : undefined;
    const ref = { apiVersion, kind, ...(namespace && { namespace }), name };
    const identity = identify(ref);
    if (identity === identify(parent)) {
      throw invalid(origin, `${describe(ref)} is where the bundle is recorded: give the bundle another name`);
    }
    // The server itself reads the bounds in a CRD's schema as floats, so rounding them does no harm.
    if (!isCrd(ref) && hasRoundedInteger(manifest)) {
      throw invalid(origin, `${describe(ref)} has an integer beyond 2^53, which would be rounded`);
    }
    for (const field of [...SERVER_FIELDS, ...DELETION_FIELDS]) Reflect.deleteProperty(metadata, field);
    if (isSecret(ref)) foldStringData(manifest, origin);
    const marks = marksOf(ref, id);
    manifest.metadata = {
      ...metadata,
      namespace,
      labels: { ...labels, ...marks.labels },
      annotations: { ...annotations, ...marks.annotations },
    };
    const first = shipped.get(identity);
    if (!first) shipped.set(identity, { ref, manifest, origin });
    else if (!isDeepStrictEqual(first.manifest, manifest)) {
      throw invalid(origin, `${describe(ref)} is also at ${first.origin}, and the two differ`);
    }
  }
  return [...shipped.values()];
}

/** The server does not track who wrote `stringData`, so a key dropped from it would stay in the Secret. */
function foldStringData(secret: Record<string, unknown>, origin: string): void {
  const entries = (field: string) => {
    const map = secret[field] ?? {};
    if (!isRecord(map)) throw invalid(origin, `the ${field} of this Secret is not a mapping`);
    return Object.entries(map).map(([key, value]): [string, string] => {
      const text = value ?? "";
      if (typeof text !== "string")
        throw invalid(origin, `a value in the ${field} of this Secret is not text; quote it`);
      return [key, field === "data" ? text : Buffer.from(text).toString("base64")];
    });
  };
  const data = [...entries("data"), ...entries("stringData")];
  delete secret.stringData;
  if (data.length > 0) secret.data = Object.fromEntries(data);
}

function hasRoundedInteger(value: unknown): boolean {
  if (typeof value === "number") return Math.abs(value) > Number.MAX_SAFE_INTEGER && Math.abs(value) <= 2 ** 63;
  return typeof value === "object" && value !== null && Object.values(value).some(hasRoundedInteger);
}

function invalid(origin: string, problem: string): LastritesError {
  return new LastritesError("InvalidManifest", `${origin}: ${problem}`);
}
