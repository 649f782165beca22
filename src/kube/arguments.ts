// The arguments of the client's public methods: their types, and the checks that JavaScript callers need.
import { LastritesError } from "../model/errors.ts";
import type { RequestedPropagation } from "../model/marks.ts";
import { isRecord, type Kind, type Manifest, type Ref } from "../model/object.ts";
import { abortSignal, anyKind, anything, between, checkArgument, expecting, flag } from "../model/options.ts";
import { labelSelector, oneOf, options, required, text, type Checks } from "../model/options.ts";
import type { LabelSelector } from "../model/selector.ts";

export interface ReadOptions {
  /** Ask for metadata alone: a fifth of the bytes, and no Secret data. */
  metadataOnly?: boolean;
  signal?: AbortSignal;
}

export interface ListOptions extends ReadOptions {
  /** Default: all. */
  namespace?: string;
  selector?: LabelSelector;
  fieldSelector?: string;
  /** Return at most this many objects, and read no more than that. Default: all. */
  limit?: number;
}

export interface WriteOptions extends ReadOptions {
  dryRun?: boolean;
  subresource?: string;
  /** Default: the client's. */
  fieldManager?: string;
  /** @internal Called in the tick in which each attempt is sent. If it throws, the attempt is not sent. */
  beforeSend?: () => void;
}

export interface DeleteOptions {
  /** `Unset` sends no policy and leaves the choice to the server, which orphans the pods of a Job. */
  propagation: RequestedPropagation;
  gracePeriodSeconds?: number;
  dryRun?: boolean;
  signal?: AbortSignal;
  /** @internal Called in the tick in which each attempt is sent. If it throws, the attempt is not sent. */
  beforeSend?: () => void;
}

export type Patch = { merge: object } | { json: object[] };

/** Names an object of a kind whose type is `T`: `{...Bucket, namespace, name}`. */
export type TypedRef<T> = Kind<T> & Pick<Ref, "namespace" | "name">;

const READ: Checks<ReadOptions> = { metadataOnly: flag, signal: abortSignal };
const SEND = { dryRun: anything, signal: abortSignal, beforeSend: anything };
const WRITE: Checks<WriteOptions> = { ...READ, ...SEND, subresource: text, fieldManager: text };
const LIST: Checks<ListOptions> = {
  ...READ,
  namespace: text,
  selector: labelSelector,
  fieldSelector: text,
  limit: expecting("a whole number above 0", (value) => Number.isInteger(value) && (value as number) > 0),
};
const propagation = oneOf("Background", "Foreground", "Orphan", "Unset");
const shared = { shared: true };

const OPTIONS = {
  get: options(READ, shared),
  list: options(LIST, shared),
  create: options(WRITE, shared),
  apply: options({ ...WRITE, force: flag }, shared),
  patch: options(WRITE, shared),
  delete: options<DeleteOptions>({ ...SEND, propagation, gracePeriodSeconds: between(0) }, shared),
};

export function checkOptions(method: keyof typeof OPTIONS, given: object | undefined): void {
  checkArgument(`client.${method}`, given, OPTIONS[method]);
}

/** Also refuses the two mistakes that would silently list more than was meant. */
export function checkList(kind: Kind, given: ListOptions): void {
  checkArgument("client.list", kind, anyKind, "the first argument");
  // An object's metadata is a handy way to pass its namespace, and its labels are no misspelt selector.
  checkOptions("list", isRecord(given) && "uid" in given ? { ...given, labels: undefined } : given);
  const refuse = (problem: string) => new LastritesError("InvalidOptions", `client.list: ${problem}`);
  if ("namespace" in kind && kind.namespace && !("name" in kind) && !("namespace" in given)) {
    throw refuse("give the namespace in the options, as in list(kind, {namespace})");
  }
  const [first] = Object.keys(given);
  if (first === undefined || Object.keys(LIST).some((option) => option in given)) return;
  throw refuse(`unknown option ${first}; to select by label, pass {selector: {matchLabels: {...}}}`);
}

const patchBody = expecting("{merge: {...}} or {json: [...]}", (patch) => {
  return isRecord(patch) && ("merge" in patch ? isRecord(patch.merge) : Array.isArray(patch.json));
});

export function checkPatch(patch: Patch): void {
  checkArgument("client.patch", patch, required(patchBody), "the patch");
}

export function kindOf(manifest: Manifest): Kind {
  const { apiVersion, kind, metadata } = manifest ?? {};
  if (apiVersion && kind) return { apiVersion, kind };
  const message = `object ${metadata?.name ?? "with no name"} needs an apiVersion and a kind`;
  throw new LastritesError("InvalidManifest", message);
}

/**
 * What a reference or an object names. An object with no namespace is in `defaultNamespace`, as for `create`.
 * `isObject` tells the two forms apart.
 */
export function targetOf(target: Ref | Manifest, defaultNamespace: string): Ref & { isObject: boolean } {
  const given = (isRecord(target) ? target : {}) as Partial<Ref> & { metadata?: Partial<Ref> };
  const { apiVersion, kind } = given;
  const isObject = typeof given.name !== "string";
  const { namespace = isObject ? defaultNamespace : undefined, name, uid } = (isObject && given.metadata) || given;
  if (apiVersion && kind && typeof name === "string") return { apiVersion, kind, namespace, name, uid, isObject };
  const forms = "a reference {apiVersion, kind, namespace, name} or an object {apiVersion, kind, metadata}";
  const missing = isRecord(target) ? `it has no ${apiVersion ? (kind ? "name" : "kind") : "apiVersion"}` : "";
  throw new LastritesError("InvalidObject", `expected ${forms}, but ${missing || `got ${typeof target}`}`);
}

/** Makes the patch fail unless the object still has this uid or resourceVersion. */
export function onlyIf(patch: Patch, field: "uid" | "resourceVersion", value: string): Patch {
  if (!("merge" in patch)) return { json: [{ op: "test", path: `/metadata/${field}`, value }, ...patch.json] };
  const { metadata } = patch.merge as { metadata?: object };
  return { merge: { ...patch.merge, metadata: { ...metadata, [field]: value } } };
}
