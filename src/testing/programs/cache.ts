import { mkdirSync, renameSync, rmSync, statSync, symlinkSync, unlinkSync } from "node:fs";
import { utimes } from "node:fs/promises";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { LastritesError, messageOf } from "../../model/errors.ts";
import { Workspace } from "../workspace.ts";

interface FillOptions {
  isComplete: () => boolean;
  /** Builds the folder somewhere in the workspace, and gives its path. */
  fill: (workspace: Workspace) => Promise<string>;
  onProgress: (line: string) => void;
}

const HEARTBEAT_MS = 2000;
const ABANDONED_MS = 30_000;

/**
 * Builds the folder `target`, unless it is complete already. The folder appears by one rename, so an interruption never
 * leaves half of it. The lock only saves downloads: if two processes both take the lock, the folder is still correct.
 */
export async function fillOnce(target: string, { isComplete, fill, onProgress }: FillOptions): Promise<void> {
  if (isComplete()) return;
  const workspace = createStagingWorkspace(target);
  const lock = `${target}.lock`;
  const heartbeat = setInterval(() => void utimes(workspace.dir, new Date(), new Date()).catch(() => {}), HEARTBEAT_MS);
  try {
    for (let round = 0; !acquire(lock, workspace.dir); round++) {
      if (round === 0) onProgress(`Waiting for another process, which is installing ${target}`);
      await sleep(200);
    }
    try {
      if (isComplete()) return;
      rmSync(target, { recursive: true, force: true });
      renameSync(await fill(workspace), target);
    } catch (error) {
      if (!isComplete()) throw error;
    } finally {
      release(lock);
    }
  } finally {
    clearInterval(heartbeat);
    await workspace.close();
  }
}

function createStagingWorkspace(target: string): Workspace {
  try {
    mkdirSync(dirname(target), { recursive: true });
    return new Workspace(`${target}.partial-`);
  } catch (cause) {
    const message = `Cannot write to the cache (${messageOf(cause)}). Name a writable folder in XDG_CACHE_HOME.`;
    throw new LastritesError("ProgramsMissing", message, { cause });
  }
}

/**
 * The lock is a symbolic link to its holder's workspace. It counts as abandoned when that folder is gone (the holder
 * died) or has not been touched for a while (the machine went down).
 */
function acquire(lock: string, dir: string): boolean {
  try {
    symlinkSync(dir, lock);
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
    const touched = statSync(lock, { throwIfNoEntry: false })?.mtimeMs ?? 0;
    if (Date.now() - touched > ABANDONED_MS) release(lock);
    return false;
  }
}

// Not rmSync: some versions of Node take a dangling link for absent, and leave it.
function release(lock: string): void {
  try {
    unlinkSync(lock);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
  }
}
