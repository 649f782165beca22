import { delimiter } from "node:path";
import type { Command } from "commander";
import type { DeletionProfile } from "../model/profile/spec.ts";
import { repeated } from "./flags.ts";

export function addProfilesFlag(command: Command): Command {
  const description =
    "DeletionProfiles to add to the catalog: a file or a folder; can be repeated (default: $LASTRITES_PROFILES)";
  return command.option("--profiles <path>", description, repeated);
}

/** The profiles that `--profiles` names, or else those of `LASTRITES_PROFILES`, which is a list like `PATH`. */
export async function userProfiles(command: Command): Promise<DeletionProfile[]> {
  const { profiles } = command.optsWithGlobals<{ profiles?: string[] }>();
  const paths = profiles ?? process.env.LASTRITES_PROFILES?.split(delimiter).filter(Boolean) ?? [];
  return paths.length > 0 ? (await import("../kube/manifests/profiles.ts")).readProfiles(paths) : [];
}
