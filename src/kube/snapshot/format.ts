import { LastritesError } from "../../model/errors.ts";
import { isRecord } from "../../model/object.ts";
import { childAt } from "../../model/path.ts";
import { checkProfile, parseProfile, ProfileFault } from "../../model/profile/index.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { VERSION } from "../../version.ts";

const FORMAT = "lastrites-snapshot";
/** Raised only when an older reader would misjudge the file. Every earlier version must still open. */
const FORMAT_VERSION = 1;
/** How a snapshot starts, unless somebody has reformatted it. */
export const SNAPSHOT_START = `{"format":"${FORMAT}"`;

/** One JSON object, in pieces, with a line for each Kubernetes object so that `grep` and `diff` work on it. */
export function* formatSnapshot({ objects, ...rest }: Snapshot): Generator<string> {
  // In a fixed order, so that a snapshot that is opened and saved again is the same text.
  const fields = Object.fromEntries(Object.keys(CHECKS).map((field) => [field, childAt(rest, field)]));
  const head = JSON.stringify({
    format: FORMAT,
    version: FORMAT_VERSION,
    writtenBy: `lastrites/${VERSION}`,
    ...fields,
  });
  yield `${ascii(head.slice(0, -1))},"objects":[`;
  for (let start = 0; start < objects.length; start += 1000) {
    const lines = objects.slice(start, start + 1000).map((object) => JSON.stringify(object));
    yield `${start > 0 ? "," : ""}\n${ascii(lines.join(",\n"))}`;
  }
  yield "\n]}\n";
}

/** ASCII is safe on a terminal and takes half the memory to read, since one wide character makes V8 widen the whole text. */
function ascii(json: string): string {
  return json.replace(/[\x7f-\uffff]/g, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

export function isSavedSnapshot(value: unknown): value is Record<string, unknown> {
  return isRecord(value) && value.format === FORMAT;
}

export function damaged(file: string, problem: string): LastritesError {
  return new LastritesError("InvalidSnapshot", `${file} is a damaged snapshot: ${problem}`);
}

const isText = (value: unknown) => typeof value === "string";
const listOf = (check: (value: unknown) => boolean) => (value: unknown) => Array.isArray(value) && value.every(check);
const withTexts =
  (...fields: string[]) =>
  (value: unknown): value is Record<string, unknown> =>
    isRecord(value) && fields.every((field) => isText(value[field]));
const isTexts = listOf(isText);
const isKind = withTexts("apiVersion", "kind");
const isNamed = withTexts("name", "uid");
const isOwners = listOf(withTexts("apiVersion", "kind", "name", "uid"));

const isRef = withTexts("apiVersion", "kind", "name");
const isHook = (hook: unknown) =>
  isRecord(hook) && isRef(hook.object) && isTexts(hook.events) && isTexts(hook.deletePolicies);

function isHelmRelease(value: unknown): boolean {
  if (!withTexts("name", "namespace", "status")(value)) return false;
  const { record, members, lastDeployed = [], crds, hooks } = value;
  return isRef(record) && [members, lastDeployed, crds].every(listOf(isRef)) && listOf(isHook)(hooks);
}

function isProfile(value: unknown): boolean {
  try {
    return Boolean(parseProfile(checkProfile(value).spec));
  } catch (error) {
    if (error instanceof ProfileFault) return false;
    throw error;
  }
}

const CHECKS: Record<Exclude<keyof Snapshot, "commandFlags">, (value: unknown) => boolean> = {
  origin: (value) => value === "cluster" || value === "dump" || value === "manifests",
  cluster: (value) => value === undefined || (withTexts("server")(value) && isText(value.context ?? "")),
  takenAt: (value) => isText(value) && !Number.isNaN(Date.parse(value)),
  release: (value) => value === undefined || isText(value),
  resources: listOf((r) => isKind(r) && isText(r.plural) && [r.verbs, r.shortNames, r.categories].every(isTexts)),
  unavailable: isTexts,
  objects: Array.isArray,
  listed: (value) => isRecord(value) && Object.values(value).every((where) => where === "all" || isTexts(where)),
  focus: (value) => value === undefined || listOf(withTexts("apiVersion", "kind", "name"))(value),
  profiles: (value) => value === undefined || listOf(isProfile)(value),
  helmReleases: (value) => value === undefined || listOf(isHelmRelease)(value),
  unread: listOf(withTexts("resource", "reason")),
  probes: listOf(withTexts("uid", "operation")),
};

export function openSnapshot(saved: Record<string, unknown>, file: string): Snapshot {
  const { version } = saved;
  if (typeof version !== "number" || !Number.isInteger(version) || version < 1)
    throw damaged(file, "it has no version");
  if (version > FORMAT_VERSION) {
    throw new LastritesError(
      "SnapshotTooNew",
      `${file} is a snapshot of version ${version}, and lastrites ${VERSION} reads up to version ${FORMAT_VERSION}: upgrade lastrites`,
    );
  }
  const fields = Object.entries(CHECKS).map(([field, check]) => {
    if (!check(saved[field])) throw damaged(file, `"${field}" is missing or malformed`);
    return [field, saved[field]];
  });
  const bad = (saved.objects as unknown[]).findIndex((object) => !isObject(object));
  if (bad >= 0) throw damaged(file, `object ${bad + 1} has no kind, or malformed metadata`);
  return Object.fromEntries(fields) as Snapshot;
}

function isObject(object: unknown): boolean {
  if (!isKind(object) || !isNamed(object.metadata)) return false;
  const { finalizers, ownerReferences } = object.metadata;
  return (
    (finalizers === undefined || isTexts(finalizers)) && (ownerReferences === undefined || isOwners(ownerReferences))
  );
}
