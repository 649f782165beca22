import { isNode, LineCounter, parseDocument } from "yaml";
import { FILE, invalidKubeconfig, type Kubeconfig, type Schema, type ValueOf } from "./kubeconfig.ts";

type Path = (string | number)[];
type Refuse = (path: Path, problem: string) => never;

/** Reads one kubeconfig. An error gives `source` and the line, and never the text there, which may be a credential. */
export function parseKubeconfig(text: string, source: string): Kubeconfig {
  const lineCounter = new LineCounter();
  const invalid = (offset: number, problem: string) =>
    invalidKubeconfig(`${source}, line ${lineCounter.linePos(offset).line || 1}: ${problem}`);

  // kubectl reads YAML 1.1, where `yes` is true, but leaves dates as text, lets a key repeat, and stops at `---`.
  const document = parseDocument(text, {
    version: "1.1",
    customTags: (tags) => tags.filter((tag) => typeof tag === "string" || !isTime(tag)),
    uniqueKeys: false,
    logLevel: "silent",
    prettyErrors: false,
    lineCounter,
  });
  const [error] = document.errors;
  if (error) throw invalid(error.pos[0], `not valid YAML (${error.code.toLowerCase().replaceAll("_", " ")})`);

  const refuse: Refuse = (path, problem) => {
    const node: unknown = document.getIn(path, true);
    const field = path.map((key) => (typeof key === "number" ? `[${key}]` : `.${key}`)).join("");
    throw invalid((isNode(node) && node.range?.[0]) || 0, `${field.slice(1) || "a kubeconfig"} ${problem}`);
  };
  let data: unknown;
  try {
    data = document.toJS();
  } catch {
    throw invalidKubeconfig(`${source}: a YAML alias has no anchor, or expands too far`);
  }
  const file = conform(data, FILE, [], refuse) as ValueOf<typeof FILE>;
  if (file.kind && file.kind !== "Config") refuse(["kind"], "must be Config: this is not a kubeconfig");

  const byName = <E extends { name?: string }, T>(list: string, entries: E[] | undefined, pick: (entry: E) => T) => {
    const found = new Map<string, T>();
    for (const [index, entry] of (entries ?? []).entries()) {
      const name = entry.name ?? "";
      if (found.has(name)) refuse([list, index, "name"], `repeats the name ${JSON.stringify(name)}`);
      found.set(name, pick(entry));
    }
    return found;
  };
  return {
    currentContext: file["current-context"],
    clusters: byName("clusters", file.clusters, (entry) => entry.cluster ?? {}),
    users: byName("users", file.users, (entry) => entry.user ?? {}),
    contexts: byName("contexts", file.contexts, (entry) => entry.context ?? {}),
  };
}

function isListSchema(schema: Schema): schema is readonly [Schema] {
  return Array.isArray(schema);
}

function isTime({ tag, format }: { tag: string; format?: string }): boolean {
  return tag.endsWith(":timestamp") || format === "TIME";
}

/** Checks `value` against `schema`, and returns it without unknown or empty fields. */
function conform(value: unknown, schema: Schema, path: Path, refuse: Refuse): unknown {
  if (schema === "any") return value;
  if (schema === "boolean") return typeof value === "boolean" ? value : refuse(path, "must be true or false");
  if (schema === "text") {
    if (value === null || typeof value === "string") return value ?? "";
    return refuse(path, typeof value === "object" ? "must be text" : "must be text: put it in quotes");
  }
  if (isListSchema(schema)) {
    if (!Array.isArray(value)) return refuse(path, "must be a list");
    return value.map((item, index) => conform(item, schema[0], [...path, index], refuse));
  }
  if (typeof value !== "object" || Array.isArray(value)) return refuse(path, "must be a mapping of keys to values");
  return Object.fromEntries(
    Object.entries(value ?? {}).flatMap(([key, field]) => {
      const inner = Object.hasOwn(schema, key) ? schema[key] : schema["*"];
      if (!inner || field === null || (field === "" && inner === "text")) return [];
      return [[key, conform(field, inner, [...path, key], refuse)]];
    }),
  );
}
