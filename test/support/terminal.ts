// Runs the command line as if at a terminal, so that it asks its question.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { cliPath, scratch, stateEnv } from "./cli.ts";
import { waitFor } from "./wait-for.ts";

const PRETEND = "data:text/javascript,process.stdin.isTTY=process.stderr.isTTY=true";

/** Resolves once the command has asked. `question` is its standard error so far. */
export async function atTerminal(args: string[], kubeconfig: string) {
  const env = {
    ...process.env,
    ...stateEnv(),
    KUBECONFIG: kubeconfig,
    KUBERNETES_SERVICE_HOST: "",
    TERM: "dumb",
    FORCE_COLOR: "0",
  };
  const child = spawn(process.execPath, ["--import", PRETEND, await cliPath(), ...args], { env });
  void scratch().adopt(child);
  const closed = once(child, "close");
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) child[name].on("data", (text) => (output[name] += text));
  const hasAsked = () => /\[y\/N\]|to go ahead: /.test(output.stderr);
  await waitFor(() => hasAsked() || child.exitCode !== null);
  if (!hasAsked()) throw new Error(`It ended without asking:\n${output.stdout}${output.stderr}`);
  return {
    question: output.stderr,
    async answer(text: string) {
      child.stdin.end(`${text}\n`);
      const [code] = await closed;
      return { code, ...output };
    },
  };
}
