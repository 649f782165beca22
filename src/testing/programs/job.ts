import { LastritesError } from "../../model/errors.ts";
import type { Workspace } from "../workspace.ts";

/** What every way of installing the programs is given. */
export interface Job {
  version: string;
  env: NodeJS.ProcessEnv;
  workspace: Workspace;
  onProgress: (line: string) => void;
}

/** Runs a program to its end. It is killed if we are, so that nothing goes on writing to the cache. */
export async function run({ workspace, env }: Job, program: string, args: string[]): Promise<void> {
  const child = workspace.start(program, args, env);
  if (!(await child.succeeded)) throw new LastritesError("InstallFailed", `${child.name} failed:\n${child.logTail()}`);
}
