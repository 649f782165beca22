// `plan`, `why` and `audit` on large snapshots, through the bundled command line: start-up, reading and printing included.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { formatSnapshot } from "../src/kube/snapshot/format.ts";
import { graphOf } from "../test/support/cases-offline.ts";
import { cleanup, cliPath, scratch } from "../test/support/cli.ts";
import { SHAPES } from "./shapes.ts";

const ROUNDS = 3;
const SIZE = 100_000;

export async function run(): Promise<void> {
  try {
    const cli = await cliPath();
    const usageFile = scratch().write("usage.json", "");
    const meter = scratch().write(
      "meter.cjs",
      `process.on("exit", () => require("fs").writeFileSync(${JSON.stringify(usageFile)}, JSON.stringify(process.resourceUsage())));`,
    );
    function measure(args: string[]) {
      const start = performance.now();
      const { status, stderr } = spawnSync(process.execPath, ["--require", meter, cli, ...args], {
        maxBuffer: 2 ** 30,
      });
      const seconds = (performance.now() - start) / 1000;
      if (status !== 0 && status !== 2) throw new Error(`${args[0]} exited with ${status}: ${stderr.toString()}`);
      return { seconds, ...JSON.parse(readFileSync(usageFile, "utf8")) };
    }

    const rows = [];
    for (const { shape, build, commands } of SHAPES) {
      for (const command of commands) {
        const { snapshot } = graphOf(build(SIZE, command[0] === "why"));
        const file = scratch().write("snapshot.json", [...formatSnapshot(snapshot)].join(""));
        const runs = Array.from({ length: ROUNDS }, () => measure([...command, "--from", file]));
        const median = runs.toSorted((a, b) => a.seconds - b.seconds)[ROUNDS >> 1]!;
        rows.push({
          shape,
          command: command[0],
          "time (s)": Number(median.seconds.toFixed(2)),
          "CPU (s)": Number(((median.userCPUTime + median.systemCPUTime) / 1e6).toFixed(2)),
          "peak memory (MB)": Math.round(Math.max(...runs.map(({ maxRSS }) => maxRSS)) / 1024),
        });
      }
    }
    console.table(rows);
  } finally {
    await cleanup();
  }
}
