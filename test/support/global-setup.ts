import { findPrograms } from "../../src/testing/programs/find.ts";
import { cleanup, cliPath } from "./cli.ts";

/** Does once what every worker would otherwise do for itself. Workers inherit the environment. */
export default async function setup() {
  await findPrograms();
  try {
    process.env.LASTRITES_TEST_CLI = await cliPath();
  } catch {
    // esbuild has printed why. Tests that run the command line fail on their own attempt, and the rest can go on.
  }
  return cleanup;
}
