import * as testing from "../../src/testing/wait-for.ts";

/** How long a test waits for a condition. With every worker busy on two slow cores, a wait of 5 s can take over a minute. */
export const PATIENCE_MS = 180_000;

export const waitFor: typeof testing.waitFor = (condition, options) =>
  testing.waitFor(condition, { ...options, timeout: options?.timeout ?? PATIENCE_MS });
