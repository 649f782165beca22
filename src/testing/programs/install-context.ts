import { LastritesError } from "../../model/errors.ts";
import type { Workspace } from "../workspace.ts";

/** What each installer is given: conda's, and the one that downloads the official releases. */
export interface InstallContext {
  version: string;
  env: NodeJS.ProcessEnv;
  workspace: Workspace;
  onProgress: (line: string) => void;
}

/** Runs a program to its end. It dies with this process, so that nothing goes on writing to the cache. */
export async function run({ workspace, env }: InstallContext, program: string, args: string[]): Promise<void> {
  const child = workspace.start(program, args, env);
  if (!(await child.succeeded)) throw new LastritesError("InstallFailed", `${child.name} failed:\n${child.logTail()}`);
}
