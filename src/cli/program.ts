import { Command } from "commander";
import { VERSION } from "../version.ts";
import { addConnectionFlags } from "./connection.ts";
import { printable } from "./terminal.ts";

/** What each file in `commands/` exports: it adds its arguments, flags and action. */
interface CommandModule {
  define(command: Command): void;
}

const COMMANDS: Record<string, [load: () => Promise<CommandModule>, summary: string]> = {
  why: [() => import("./commands/why.ts"), "Explain why something is still being deleted, down to the root cause"],
  plan: [() => import("./commands/plan.ts"), "Preview a delete: what goes, in which order, what hangs, what breaks"],
  audit: [() => import("./commands/audit.ts"), "Find deletion hazards before they bite"],
  fix: [() => import("./commands/fix.ts"), "Repair a stuck deletion with the least harm"],
  delete: [() => import("./commands/delete.ts"), "Delete in a safe order, and explain a hang"],
  sync: [() => import("./commands/sync.ts"), "Apply a bundle of manifests, and delete what it no longer ships"],
  undo: [() => import("./commands/undo.ts"), "Bring back what a deletion took, or call off a deletion under way"],
  protect: [() => import("./commands/protect.ts"), "Guard objects against the wrong delete, or list what is protected"],
  abandon: [() => import("./commands/abandon.ts"), "On a hub, give up on a member of a Mirror that is gone for good"],
  snapshot: [() => import("./commands/snapshot.ts"), "Save what why, plan and audit need, without secrets"],
  catalog: [() => import("./commands/catalog.ts"), "Print what is known of operators' finalizers, as profiles"],
  monitor: [() => import("./commands/monitor.ts"), "Watch the cluster, and serve each stuck deletion as a metric"],
  operator: [
    () => import("./commands/operator.ts"),
    "Run the operator, which enforces DeletionRules, Mirrors and Protections",
  ],
  install: [() => import("./commands/install.ts"), "Install the operator, or its custom resource definitions alone"],
  uninstall: [() => import("./commands/uninstall.ts"), "Remove the operator, the monitor and every finalizer of ours"],
  rbac: [
    () => import("./commands/rbac.ts"),
    "Print the role that the operator needs for rules, Mirrors and Protections, or the monitor's role",
  ],
  demo: [() => import("./commands/demo.ts"), "Take a guided tour on a local control plane"],
  sandbox: [() => import("./commands/sandbox.ts"), "Start a local control plane with the operator running"],
  completion: [() => import("./commands/completion.ts"), "Print a shell completion script"],
};

/** The command line. Only the commands that `words` name are loaded, which keeps start-up short. */
export async function createProgram(name: string, words: readonly string[]): Promise<Command> {
  const program = new Command(name)
    .description("Deletion in Kubernetes that finishes, runs in the right order, and takes nothing it should not.")
    .version(VERSION)
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: (text, write) => write(safeError(text)) });
  addConnectionFlags(program);
  for (const [word, [load, summary]] of Object.entries(COMMANDS)) {
    const command = program.command(word).description(summary);
    if (words.includes(word)) (await load()).define(command);
  }
  return program;
}

/** commander repeats a mistyped flag whole, and the value of `--tokn=…` is a credential. */
function safeError(text: string): string {
  const masked = text.replace(/(unknown option '[^=]*)=.*'/s, "$1'");
  return masked.split("\n").map(printable).join("\n");
}
