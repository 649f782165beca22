import { Option } from "commander";
import { destination, pino, stdTimeFunctions } from "pino";
import type { Logger } from "../../runtime/logger.ts";

export function logLevelOption(): Option {
  return new Option("--log-level <level>", "the least that is logged")
    .choices(["debug", "info", "warn", "error"])
    .default("info");
}

/** Lines of JSON on standard error, written at once so that a crash loses none. */
export function createLogger(level: string): Logger {
  return pino(
    {
      level,
      base: undefined,
      timestamp: stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
    },
    destination({ dest: 2, sync: true }),
  );
}
