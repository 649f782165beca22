import { mkdirSync, renameSync, rmSync, statSync, symlinkSync, unlinkSync } from "node:fs";
import { utimes } from "node:fs/promises";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { LastritesError, messageOf } from "../../model/errors.ts";
import { Workspace } from "../workspace.ts";

interface Filling {
  isComplete: () => boolean;
  /** Builds the folder somewhere in the workspace, and gives its path. */
  fill: (workspace: Workspace) => Promise<string>;
  onProgress: (line: string) => void;
}

const HEARTBEAT_MS = 2000;
const ABANDONED_MS = 30_000;

/**
 * Makes `target` complete. It appears by one rename, so nobody sees it half made, whatever is interrupted. The lock
 * only saves downloads: two processes that both believe they hold it still end with one good folder.
 */
export async function fillOnce(target: string, { isComplete, fill, onProgress }: Filling): Promise<void> {
  if (isComplete()) return;
  const workspace = stage(target);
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

function stage(target: string): Workspace {
  try {
    mkdirSync(dirname(target), { recursive: true });
    return new Workspace(`${target}.partial-`);
  } catch (cause) {
    const message = `Cannot write to the cache (${messageOf(cause)}). Name a writable folder in XDG_CACHE_HOME.`;
    throw new LastritesError("ProgramsMissing", message, { cause });
  }
}

/** The lock is a link to its holder's workspace, which goes when the holder dies, and ages if the machine did. */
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
