// npm run chaos [-- FLAGS]. docs/operate/chaos.md says what it does and checks.
import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { Command, InvalidArgumentError, Option } from "commander";
import { cleanup, cliPath, scratch } from "../test/support/cli.ts";
import { check, type Verdict } from "./check/index.ts";
import { startRig } from "./rig.ts";
import { run, totalOf, type Tally } from "./run.ts";
import { bundleSabotaged, SABOTAGE, type Sabotage } from "./sabotage.ts";

interface Flags {
  seed: string;
  operations: number;
  faults: number;
  minutes: number;
  operator?: string;
  sabotage?: Sabotage;
  out?: string;
  check?: string;
}

const SHOWN = 20;

function upTo(least: number, most: number) {
  return (text: string) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`);
  };
}

const flags = new Command("npm run chaos --")
  .description("Random operations under faults, on control planes of its own. Exits 2 if a law is broken.")
  .option("--seed <text>", "decides the operations and faults", "1")
  .option("--operations <count>", "writes by users", upTo(1, 300_000), 5000)
  .option("--faults <count>", "faults that strike", upTo(1, 10_000), 50)
  .option("--minutes <count>", "after this long, wind up whatever the counts", upTo(1, 120), 30)
  .option("--operator <file>", "a bundle of the command line (default: built from the sources)")
  .addOption(
    new Option("--sabotage <how>", "build an operator that breaks a law, to see the checker fail")
      .choices(Object.keys(SABOTAGE))
      .conflicts("operator"),
  )
  .option("--out <folder>", "keep the history and the operators' logs here (default: only if a law is broken)")
  .option("--check <file>", "run nothing, and check a history that was kept")
  .parse()
  .opts<Flags>();

function report({ judged, windows, violations }: Verdict): void {
  const ages = Object.entries(windows.afterRead).map(([age, count]) => `${count} within ${Number(age) / 1000} s`);
  console.log(`\nThe operators' writes that were judged: ${totalOf(judged)}`);
  for (const [sort, count] of Object.entries(judged)) console.log(`  ${sort}: ${count}`);
  console.log("\nIn the windows that cannot be closed:");
  console.log(`  deleted before the finalizer landed: ${windows.beforeFinalizer}`);
  console.log(`  deleted before Refuse's mark landed: ${windows.beforeMark}`);
  console.log(`  deleted before a Protection had caught up: ${windows.beforeProtection}`);
  console.log(
    `  changed after the last read: ${totalOf(windows.afterRead)}${ages.length > 0 ? ` (${ages.join(", ")})` : ""}`,
  );
  console.log(`\nViolations: ${violations.length}`);
  for (const { law, side, object, revision, message } of violations.slice(0, SHOWN)) {
    console.log(
      `  ${law}: ${object ? `${object} (${side}${revision ? `, revision ${revision}` : ""}) ` : ""}${message}`,
    );
  }
  if (violations.length > SHOWN) console.log(`  and ${violations.length - SHOWN} more`);
  if (violations.length > 0) process.exitCode = 2;
}

function fail(error: unknown): void {
  console.error(`The run failed: ${error instanceof Error ? error.message : String(error)}`);
  process.exitCode = 1;
}

async function program(): Promise<string> {
  if (flags.sabotage) return bundleSabotaged(join(scratch().dir, "sabotaged.cjs"), [flags.sabotage]);
  return flags.operator ? resolve(flags.operator) : cliPath();
}

async function play(): Promise<void> {
  const rig = await startRig(await program());
  const began = performance.now();
  let tally: Tally = { operations: 0, faults: {}, restsMs: [] };
  const onRest = (latest: Tally) => {
    const { operations, faults, restsMs } = (tally = latest);
    const [seconds, rest] = [performance.now() - began, restsMs.at(-1)!].map((ms) => Math.round(ms / 1000));
    console.error(
      `${seconds} s: ${operations} operations, ${totalOf(faults)} faults; rested for ${rest} s; Lease of ${rig.operators.leaseSeconds} s`,
    );
  };
  try {
    const signal = AbortSignal.timeout(flags.minutes * 60_000);
    // What a run recorded before it failed is still worth checking.
    await run(rig, { ...flags, signal, onRest }).catch(fail);
    await rig.operators.stop();
    const history = await rig.history();
    const changes = history.member.changes.length + history.hub.changes.length;
    console.log(`Seed ${flags.seed}: ${tally.operations} operations, ${changes} changes on record`);
    console.log(`\nFaults: ${totalOf(tally.faults)}, and a leader lost its Lease ${rig.operators.deposed} times`);
    for (const [name, count] of Object.entries(tally.faults)) console.log(`  ${name}: ${count}`);
    report(check(history));
    if (!flags.out && !process.exitCode) return;
    const folder = flags.out ?? mkdtempSync(join(tmpdir(), "lastrites-chaos-"));
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, "history.json"), JSON.stringify(history));
    writeFileSync(join(folder, "operators.log"), rig.operators.logs.join("\n"));
    console.log(`\nThe history and the operators' logs are in ${folder}`);
  } finally {
    await rig.stop();
  }
}

try {
  if (flags.check) report(check(JSON.parse(readFileSync(flags.check, "utf8"))));
  else await play();
} catch (error) {
  fail(error);
}
await cleanup();
// A run that failed half way may have left users and faults at work.
process.exit();
