// Finds the objects that a message or a field names.
import { isSameProduct } from "../../model/conventions.ts";
import { isBuiltIn } from "../../model/kinds.ts";
import { append, type Graph } from "../../model/graph.ts";
import type { ApiResource } from "../../model/kinds.ts";
import { perGraph, perKey } from "../../model/memo.ts";
import { groupOf, isRecord, type KubeObject, type Ref } from "../../model/object.ts";
import { childAt, textOf } from "../../model/path.ts";

const byWord = perGraph((graph) => {
  const index = new Map<string, ApiResource[]>();
  for (const resource of graph.snapshot.resources.filter(({ preferred }) => preferred)) {
    const group = groupOf(resource.apiVersion);
    for (const word of new Set([resource.kind.toLowerCase(), resource.plural])) {
      append(index, word, resource);
      if (group) append(index, `${word}.${group}`, resource);
    }
  }
  return index;
});

/** The kind that a word means to this object's controller. If several kinds fit, the one in the nearest API group. */
export function resourceCalled(graph: Graph, word: string, object: KubeObject): ApiResource | undefined {
  const own = groupOf(object.apiVersion).split(".").reverse();
  const nearness = ({ apiVersion }: ApiResource) => {
    const parts = groupOf(apiVersion).split(".").reverse();
    const differs = parts.findIndex((part, i) => part !== own[i]);
    return apiVersion === "v1" ? 1.5 : differs < 0 ? parts.length : differs;
  };
  return byWord(graph)
    .get(word.toLowerCase())
    ?.toSorted((a, b) => nearness(b) - nearness(a))[0];
}

function refTo(graph: Graph, resource: ApiResource, name: string, namespace: string | undefined): Ref {
  const { apiVersion, kind } = resource;
  const ref = { apiVersion, kind, ...(resource.namespaced && namespace && { namespace }), name };
  const uid = graph.find(ref)?.metadata.uid;
  return uid ? { ...ref, uid } : ref;
}

