import { isBuiltIn } from "../../model/kinds.ts";
import { append, type Graph } from "../../model/graph.ts";
import type { ApiResource } from "../../model/kinds.ts";
import { perGraph } from "../../model/memo.ts";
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

/** The kind that a word means to this object's controller: of several, the one whose API group is nearest its own. */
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
  // A message seldom gives a namespace, but the spec that led there does: the object's, or its ProviderConfig's.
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

export interface Reference {
  ref: Ref;
  /** The field that holds the name, as kubectl spells paths. */
  path: string;
}

/** The objects that a custom resource names in its spec, by the usual spellings: `secretRef`, `providerConfigRef`. */
export function referencesOf(graph: Graph, object: KubeObject): Ref[] {
  return namedBy(graph, object).map(({ ref }) => ref);
}

/** Those of them that its controller may have to read. */
export function inputsOf(graph: Graph, object: KubeObject): Reference[] {
  return namedBy(graph, object).filter(
    ({ ref, path }) => !(isBuiltIn(ref) && /^(Secret|ConfigMap)$/.test(ref.kind) && NOT_READ.test(path)),
  );
}

function namedBy(graph: Graph, object: KubeObject): Reference[] {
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
      const words = stem.split(/(?=[A-Z])/);
      const guesses = text("kind")
        ? [[text("kind"), group].filter(Boolean).join(".")]
        : words.map((_, i) => words.slice(i).join(""));
      const resource = guesses.map((guess) => resourceCalled(graph, guess, object)).find(Boolean);
      const ref = resource && refTo(graph, resource, name, text("namespace") ?? object.metadata.namespace);
      if (ref) found.push({ ref, path: isRecord(value) ? `${path}.name` : path });
    } else if (isRecord(value)) {
      for (const [field, child] of Object.entries(value)) {
        visit(field, child, `${path}.${field.replaceAll(".", "\\.")}`, depth + 1);
      }
    }
  }
  visit("spec", childAt(object, "spec"), ".spec", 0);
  return found;
}
