import { isNode, LineCounter, parseDocument } from "yaml";
import { LastritesError } from "../../model/errors.ts";
import type { Cluster, Context, Exec, Kubeconfig, User } from "./kubeconfig.ts";

type Path = (string | number)[];
/** A one-element list is a list of that shape. The key `*` stands for any key. */
type Shape = "text" | "boolean" | "any" | [Shape] | { [key: string]: Shape };
type Refuse = (path: Path, problem: string) => never;

const CLUSTER: Record<keyof Cluster, Shape> = {
  server: "text",
  "tls-server-name": "text",
  "insecure-skip-tls-verify": "boolean",
  "certificate-authority": "text",
  "certificate-authority-data": "text",
  "proxy-url": "text",
  "disable-compression": "boolean",
  extensions: [{ name: "text", extension: "any" }],
};

const EXEC: Record<keyof Exec, Shape> = {
  apiVersion: "text",
  command: "text",
  args: ["text"],
  env: [{ name: "text", value: "text" }],
  installHint: "text",
  provideClusterInfo: "boolean",
  interactiveMode: "text",
};

const USER: Record<keyof User, Shape> = {
  "client-certificate": "text",
  "client-certificate-data": "text",
  "client-key": "text",
  "client-key-data": "text",
  token: "text",
  tokenFile: "text",
  username: "text",
  password: "text",
  as: "text",
  "as-uid": "text",
  "as-groups": ["text"],
  "as-user-extra": { "*": ["text"] },
  "auth-provider": { name: "text", config: { "*": "any" } },
  exec: EXEC,
};

const FILE: Shape = {
  kind: "text",
  "current-context": "text",
  clusters: [{ name: "text", cluster: CLUSTER }],
  users: [{ name: "text", user: USER }],
  contexts: [{ name: "text", context: { cluster: "text", user: "text", namespace: "text" } }],
};

interface File {
  kind?: string;
  "current-context"?: string;
  clusters?: { name?: string; cluster?: Cluster }[];
  users?: { name?: string; user?: User }[];
  contexts?: { name?: string; context?: Context }[];
}

/** Reads one kubeconfig. An error gives `source` and the line, and never the text there, which may be a credential. */
export function parseKubeconfig(text: string, source: string): Kubeconfig {
  const lineCounter = new LineCounter();
  const invalid = (offset: number, problem: string) =>
    new LastritesError("InvalidKubeconfig", `${source}, line ${lineCounter.linePos(offset).line || 1}: ${problem}`);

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
    throw new LastritesError("InvalidKubeconfig", `${source}: a YAML alias has no anchor, or expands too far`);
  }
  const file = conform(data, FILE, [], refuse) as File;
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

function isTime({ tag, format }: { tag: string; format?: string }): boolean {
  return tag.endsWith(":timestamp") || format === "TIME";
}

/** Checks `value` against `shape`, and returns it without unknown or empty fields. */
function conform(value: unknown, shape: Shape, path: Path, refuse: Refuse): unknown {
  if (shape === "any") return value;
  if (shape === "boolean") return typeof value === "boolean" ? value : refuse(path, "must be true or false");
  if (shape === "text") {
    if (value === null || typeof value === "string") return value ?? "";
    return refuse(path, typeof value === "object" ? "must be text" : "must be text: put it in quotes");
  }
  if (Array.isArray(shape)) {
    if (!Array.isArray(value)) return refuse(path, "must be a list");
    return value.map((item, index) => conform(item, shape[0], [...path, index], refuse));
  }
  if (typeof value !== "object" || Array.isArray(value)) return refuse(path, "must be a mapping of keys to values");
  return Object.fromEntries(
    Object.entries(value ?? {}).flatMap(([key, field]) => {
      const inner = Object.hasOwn(shape, key) ? shape[key] : shape["*"];
      if (!inner || field === null || (field === "" && inner === "text")) return [];
      return [[key, conform(field, inner, [...path, key], refuse)]];
    }),
  );
}
