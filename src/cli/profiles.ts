import { delimiter } from "node:path";
import type { Command } from "commander";
import { ProfileSet } from "../graph/profiles/index.ts";
import { isCrd } from "../model/kinds.ts";
import { describe } from "../model/object.ts";
import { PROFILE_ANNOTATION, type DeletionProfile } from "../model/profile/spec.ts";
import type { Snapshot } from "../model/snapshot.ts";
import { repeated } from "./flags.ts";

export function addProfilesFlag(command: Command): Command {
  const description =
    "DeletionProfiles to add to the catalog: a file or a folder; can be repeated (default: $LASTRITES_PROFILES)";
  return command.option("--profiles <path>", description, repeated);
}

/** The paths that `--profiles` names, or else those of `LASTRITES_PROFILES`, which is a list like `PATH`. */
export function profilePaths(command: Command): string[] {
  const { profiles } = command.optsWithGlobals<{ profiles?: string[] }>();
  return profiles ?? process.env.LASTRITES_PROFILES?.split(delimiter).filter(Boolean) ?? [];
}

export async function userProfiles(command: Command): Promise<DeletionProfile[]> {
  const paths = profilePaths(command);
  return paths.length > 0 ? (await import("../kube/manifests/profiles.ts")).readProfiles(paths) : [];
}

/** Makes a function that tells of each broken profile in a CRD's annotation once, however often the cluster is read. */
export function brokenProfileNoter(note: (text: string) => void): (snapshot: Snapshot) => Snapshot {
  const told = new Set<string>();
  return (snapshot) => {
    for (const { crd, problem } of new ProfileSet([], snapshot.objects.filter(isCrd)).broken) {
      const text = `the annotation ${PROFILE_ANNOTATION} of ${describe(crd)} is ignored: ${problem}`;
      if (!told.has(text)) note(text);
      told.add(text);
    }
    return snapshot;
  };
}
