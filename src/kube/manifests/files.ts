import { createReadStream } from "node:fs";
import { readdir, realpath, stat } from "node:fs/promises";
import { join } from "node:path";
import { getSystemErrorMap } from "node:util";
import { LastritesError, messageOf } from "../../model/errors.ts";
import { LIMITS, mebibytes } from "./document.ts";

export interface ReadManifestsOptions {
  /** Also read the folders inside a folder. Default: false, as with kubectl. */
  recursive?: boolean;
  /** Told of each folder that was passed over because `recursive` is off. */
  onSkipped?: (folder: string) => void;
}

/** The text of each file that the paths name, once, with a folder's files in order of name. `-` is standard input. */
export async function* readFiles(
  paths: readonly string[],
  options: ReadManifestsOptions,
): AsyncGenerator<{ file: string; text: string }> {
  const seen = new Set<string>();
  for (const path of new Set(paths)) {
    if (path === "-") yield { file: "(standard input)", text: await textOf(process.stdin, "standard input") };
    else if (/^https?:\/\//.test(path)) throw unreadable("a URL", "download it first, or pipe it to -");
    else {
      for await (const file of filesAt(path, options, seen)) {
        yield { file, text: await textOf(createReadStream(file, { highWaterMark: 2 ** 20 }), file) };
      }
    }
  }
}

async function* filesAt(path: string, options: ReadManifestsOptions, seen: Set<string>): AsyncGenerator<string> {
  const info = await attempt(path, stat(path));
  // A pipe, such as the shell's <(…), has no real path.
  const identity = info.isFile() || info.isDirectory() ? await attempt(path, realpath(path)) : path;
  if (seen.has(identity)) return;
  seen.add(identity);
  if (!info.isDirectory()) {
    if (info.size > LIMITS.fileBytes) throw tooLarge(path);
    return yield path;
  }
  for (const name of (await attempt(path, readdir(path))).sort()) {
    // Hidden entries are .git, editors' temporary files, and the second copy of everything in a mounted ConfigMap.
    if (name.startsWith(".")) continue;
    const child = join(path, name);
    if ((await attempt(child, stat(child))).isDirectory()) {
      if (options.recursive) yield* filesAt(child, options, seen);
      else options.onSkipped?.(child);
    } else if (/\.(json|ya?ml)$/i.test(name)) yield* filesAt(child, options, seen);
  }
}

async function textOf(stream: AsyncIterable<Buffer>, file: string): Promise<string> {
  const bytes = await attempt(file, bytesOf(stream, file));
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw unreadable(file, "it is not UTF-8 text; save it as UTF-8 (Windows PowerShell's > writes UTF-16)");
  }
}

async function bytesOf(stream: AsyncIterable<Buffer>, file: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    if ((size += chunk.length) > LIMITS.fileBytes) throw tooLarge(file);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

function attempt<T>(path: string, work: Promise<T>): Promise<T> {
  return work.catch((error: NodeJS.ErrnoException) => {
    if (error instanceof LastritesError) throw error;
    throw unreadable(path, getSystemErrorMap().get(error.errno ?? 0)?.[1] ?? messageOf(error));
  });
}

function unreadable(path: string, reason: string): LastritesError {
  return new LastritesError("UnreadableFile", `cannot read ${path}: ${reason}`);
}

function tooLarge(path: string): LastritesError {
  return new LastritesError("LimitExceeded", `${path} is over the limit of ${mebibytes(LIMITS.fileBytes)} for a file`);
}
