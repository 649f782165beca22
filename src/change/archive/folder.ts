import { randomBytes } from "node:crypto";
import { chmod, mkdir, open, readdir, rename, rm, stat, writeFile } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { LastritesError, messageOf } from "../../model/errors.ts";
import { stateFolder, syncFolder } from "../journal.ts";
import { isSameCluster } from "./cluster.ts";
import { archiveLines, readArchiveHeader, type Archive, type ArchiveHeader } from "./format.ts";

/** An empty file of this suffix lies beside an archive from the first write of an `undo` until that has finished. */
const UNFINISHED = ".unfinished";
const ARCHIVE_NAME = /^[a-z]+-\d{8}T\d{6}Z-[\da-f]{6}\.jsonl/;
const DEFAULT_DAYS = 30;
const DAY_MS = 86_400_000;

export interface ListedArchive extends ArchiveHeader {
  path: string;
  count: number;
  /** An `undo` has begun to restore it, and has not finished. */
  isUnfinished: boolean;
}

/** The folder in which archives are kept until they expire. */
export class ArchiveFolder {
  readonly path = join(stateFolder(), "archives");
  readonly #days = Number(process.env.LASTRITES_ARCHIVE_DAYS?.trim() || DEFAULT_DAYS);

  constructor() {
    if (!(this.#days > 0))
      throw new LastritesError("Usage", "LASTRITES_ARCHIVE_DAYS has to be a number of days above 0");
  }

  /** Gives the archive's path once all of it is on disk. `replacing` is an earlier state of the same archive. */
  async save(archive: Archive, replacing?: string): Promise<string> {
    const stamp = archive.savedAt.replace(/[-:]|\.\d+/g, "");
    const fresh = join(
      this.path,
      `${archive.savedBy.replace(/[^a-z]/g, "")}-${stamp}-${randomBytes(3).toString("hex")}.jsonl`,
    );
    const path = replacing && this.#holds(replacing) ? replacing : fresh;
    const partial = `${fresh}.partial`;
    try {
      await mkdir(this.path, { recursive: true, mode: 0o700 });
      await chmod(this.path, 0o700);
      const file = await open(partial, "wx", 0o600);
      await writeFile(file, archiveLines(archive))
        .then(() => file.sync())
        .finally(() => file.close());
      await rename(partial, path);
      await syncFolder(this.path);
    } catch (cause) {
      await rm(partial, { force: true }).catch(() => {});
      const problem = `${this.path} cannot take an archive (${messageOf(cause)})`;
      throw new LastritesError("ArchiveFailed", `${problem}. Set XDG_STATE_HOME to a folder that you can write`, {
        cause,
      });
    }
    await this.#removeExpired();
    return path;
  }

  /** The archives of this cluster, newest first. A file that this release cannot read is left out. */
  async list(cluster: Archive["cluster"]): Promise<ListedArchive[]> {
    const names = await this.#names();
    const listed: ListedArchive[] = [];
    for (const name of names.filter((one) => one.endsWith(".jsonl"))) {
      const path = join(this.path, name);
      const header = await readArchiveHeader(path).catch(() => undefined);
      if (header && isSameCluster(header.cluster, cluster))
        listed.push({ ...header, path, isUnfinished: names.includes(name + UNFINISHED) });
    }
    return listed.toSorted((a, b) => b.savedAt.localeCompare(a.savedAt));
  }

  /** An archive that is kept elsewhere is not marked: `undo --from` resumes it all the same. */
  async setUnfinished(path: string, isUnfinished: boolean): Promise<void> {
    if (!this.#holds(path)) return;
    await (isUnfinished ? writeFile(path + UNFINISHED, "", { mode: 0o600 }) : rm(path + UNFINISHED, { force: true }));
  }

  #holds(path: string): boolean {
    return dirname(resolve(path)) === this.path && ARCHIVE_NAME.test(basename(path));
  }

  async #names(): Promise<string[]> {
    return (await readdir(this.path).catch(() => [])).filter((name) => ARCHIVE_NAME.test(name));
  }

  /** An unfinished archive may hold the only copy of an object, so it does not expire. */
  async #removeExpired(): Promise<void> {
    const names = await this.#names();
    for (const name of names.filter((one) => !one.endsWith(UNFINISHED) && !names.includes(one + UNFINISHED))) {
      const path = join(this.path, name);
      // Another command may be removing the same file.
      const savedAt = (await stat(path).catch(() => undefined))?.mtimeMs ?? Infinity;
      if (Date.now() - savedAt > this.#days * DAY_MS) await rm(path, { force: true }).catch(() => {});
    }
  }
}