const MAX_MESSAGE = 2000;
const MENTION =
  /(?<![\w./-])([A-Za-z][\w.-]*)(?=[ /](\\?["'`])?([a-z0-9][\w.-]*\/)?([a-z0-9](?:[\w.-]*[a-z0-9])?)(?![\w/])\\?["'`]?(?: in namespace \\?["']?([a-z0-9-]+)\\?["']?)?(.{0,24}))/g;
const ABSENT = /^:? (is |was |has been )?(not found|does not exist|no longer exists|missing|gone|deleted)/;

/** The objects that a message names, as in `secrets "key" not found` or `in use by Subnet net/a`. */
export function mentionedIn(graph: Graph, message: string, object: KubeObject): Ref[] {
  // A message seldom gives a namespace. The object's spec may give it, or the spec of an object that this spec names.
  const named = referencesOf(graph, object).flatMap((ref) => {
    const middle = graph.find(ref);
    return [ref, ...(middle ? referencesOf(graph, middle) : [])];
  });
  return [...message.slice(0, MAX_MESSAGE).matchAll(MENTION)].flatMap((match) => {
    const [, word = "", quoted, prefix, name = "", inNamespace, rest = ""] = match;
    const resource = resourceCalled(graph, word, object);
    if (!resource) return [];
    const inSpec = named.find((ref) => ref.kind === resource.kind && ref.name === name);
    const ref = refTo(
      graph,
      resource,
      name,
      prefix?.slice(0, -1) ?? inNamespace ?? inSpec?.namespace ?? object.metadata.namespace,
    );
    // Without quotes, the word after a kind is more often plain English than a name.
    const isName = ref.uid || quoted || prefix || inSpec || (ABSENT.test(rest) && !/^(is|was|has|not)$/.test(name));
    return isName && ref.uid !== object.metadata.uid ? [ref] : [];
  });
}

const MAX_DEPTH = 6;
const NAMING = /^(.+?)(?:Key)?(?:Refs?|Reference|Name)$|^(.*(?:[sS]ecret|[cC]onfigMap))s?$/;
/** Where a spec names what its controller writes, or what only the pods that it starts read. */
const NOT_READ = /write|publish|output|target|template|\.env(From)?\b|volumes|pull/i;

/** In a field such as `serviceName`, these words are known to mean Kubernetes' own kinds. `roleName` and `nodeName` may not. */
const BUILT_IN_NAMES = /^(Secret|ConfigMap|ServiceAccount|Service|PersistentVolumeClaim|\w+Class)$/;

export interface Reference {
  ref: Ref;
  /** The field that holds the name, as kubectl spells paths. */
  path: string;
  /** The field is an `xRef`. An `xName` can also be the name of something outside the cluster. */
  explicit: boolean;
}

/** The objects that a custom resource names in its spec, by the usual spellings: `secretRef`, `clusterName`. */
export function referencesOf(graph: Graph, object: KubeObject): Ref[] {
  return namedIn(graph, object, "spec").map(({ ref }) => ref);
}

/** The references of a spec to objects that the controller may have to read. */
export function inputsOf(graph: Graph, object: KubeObject): Reference[] {
  return namedIn(graph, object, "spec").filter(
    ({ ref, path }) => !(isBuiltIn(ref) && /^(Secret|ConfigMap)$/.test(ref.kind) && NOT_READ.test(path)),
  );
}

/** The children that a custom resource's status names in a field such as `boundContentName`. */
export function boundTo(graph: Graph, object: KubeObject): KubeObject[] {
  if (isBuiltIn(object)) return [];
  const bound = namedIn(graph, object, "status").filter(({ path }) => /^\.status\.bound[A-Z]/.test(path));
  return bound.flatMap(({ ref }) => graph.find(ref) ?? []);
}

const referencesByUid = perKey<Reference[]>();

function namedIn(graph: Graph, object: KubeObject, part: "spec" | "status"): Reference[] {
  const found: Reference[] = [];
  function visit(key: string, value: unknown, path: string, depth: number): void {
    if (depth > MAX_DEPTH) return;
    if (Array.isArray(value)) return value.forEach((item) => visit(key, item, `${path}[*]`, depth + 1));
    const [, suffixed, stem = suffixed] = NAMING.exec(key) ?? [];
    const text = (field: string) => textOf(childAt(value, field)) || undefined;
    const name = typeof value === "string" ? value : text("name");
    if (stem && childAt(value, "optional") === true) return;
    if (stem && name) {
      const group = text("apiGroup") ?? text("group") ?? groupOf(text("apiVersion") ?? "");
      const resource = text("kind")
        ? resourceCalled(graph, [text("kind"), group].filter(Boolean).join("."), object)
        : resourceOfField(graph, stem, object);
      const ref = resource && refTo(graph, resource, name, text("namespace") ?? object.metadata.namespace);
      const explicit = !key.endsWith("Name");
      if (ref && (explicit || isMeantAsObject(ref, object, path))) {
        found.push({ ref, path: isRecord(value) ? `${path}.name` : path, explicit });
      }
    } else if (isRecord(value)) {
      for (const [field, child] of Object.entries(value)) {
        visit(field, child, `${path}.${field.replaceAll(".", "\\.")}`, depth + 1);
      }
    }
  }
  const root = childAt(object, part);
  if (!root) return found;
  return referencesByUid(graph, `${part} ${object.metadata.uid}`, () => {
    visit(part, root, `.${part}`, 0);
    return found;
  });
}

/** A `databaseName` is more often a name in a database server than the name of a Database that has gone. */
function isMeantAsObject(ref: Ref, object: KubeObject, path: string): boolean {
  if (isBuiltIn(ref)) return BUILT_IN_NAMES.test(ref.kind);
  if (/(class|issuer)Name$/i.test(path)) return true;
  const isOwnProduct = isSameProduct(groupOf(ref.apiVersion), groupOf(object.apiVersion));
  return isOwnProduct && (ref.uid !== undefined || /^\.spec\.clusterName$/.test(path));
}

const resourcesByField = perKey<ApiResource | undefined>();

/** The kind that a field's stem means: `authSecret` ends with the kind Secret, and `instance` is the end of DbInstance. */
function resourceOfField(graph: Graph, stem: string, object: KubeObject): ApiResource | undefined {
  return resourcesByField(graph, `${stem} ${object.apiVersion} ${object.kind}`, () => {
    const words = stem.split(/(?=[A-Z])/);
    const exact = words.map((_, i) => resourceCalled(graph, words.slice(i).join(""), object)).find(Boolean);
    if (exact) return exact;
    const ending = stem[0]!.toUpperCase() + stem.slice(1);
    const fitting = graph.snapshot.resources.filter(
      ({ apiVersion, kind, preferred }) =>
        preferred &&
        kind.endsWith(ending) &&
        kind !== object.kind &&
        groupOf(apiVersion) === groupOf(object.apiVersion),
    );
    return fitting.length === 1 ? fitting[0] : undefined;
  });
}
