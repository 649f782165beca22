// Which cluster or files a command reads. Every report names them, and a command that writes names them first.
import type { Command } from "commander";
import { sample } from "../model/words.ts";
import { paint } from "./terminal.ts";

/** The field `source` of every report in JSON or YAML. */
export interface ReportSource {
  /** The kubeconfig context. Absent if a flag or a pod's service account chose the server. */
  context?: string;
  /** The API server's URL, without a login or a query. */
  server?: string;
  /** What `--from` named. `context` and `server` then say where a snapshot was taken. */
  files?: string[];
  /** When that snapshot was taken, or the files were written. */
  takenAt?: string;
}

const sources = new WeakMap<Command, ReportSource>();

export function setSource(command: Command, source: ReportSource): void {
  sources.set(command, source);
}

export function sourceOf(command: Command): ReportSource | undefined {
  return sources.get(command);
}

/** `context prod (https://prod.example.com)`. */
export function clusterText({ context, server }: ReportSource): string {
  return context ? `context ${context} (${server})` : `server ${server}`;
}

/** `Context prod (https://prod.example.com), 2026-03-01 09:30:00 UTC`. */
export function sourceText(source: ReportSource, now = new Date()): string {
  const time = `${new Date(source.takenAt ?? now).toISOString().slice(0, 19).replace("T", " ")} UTC`;
  if (!source.files) return `${clusterText(source).replace(/^./, (first) => first.toUpperCase())}, ${time}`;
  const files = sample(
    source.files.map((path) => (path === "-" ? "standard input" : path)),
    3,
  );
  return `From ${files}${source.server ? `, a snapshot of ${clusterText(source)}` : ""}, as of ${time}`;
}

/** For a summary: the command's cluster or files, and the time. */
export function contextOf(command: Command): string {
  const source = sourceOf(command);
  return source ? sourceText(source) : "";
}

const announced = new WeakSet<Command>();

/** Names the cluster. A command that writes calls this as soon as it has connected, even for a dry run. */
export function announceContext(command: Command): void {
  const { output = "text" } = command.opts<{ output?: string }>();
  // With JSON or YAML, standard output is kept for the one report.
  const stream = output === "text" ? process.stdout : process.stderr;
  stream.write(`${paint("bold", contextOf(command), stream)}\n\n`);
  announced.add(command);
}

/** The last line of a report in text. Empty if the command began with it. */
export function contextFooter(command: Command, stream?: NodeJS.WriteStream): string {
  return announced.has(command) || !sources.has(command) ? "" : paint("dim", contextOf(command), stream);
}
