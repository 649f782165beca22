import { Argument, type Command } from "commander";
import { SCRIPTS } from "../completion/scripts.ts";

export function define(command: Command): void {
  command
    .addArgument(new Argument("<shell>", "the shell to print it for").choices(Object.keys(SCRIPTS)))
    .addHelpText(
      "after",
      "\nFor this shell: source <(lastrites completion bash)\n`kubectl lastrites` needs only kubectl's own completion.",
    )
    .action((shell: keyof typeof SCRIPTS) => void process.stdout.write(SCRIPTS[shell]));
}
