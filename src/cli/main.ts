import { basename } from "node:path";
import { LastritesError } from "../model/errors.ts";
import { createProgram } from "./program.ts";
import { EXIT, paint, printable } from "./terminal.ts";

async function main(): Promise<void> {
  const calledAs = basename(process.argv[1] ?? "");
  const words = process.argv.slice(2);
  // kubectl completes a plugin by running a program of this name.
  if (calledAs.startsWith("kubectl_complete-")) words.unshift("__complete");
  const program = await createProgram(calledAs.startsWith("kubectl") ? "kubectl lastrites" : "lastrites", words);
  if (words[0] !== "__complete") await program.parseAsync();
  else process.stdout.write(await (await import("./completion/answer.ts")).answer(program, words.slice(1)));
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
