// Runs the bundled command line. Nothing here needs vitest, so benchmarks can use it too.
import { spawn } from "node:child_process";
import { devNull } from "node:os";
import { join } from "node:path";
import { bundle } from "../../scripts/bundle.mjs";
import { Workspace } from "../../src/testing/workspace.ts";
import { waitFor } from "./wait-for.ts";

export interface CliOptions {
  /** Default: an empty kubeconfig. */
  kubeconfig?: string;
  input?: string | Buffer;
  env?: Record<string, string | undefined>;
  cwd?: string;
}

export interface CliResult {
  /** Null if a signal ended the program. */
  code: number | null;
  stdout: string;
  stderr: string;
}

let workspace: Workspace | undefined;
let bundled: Promise<string> | undefined;

/** A folder for temporary files, removed by `cleanup`. */
export function scratch(): Workspace {
  return (workspace ??= new Workspace());
}

/** The command line as it is shipped: one file, bundled from the current sources. */
export async function cliPath(): Promise<string> {
  if (process.env.LASTRITES_TEST_CLI) return process.env.LASTRITES_TEST_CLI;
  const path = join(scratch().dir, "lastrites.cjs");
  // All runs of this bundle share one code cache, which stays out of the developer's home folder.
  process.env.LASTRITES_CODE_CACHE = join(scratch().dir, "code");
  return (bundled ??= bundle(path).then(() => path));
}

/** Keeps a command's archives and journals out of the developer's home folder. */
export const stateEnv = () => ({ XDG_STATE_HOME: join(scratch().dir, "state") });

/** Starts any program, cut off from the developer's kubeconfig. It ends at `cleanup`, or with this process. */
export function spawnProgram(program: string, args: string[], options: CliOptions = {}) {
  const { kubeconfig = devNull, input, cwd } = options;
  const env = { ...process.env, KUBERNETES_SERVICE_HOST: "", FORCE_COLOR: undefined, KUBECONFIG: kubeconfig };
  const child = spawn(program, args, { cwd, env: { ...env, ...stateEnv(), ...options.env } });
  void scratch().adopt(child);
  child.stdin.on("error", () => {}).end(input);

  const running = {
    pid: child.pid!,
    stdout: "",
    stderr: "",
    /** Both streams, interleaved. */
    output: "",
    done: false,
    exited: new Promise<CliResult>((resolve, reject) => {
      child.once("error", reject).once("close", (code) => {
        running.done = true;
        resolve({ code, stdout: running.stdout, stderr: running.stderr });
      });
    }),
    kill(signal: NodeJS.Signals = "SIGTERM"): Promise<CliResult> {
      child.kill(signal);
      return running.exited;
    },
    /** Resolves to the output once it holds `wanted`. Fails at once if the program ends without printing it. */
    async waitForOutput(wanted: string | RegExp, timeout?: number): Promise<string> {
      const found = () => (typeof wanted === "string" ? running.output.includes(wanted) : wanted.test(running.output));
      const message = () => `${String(wanted)} in:\n${running.output}`;
      await waitFor(() => running.done || found(), { timeout, message });
      if (!found()) throw new Error(`The program ended without printing ${message()}`);
      return running.output;
    },
  };
  for (const stream of ["stdout", "stderr"] as const) {
    child[stream].setEncoding("utf8").on("data", (text: string) => {
      running[stream] += text;
      running.output += text;
    });
  }
  return running;
}

export type Running = ReturnType<typeof spawnProgram>;

/** Starts a command that keeps running, such as `operator`. */
export async function spawnCli(args: string[], options?: CliOptions): Promise<Running> {
  // Node would parse the extra certificates at every start, and no test needs them.
  const env = { NODE_EXTRA_CA_CERTS: undefined, ...options?.env };
  return spawnProgram(process.execPath, [await cliPath(), ...args], { ...options, env });
}

/** Runs a command to its end. A failure is a result, not a rejection. */
export async function runCli(args: string[], options?: CliOptions): Promise<CliResult> {
  return (await spawnCli(args, options)).exited;
}

/** Kills every program started here, and removes the scratch folder. */
export async function cleanup(): Promise<void> {
  const closing = workspace;
  workspace = bundled = undefined;
  await closing?.close();
}
