import { randomBytes } from "node:crypto";
import { chmod, mkdir, open, type FileHandle } from "node:fs/promises";
import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";
import { redact } from "../kube/snapshot/redact.ts";
import { LastritesError, messageOf } from "../model/errors.ts";
import { isSecret } from "../model/kinds.ts";
import type { KubeObject, Ref } from "../model/object.ts";

interface JournalEntry {
  action: string;
  object: Ref;
  command: string;
  /** Absent for a create. */
  before?: KubeObject;
}

export function stateFolder({ XDG_STATE_HOME = "" } = process.env): string {
  // The XDG specification says to ignore a relative path.
  return join(isAbsolute(XDG_STATE_HOME) ? XDG_STATE_HOME : join(homedir(), ".local", "state"), "lastrites");
}

/** A new file's name is only safe once its folder is synced, which Windows cannot do. */
export async function syncFolder(path: string): Promise<void> {
  if (process.platform === "win32") return;
  const folder = await open(path);
  await folder.sync().finally(() => folder.close());
}

/** One line of JSON for each change, on disk before the change is sent. The file is made with the first. */
export class Journal {
  /** Undefined until something has been saved. */
  path: string | undefined;
  readonly #server: string;
  readonly #folder: string;
  #file: FileHandle | undefined;

  constructor(server: string, folder = stateFolder()) {
    this.#server = server;
    this.#folder = folder;
  }

  async save({ before, ...entry }: JournalEntry): Promise<void> {
    const time = new Date().toISOString();
    // A Secret's annotations can hold a copy of its values.
    const line = { time, ...entry, before: before && isSecret(before) ? redact(before) : before };
    try {
      this.#file ??= await this.#create(time);
      await this.#file.appendFile(`${JSON.stringify(line)}\n`);
      await this.#file.sync();
    } catch (cause) {
      const problem = `nothing is changed without a journal, and ${this.#folder} cannot take one (${messageOf(cause)})`;
      throw new LastritesError("JournalFailed", `${problem}. Set XDG_STATE_HOME to a folder that you can write`, {
        cause,
      });
    }
  }

  async close(): Promise<void> {
    await this.#file?.close();
  }

  async #create(time: string): Promise<FileHandle> {
    await mkdir(this.#folder, { recursive: true, mode: 0o700 });
    await chmod(this.#folder, 0o700);
    const path = join(this.#folder, `fix-${time.replace(/[-:]|\.\d+/g, "")}-${randomBytes(3).toString("hex")}.jsonl`);
    const file = await open(path, "ax", 0o600);
    await file.appendFile(`${JSON.stringify({ format: "lastrites-journal", version: 1, server: this.#server })}\n`);
    await syncFolder(this.#folder);
    this.path = path;
    return file;
  }
}
