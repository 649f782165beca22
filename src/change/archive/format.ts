// The archive format, which docs/reference/undo.md describes. Every later release has to open version 1: see version-1.fixture.
import { createReadStream } from "node:fs";
import { createInterface } from "node:readline";
import * as z from "zod";
import { LastritesError, messageOf } from "../../model/errors.ts";
import type { Unread } from "../../model/kinds.ts";
import type { KubeObject, Ref } from "../../model/object.ts";

const FORMAT = "lastrites-archive";
const VERSION = 1;

export interface ArchiveEntry {
  /** As it was before its deletion began. */
  object: KubeObject;
  /** The uid of the object whose deletion takes this one, or to which a survivor is tied. Absent for a root. */
  via?: string;
  /** The deletion does not take the object, but cuts its tie to an object that it takes. Only metadata is kept. */
  survives?: boolean;
  /** A Secret whose values were left out. */
  withoutValues?: boolean;
  /** What deleting the object destroys outside the cluster. */
  destroys?: string[];
}

export interface ArchiveHeader {
  /** `uid` is that of the namespace `kube-system`, and `authority` a SHA-256 of the server's certificate authority. */
  cluster: { server: string; uid?: string; authority?: string };
  savedAt: string;
  /** The command that saved it. */
  savedBy: string;
  /** The objects that were named for deletion. */
  roots: Ref[];
  /** For a deletion that was read from history: a time that is not after its start. */
  deletedAt?: string;
  /** The CRDs that were gone when history was read, so that their instances are not among the entries yet. */
  unreadDefinitions?: string[];
  /** What the deletion is known to have taken, and could not be recovered. */
  lost: { object: Ref; reason: string }[];
  unread: Unread[];
}

export interface Archive extends ArchiveHeader {
  entries: ArchiveEntry[];
}

/** The first line is the header, and each further line is an entry. */
export function* archiveLines({ entries, ...header }: Archive): Generator<string> {
  yield `${JSON.stringify({ format: FORMAT, version: VERSION, ...header, count: entries.length })}\n`;
  for (const entry of entries) yield `${JSON.stringify(entry)}\n`;
}

const name = z.string().min(1);
const labels = z.record(z.string(), z.string()).optional();
const ref = z.looseObject({ apiVersion: name, kind: name, name, namespace: name.optional() });
const HEADER = z.looseObject({
  cluster: z.looseObject({ server: z.string() }),
  savedAt: z.iso.datetime(),
  savedBy: name,
  roots: z.array(ref).min(1),
  deletedAt: z.iso.datetime().optional(),
  unreadDefinitions: z.array(name).optional(),
  lost: z.array(z.looseObject({ object: ref, reason: z.string() })),
  unread: z.array(z.looseObject({ resource: z.string(), reason: z.string() })),
  count: z.number(),
});
const ENTRY = z.looseObject({
  destroys: z.array(z.string()).optional(),
  object: z.looseObject({
    apiVersion: name,
    kind: name,
    metadata: z.looseObject({
      name,
      uid: name,
      namespace: name.optional(),
      labels,
      annotations: labels,
      finalizers: z.array(name).optional(),
      ownerReferences: z.array(ref.extend({ uid: name })).optional(),
      managedFields: z.array(z.looseObject({})).optional(),
    }),
  }),
});

export async function readArchive(path: string): Promise<Archive> {
  const { count, ...archive } = await read(path, true);
  if (archive.entries.length === count) return archive;
  throw invalid(
    path,
    `it should hold ${count} objects and holds ${archive.entries.length}, so it is cut short or was edited`,
  );
}

export const readArchiveHeader = (path: string): Promise<ArchiveHeader & { count: number }> => read(path, false);

async function read(path: string, withEntries: boolean): Promise<Archive & { count: number }> {
  const input = createReadStream(path, "utf8");
  let archive: (Archive & { count: number }) | undefined;
  let number = 0;
  try {
    for await (const line of createInterface({ input, crlfDelay: Infinity })) {
      number++;
      if (!line.trim()) continue;
      if (archive) archive.entries.push(checked(ENTRY, parse(line), path, number));
      else archive = { ...headerIn(parse(line), path), entries: [] };
      if (!withEntries) break;
    }
  } catch (error) {
    throw error instanceof LastritesError ? error : invalid(path, messageOf(error));
  } finally {
    input.destroy();
  }
  if (!archive) throw invalid(path, "it is empty");
  return archive;
}

/** The parser's own message quotes the text, which may be a Secret. */
function parse(line: string): unknown {
  try {
    return JSON.parse(line.trim());
  } catch {
    return undefined;
  }
}

function headerIn(value: unknown, path: string): ArchiveHeader & { count: number } {
  const { format, version, ...header } = (value ?? {}) as { format?: unknown; version?: unknown };
  if (format !== FORMAT)
    throw invalid(
      path,
      `its first line does not name the format ${FORMAT}. A snapshot or a journal cannot be restored`,
    );
  if (version !== VERSION)
    throw invalid(path, `this release reads version ${VERSION} of the format, so use the newer release that wrote it`);
  return checked(HEADER, header, path, 1);
}

function checked<T>(schema: z.ZodType, value: unknown, path: string, line: number): T {
  const [issue] = schema.safeParse(value).error?.issues ?? [];
  if (!issue) return value as T;
  throw invalid(
    path,
    `line ${line} ${value === undefined ? "is not JSON" : `has no valid ${issue.path.join(".") || "entry"}`}`,
  );
}

function invalid(path: string, problem: string): LastritesError {
  return new LastritesError("InvalidArchive", `cannot read the archive ${path}: ${problem}`);
}
