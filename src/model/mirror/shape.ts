import { sha256 } from "../digest.ts";
import { isDeepStrictEqual } from "node:util";
import { LastritesError } from "../errors.ts";
import { isSecret } from "../kinds.ts";
import { MIRROR_PREFIX } from "../mirror.ts";
import { describe, groupKind, isRecord, type Kind, type KubeObject, type Manifest } from "../object.ts";
import { childAt, EACH, elementsOf, parsePath, valuesAt, type Path } from "../path.ts";
import type { Marks } from "./marks.ts";

/** An object as it should be in the member. */
export interface DesiredObject extends Kind {
  metadata: { name: string; namespace?: string } & Marks;
  [field: string]: unknown;
}

/** A hash of the written fields' names, without their values. It changes when the source loses a field. */
const FIELDS = `${MIRROR_PREFIX}fields`;

/** Marks by which a tool or controller of the hub knows its objects. The same tool in the member would prune a copy that had them. */
const HUB_MARKS = [
  /^([^/]+\.)?lastrites\.dev\//,
  /^applyset\.kubernetes\.io\//,
  /^kubectl\.kubernetes\.io\/last-applied-configuration$/,
  /^argocd\.argoproj\.io\/(tracking-id|instance)$/,
  /^(kustomize|helm)\.toolkit\.fluxcd\.io\/(name|namespace)$/,
  /^meta\.helm\.sh\//,
  /^kapp\.k14s\.io\//,
  /^deployment\.kubernetes\.io\/revision$/,
  /^(pv|volume|volume\.beta)\.kubernetes\.io\//,
  /^(batch\.kubernetes\.io\/)?controller-uid$/,
];

const at = (object: unknown, path: string) => valuesAt(object, parsePath(path))[0];

const isHeadless = (service: unknown) => at(service, ".spec.clusterIP") === "None";

/** Fields that each cluster fills in for itself, unless the object says that a user chose them. */
const ALLOCATED: Record<string, { paths: string[]; unless?: (object: unknown) => boolean }[]> = {
  Service: [
    { paths: [".spec.clusterIP", ".spec.clusterIPs"], unless: isHeadless },
    { paths: [".spec.ipFamilies", ".spec.ports[*].nodePort", ".spec.healthCheckNodePort"] },
  ],
  PersistentVolumeClaim: [{ paths: [".spec.volumeName"] }],
  ServiceAccount: [{ paths: [".secrets"] }],
  Pod: [{ paths: [".spec.nodeName"] }],
  Namespace: [{ paths: [".spec.finalizers"] }],
  "Job.batch": [
    {
      paths: [
        ".spec.selector",
        ".spec.template.metadata.labels.controller-uid",
        ".spec.template.metadata.labels['batch.kubernetes.io/controller-uid']",
      ],
      unless: (job) => at(job, ".spec.manualSelector") === true,
    },
  ],
};

export function allocatedPaths(object: Kind): Path[] {
  const kind = groupKind(object);
  const rows = Object.hasOwn(ALLOCATED, kind) ? ALLOCATED[kind]! : [];
  return rows.flatMap(({ paths, unless }) => (unless?.(object) ? [] : paths.map(parsePath)));
}

/** Whether no update can make `local` like `original`. Only for kinds that hold nothing which a delete would lose. */
export function mustBeRemade(local: KubeObject, original: KubeObject): boolean {
  const kind = groupKind(local);
  // The server refuses to take an address away, and silently declines to give one.
  if (kind === "Service") {
    return [local, original].every((one) => at(one, ".spec.clusterIP")) && isHeadless(local) !== isHeadless(original);
  }
  if (kind !== "Secret" && kind !== "ConfigMap") return false;
  const frozen = childAt(local, "immutable") === true ? ["type", "immutable", "data", "binaryData"] : ["type"];
  return frozen.some((field) => !isDeepStrictEqual(childAt(local, field), childAt(original, field)));
}

/**
 * An older agent may have given an address to a Service that is headless on the hub. No update can take the address
 * away, and clients may be using it, so these fields stay as the member has them.
 */
export function keptAddressPaths(local: KubeObject, original: KubeObject): Path[] {
  if (groupKind(local) !== "Service" || !mustBeRemade(local, original)) return [];
  return [".spec.clusterIP", ".spec.clusterIPs", ".spec.ipFamilyPolicy"].map(parsePath);
}

