import { type ChildProcess, spawn } from "node:child_process";
import { closeSync, mkdtempSync, openSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";

/** A program that runs in a workspace, with its output in a log file there. */
export interface Daemon {
  readonly name: string;
  readonly running: boolean;
  /** Resolves when it ends: true if with exit code 0. */
  readonly succeeded: Promise<boolean>;
  logTail(): string;
  kill(): Promise<void>;
}

// Each line of input lists the live processes. When input ends, the script kills them and removes the folder.
// The kernel closes that pipe when this process dies, so the script also runs after Ctrl-C and SIGKILL, with no signal
// handler in the host program.
const cleanupScript = `
trap '' HUP INT TERM
while read -r line; do alive=$line; done
[ -z "$alive" ] || kill -9 $alive
rm -rf "$1" || { sleep 1; rm -rf "$1"; }
`;

const ended = (child: ChildProcess) =>
  new Promise<void>((resolve) => child.once("exit", () => resolve()).once("error", () => resolve()));

/** A private temporary folder and a set of processes, none of which outlives this process however it ends. */
export class Workspace {
  readonly dir: string;
  readonly #cleanupProcess: ChildProcess;
  readonly #cleanedUp: Promise<void>;
  readonly #alive = new Map<ChildProcess, Promise<void>>();
  #closed = false;

  constructor(prefix = join(tmpdir(), "lastrites-")) {
    this.dir = mkdtempSync(prefix);
    this.#cleanupProcess = spawn("/bin/sh", ["-c", cleanupScript, "lastrites-cleanup", this.dir], {
      detached: true,
      stdio: ["pipe", "ignore", "ignore"],
    });
    this.#cleanedUp = ended(this.#cleanupProcess);
    this.#cleanupProcess.stdin?.on("error", () => {});
    this.#cleanupProcess.unref();
  }

  write(name: string, content: string): string {
    const path = join(this.dir, name);
    writeFileSync(path, content, { mode: 0o600 });
    return path;
  }

  /** Has a child process killed when the workspace closes. Resolves when the child ends. */
  adopt(child: ChildProcess): Promise<void> {
    const exit = ended(child).then(() => {
      this.#alive.delete(child);
      this.#sendLivePids();
    });
    this.#alive.set(child, exit);
    this.#sendLivePids();
    if (this.#closed) child.kill("SIGKILL");
    return exit;
  }

  start(program: string, args: string[], env: NodeJS.ProcessEnv): Daemon {
    const name = basename(program);
    const log = join(this.dir, `${name}.log`);
    const output = openSync(log, "w");
    // Detached, so that Ctrl-C reaches only the host program, which may still need the cluster to shut down.
    const child = spawn(program, args, { detached: true, stdio: ["ignore", output, output], env });
    closeSync(output);
    let failure = "";
    child.once("error", (error) => (failure = error.message));
    const exit = this.adopt(child);
    const alive = this.#alive;
    return {
      name,
      succeeded: exit.then(() => child.exitCode === 0),
      get running() {
        return alive.has(child);
      },
      logTail: () => failure || readFileSync(log, "utf8").trimEnd().split("\n").slice(-15).join("\n"),
      kill() {
        child.kill("SIGKILL");
        return exit;
      },
    };
  }

  /** Kills the processes and removes the folder. Safe to call twice. */
  async close(): Promise<void> {
    this.#closed = true;
    for (const child of this.#alive.keys()) child.kill("SIGKILL");
    await Promise.all(this.#alive.values());
    this.#cleanupProcess.ref();
    this.#cleanupProcess.stdin?.end();
    await this.#cleanedUp;
  }

  #sendLivePids(): void {
    const pids = [...this.#alive.keys()].map((child) => child.pid);
    this.#cleanupProcess.stdin?.write(`${pids.join(" ")}\n`);
  }
}
