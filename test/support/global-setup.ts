import { findPrograms } from "../../src/testing/programs/find.ts";
import { cleanup, cliPath, stateEnv } from "./cli.ts";

/** Installs the control plane's programs and bundles the command line, once for all workers. Workers inherit the environment. */
export default async function setup() {
  Object.assign(process.env, stateEnv());
  await findPrograms();
  try {
    process.env.LASTRITES_TEST_CLI = await cliPath();
  } catch {
    // esbuild has printed why. Tests that run the command line fail on their own attempt, and the rest can go on.
  }
  return cleanup;
}