/** Takes a field out, in place. */
export function removeAt(root: unknown, path: Path): void {
  const last = path.at(-1);
  for (const parent of valuesAt(root, path.slice(0, -1))) {
    if (typeof last === "string" && isRecord(parent)) delete parent[last];
  }
}

interface CopyOptions {
  kind: Kind;
  marks: Marks;
  omit?: readonly Path[];
  shape?: (source: KubeObject) => Manifest;
}

/** The hub's object without the fields that belong to the hub. `shape` cannot change the name or our marks. */
export function desiredOf(original: KubeObject, { kind, marks, omit = [], shape }: CopyOptions): DesiredObject {
  const source = structuredClone(original);
  for (const path of [...allocatedPaths(original), ...omit]) removeAt(source, path);
  const shaped: Manifest & { status?: unknown } = shape ? shape(source) : source;
  const { apiVersion: _version, kind: _kind, metadata, status: _status, ...body } = shaped;
  const { name, namespace } = original.metadata;
  const portable = (from: Record<string, string> = {}) =>
    Object.fromEntries(Object.entries(from).filter(([key]) => !HUB_MARKS.some((mark) => mark.test(key))));
  const desired: DesiredObject = {
    apiVersion: kind.apiVersion,
    kind: kind.kind,
    metadata: {
      name,
      ...(namespace && { namespace }),
      labels: { ...portable(metadata?.labels ?? source.metadata.labels), ...marks.labels },
      annotations: { ...portable(metadata?.annotations ?? source.metadata.annotations), ...marks.annotations },
    },
    // What a function returns may hold a Date, or undefined.
    ...(shape ? (JSON.parse(JSON.stringify(body)) as object) : body),
  };
  if (isSecret(kind) && desired.type === "kubernetes.io/service-account-token") {
    const message = `${describe(original)} is a ServiceAccount's token, which each cluster issues for itself`;
    throw new LastritesError("NotPortable", message);
  }
  if (isSecret(kind)) encodeStringData(desired);
  desired.metadata.annotations[FIELDS] = digest(fieldNames(desired)).slice(0, 16);
  return desired;
}

/** The server never returns `stringData`, and would keep a key that was later dropped from it. */
function encodeStringData(secret: DesiredObject): void {
  if (!isRecord(secret.stringData)) return;
  const encoded = Object.entries(secret.stringData).map(([key, text]) => [
    key,
    Buffer.from(String(text)).toString("base64"),
  ]);
  secret.data = { ...(secret.data as object), ...Object.fromEntries(encoded) };
  delete secret.stringData;
}

function fieldNames(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(fieldNames);
  if (!isRecord(value)) return value === null ? null : 0;
  return Object.keys(value)
    .toSorted()
    .map((key) => [key, fieldNames(value[key])]);
}

export function digest(value: unknown): string {
  return sha256(JSON.stringify(value ?? null));
}

/** The fields that a failed apply says the member's schema lacks. The server prints keys as they are, dots and all. */
export function undeclaredIn(desired: DesiredObject, message: string): { text: string; path: Path }[] {
  const texts = [...message.matchAll(/(?:: |^\s*)(\.[^\n]*?): field not declared in schema/gm)];
  return texts.flatMap(([, text = ""]) => {
    const path = locate(desired, text);
    return path ? [{ text: path.map((step) => (step === EACH ? "[*]" : `.${step}`)).join(""), path }] : [];
  });
}

function locate(value: unknown, text: string): Path | undefined {
  if (text === "") return [];
  const element = /^\[(?:"(?:\\.|[^"\\])*"|[^\]"])*\]/.exec(text)?.[0];
  const steps = element
    ? elementsOf(value).map((child) => ({ step: EACH, child, rest: text.slice(element.length) }))
    : Object.keys(isRecord(value) ? value : {})
        .filter((key) => text.startsWith(`.${key}`))
        .map((key) => ({ step: key, child: childAt(value, key), rest: text.slice(key.length + 1) }));
  for (const { step, child, rest } of steps) {
    const below = locate(child, rest);
    if (below) return [step, ...below];
  }
  return undefined;
}
