import { isRecord, type Manifest } from "../../model/object.ts";
import { callback, checkArgument, flag, listOf, options as optionsOf, required, text } from "../../model/options.ts";
import { faultAt, lineFinder, type ParsedDocument } from "./document.ts";
import { readFiles, type ReadManifestsOptions } from "./files.ts";
import { parseJson } from "./json.ts";

export type { ReadManifestsOptions };

/** A YAML document or JSON value, whatever it holds. */
interface RawDocument extends ParsedDocument {
  file: string;
}

/** An object, and where it was written. */
export interface LoadedManifest {
  manifest: Manifest & { apiVersion: string; kind: string; metadata: object };
  file: string;
  line: number;
  /** The other files of the same read that had no objects, if any. `syncBundle` takes them for failed renders. */
  emptyFiles?: readonly string[];
}

/**
 * The objects in these files and folders, with `List`s opened. `-` is standard input. All or nothing: the first
 * fault rejects, with its file and line.
 */
export async function readManifests(
  paths: readonly string[],
  options: ReadManifestsOptions = {},
): Promise<LoadedManifest[]> {
  checkArgument("readManifests", paths, required(listOf(text)), "the paths");
  checkArgument("readManifests", options, optionsOf({ recursive: flag, onSkipped: callback }, { shared: true }));
  const files: LoadedManifest[][] = [];
  const emptyFiles: string[] = [];
  for await (const { file, text } of readFiles(paths, options)) {
    const manifests = (await parseDocuments(text, file)).flatMap(manifestsIn);
    if (manifests.length === 0) emptyFiles.push(file);
    files.push(manifests);
  }
  return emptyFiles.length > 0 ? files.flat().map((loaded) => ({ ...loaded, emptyFiles })) : files.flat();
}

/** The documents that are not empty, whatever their shape. */
export async function parseDocuments(saved: string, file: string): Promise<RawDocument[]> {
  // Files that were joined with `cat` have a byte order mark each.
  const text = saved.replace(/\r\n?/g, "\n").replace(/^\uFEFF+/gm, "");
  const nul = text.indexOf("\0");
  if (nul >= 0) throw faultAt(file, lineFinder(text)(nul), "a NUL byte: this is not UTF-8 text; save it as UTF-8");
  const documents = parseJson(text, file) ?? (await import("./yaml.ts")).parseYaml(text, file);
  return documents.map((document) => ({ ...document, file }));
}

/** The document itself, or the items of a list. */
export function manifestsIn({ value, file, line, itemLines }: RawDocument): LoadedManifest[] {
  const fault = (problem: string) => faultAt(file, line, problem);
  if (!isRecord(value)) {
    const found = Array.isArray(value) ? "a list; separate objects with ---, or put them in a List" : "plain text";
    throw fault(`expected an object with apiVersion and kind, found ${found}`);
  }
  const { apiVersion, kind, items } = value;
  if (typeof kind !== "string" || kind === "") throw fault('this object has no "kind"');
  // A custom resource may be called AllowList, or have items; a resource that does both still has a name, which a list lacks.
  if (kind === "List" || (kind.endsWith("List") && "items" in value && !isNamed(value))) {
    if (items != null && !Array.isArray(items)) throw fault('the "items" of this List are not a list');
    // The server leaves the kind off the items of a PodList.
    const implied = kind === "List" ? undefined : { apiVersion, kind: kind.slice(0, -"List".length) };
    return (items ?? []).flatMap((item: unknown, index) => {
      if (item === null) return [];
      const whole = implied && isRecord(item) ? { ...implied, ...item } : item;
      return manifestsIn({ value: whole, file, line: itemLines[index] ?? line, itemLines: [] });
    });
  }
  if (typeof apiVersion !== "string" || apiVersion === "") throw fault('this object has no "apiVersion"');
  const problem = metadataProblem((value.metadata ??= {}));
  if (problem) throw fault(problem);
  return [{ manifest: value as unknown as LoadedManifest["manifest"], file, line }];
}

function isNamed({ metadata }: Record<string, unknown>): boolean {
  return isRecord(metadata) && Boolean(metadata.name);
}

/** Also drops the nulls that templates leave, so that what is left fits the type. */
function metadataProblem(metadata: unknown): string | undefined {
  if (!isRecord(metadata)) return '"metadata" is not a mapping';
  const notText = (field: string) => `${field} is not text; quote it, since YAML reads no, on and 1.0 as other types`;
  for (const field in metadata) if (metadata[field] === null) delete metadata[field];
  for (const field of ["name", "namespace"]) {
    if (field in metadata && typeof metadata[field] !== "string") return notText(`metadata.${field}`);
  }
  for (const field of ["labels", "annotations"]) {
    const map = metadata[field] ?? {};
    if (!isRecord(map)) return `metadata.${field} is not a mapping`;
    for (const key in map) {
      if (typeof (map[key] ??= "") !== "string") return notText(`metadata.${field}[${JSON.stringify(key)}]`);
    }
  }
  const { finalizers = [], ownerReferences = [] } = metadata;
  if (!Array.isArray(finalizers) || finalizers.some((name) => typeof name !== "string")) {
    return "metadata.finalizers is not a list of names";
  }
  if (!Array.isArray(ownerReferences) || !ownerReferences.every(isRecord)) {
    return "metadata.ownerReferences is not a list of references";
  }
  return undefined;
}
