// A release's record holds its values and whole manifests, Secrets included. Only this file sees them, and no error
// that it throws quotes them.
import { promisify } from "node:util";
import { gunzip } from "node:zlib";
import { hasCode, LastritesError } from "../../model/errors.ts";
import {
  hookDeclaredBy,
  releaseRecordedBy,
  RESOURCE_POLICY,
  type HelmMember,
  type HelmRelease,
} from "../../model/helm.ts";
import { isCrd, isSecret } from "../../model/kinds.ts";
import { describe, refOf, type KubeObject } from "../../model/object.ts";
import { childAt, elementsOf, textOf } from "../../model/path.ts";
import { mebibytes } from "../manifests/document.ts";
import type { Placer } from "../manifests/place.ts";
import { manifestsIn, parseDocuments, type LoadedManifest } from "../manifests/read.ts";

/** A record has at most 1 MiB. Real charts unpack to about ten times their size, and a crafted one to a thousand times. */
export const MAX_RECORD_BYTES = 32 * 2 ** 20;

const STATUSES = /^(deployed|uninstalled|superseded|failed|uninstalling|pending-(install|upgrade|rollback))$/;

/** What one revision's Secret or ConfigMap says. Throws `InvalidRelease` if it cannot be read. */
export async function decodeRecord(record: KubeObject, place: Placer): Promise<HelmRelease> {
  const stored = await unpack(record);
  const text = (value: unknown, field: string) => textOf(childAt(value, field)) ?? "";
  const namespace = text(stored, "namespace") || record.metadata.namespace!;
  const status = text(childAt(stored, "info"), "status");

  const members = (await objectsIn(text(stored, "manifest"), record)).map((manifest): HelmMember => {
    const policy = manifest.metadata.annotations?.[RESOURCE_POLICY]?.trim().toLowerCase();
    return {
      ...place(manifest, namespace),
      ...(policy !== undefined && { policy: policy === "keep" ? "keep" : "other" }),
    };
  });
  const hooks = await Promise.all(
    elementsOf(childAt(stored, "hooks")).map((hook) => objectsIn(text(hook, "manifest"), record)),
  );
  const crdFiles = elementsOf(childAt(childAt(stored, "chart"), "files")).filter((file) =>
    /^crds\/.*\.(ya?ml|json)$/i.test(text(file, "name")),
  );
  // These only add to what is reported as kept, so a file that cannot be read is no reason to give up.
  const crds = await Promise.all(
    crdFiles.map((file) => objectsIn(Buffer.from(text(file, "data"), "base64").toString(), record).catch(() => [])),
  );
  return {
    name: releaseRecordedBy(record)!.name,
    namespace,
    record: refOf(record),
    revision: revisionOf(record),
    status: STATUSES.test(status) ? status : "unknown",
    members: members.filter(({ name }) => name),
    hooks: hooks.flat().flatMap((hook) => hookDeclaredBy(place(hook, namespace), hook.metadata.annotations) ?? []),
    crds: crds
      .flat()
      .filter(isCrd)
      .map((crd) => place(crd, namespace)),
  };
}

export const revisionOf = ({ metadata }: KubeObject) => Number(metadata.labels?.version) || 0;

const invalid = (record: KubeObject, problem: string) =>
  new LastritesError("InvalidRelease", `Helm's record ${describe(record)} cannot be read: ${problem}`);

/** Helm stores base64 of gzipped JSON, and the API server wraps a Secret's data in base64 once more. */
async function unpack(record: KubeObject): Promise<unknown> {
  const field = textOf(childAt(childAt(record, "data"), "release")) ?? "";
  const packed = Buffer.from(isSecret(record) ? Buffer.from(field, "base64").toString() : field, "base64");
  try {
    const json = await promisify(gunzip)(packed, { maxOutputLength: MAX_RECORD_BYTES });
    const stored: unknown = JSON.parse(json.toString());
    if (textOf(childAt(stored, "name"))) return stored;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ERR_BUFFER_TOO_LARGE")
      throw invalid(record, `it unpacks to more than ${mebibytes(MAX_RECORD_BYTES)}, which is the limit`);
  }
  throw invalid(record, "it does not hold a release as Helm 3 and 4 write them");
}

async function objectsIn(text: string, record: KubeObject): Promise<LoadedManifest["manifest"][]> {
  try {
    return (await parseDocuments(text, "manifest")).flatMap(manifestsIn).map(({ manifest }) => manifest);
  } catch (error) {
    if (!(error instanceof LastritesError)) throw error;
    // The reader's message can name a key, and a template can make a key from a value.
    const line = hasCode(error, "InvalidManifest") && /^manifest:(\d+):/.exec(error.message)?.[1];
    throw invalid(record, `a manifest in it is not valid${line ? `, at line ${line}` : ""}`);
  }
}
