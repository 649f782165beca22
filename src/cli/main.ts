import { basename } from "node:path";
import { LastritesError } from "../model/errors.ts";
import { createProgram } from "./program.ts";
import { EXIT, paint, printable } from "./terminal.ts";

async function main(): Promise<void> {
  const name = basename(process.argv[1] ?? "").startsWith("kubectl-") ? "kubectl lastrites" : "lastrites";
  const program = await createProgram(name, process.argv.slice(2));
  await program.parseAsync();
}

// `lastrites audit | head` closes the pipe early, which is no error of ours.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
});

main().catch((error: unknown) => {
  // Anything but a LastritesError is a bug of ours, and its stack belongs in the report.
  const text = error instanceof LastritesError ? error.message : String((error as Error).stack ?? error);
  process.stderr.write(`${paint("red", "error:", process.stderr)} ${text.split("\n").map(printable).join("\n")}\n`);
  process.exitCode = EXIT.error;
});
