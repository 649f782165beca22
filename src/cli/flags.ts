// Flags, and readers of their values, that several commands share.
import { InvalidArgumentError, Option, type Command } from "commander";
import { FAIL_ON, type FailOn } from "../change/fail-on.ts";
import type { RequestedPropagation } from "../model/marks.ts";

const UNIT_MS: Record<string, number> = { ns: 1e-6, us: 1e-3, µs: 1e-3, ms: 1, s: 1000, m: 60_000, h: 3_600_000 };
const DURATION_PART = /(\d+(?:\.\d*)?|\.\d+)(ns|us|µs|ms|s|m|h)/g;
/** Node fires a timer with a longer delay than this at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

/** commander reads `-o=json` as the value `=json`. */
export function afterEquals(value: string): string {
  return value.replace(/^=/, "");
}

export function repeated(value: string, previous: string[] | undefined): string[] {
  return [...(previous ?? []), afterEquals(value)];
}

export function timeoutMs(value: string): number {
  const duration = /^\d+$/.test(value) ? `${value}s` : value;
  if (!duration || duration.replace(DURATION_PART, "")) {
    throw new InvalidArgumentError("Give whole seconds, or a duration such as 500ms, 30s or 1m30s.");
  }
  let total = 0;
  for (const [, amount, unit = ""] of duration.matchAll(DURATION_PART)) total += Number(amount) * (UNIT_MS[unit] ?? 0);
  return Math.min(Math.ceil(total), MAX_TIMER_MS);
}

const POLICIES: RequestedPropagation[] = ["Background", "Foreground", "Orphan", "Unset"];

/** kubectl's `--cascade`, and `unset`. Its value is a `RequestedPropagation`. */
export function addCascadeFlag(command: Command): Command {
  const option = new Option(
    "--cascade <policy>",
    "what becomes of dependents: background, foreground, orphan, or unset to send no policy",
  );
  return command.addOption(
    option.default("Background", "background").argParser((value) => {
      const policy = POLICIES.find((one) => one.toLowerCase() === afterEquals(value).toLowerCase());
      if (!policy) throw new InvalidArgumentError("Choose from background, foreground, orphan, unset.");
      return policy;
    }),
  );
}

/** Its value is a `FailOn[]`. */
export function addFailOnFlag(command: Command): Command {
  const description = `exit 2 if the plan has any of these, separated by commas: ${FAIL_ON.join(", ")}`;
  return command.option("--fail-on <conditions>", description, (value, previous?: FailOn[]) => {
    const conditions = afterEquals(value)
      .split(",")
      .map((word) => {
        const condition = FAIL_ON.find((known) => known === word.trim().toLowerCase());
        if (!condition) throw new InvalidArgumentError(`Choose from ${FAIL_ON.join(", ")}.`);
        return condition;
      });
    return [...new Set([...(previous ?? []), ...conditions])];
  });
}

export function addRetainVolumesFlag(command: Command): Command {
  return command.option("--retain-volumes", "first set the volumes whose data would be destroyed to Retain");
}
