// The profiles that we ship: one YAML file for each project, in the format that users write. scripts/catalog.mjs turns
// the files into `compiled.ts`. To add a project, see docs/reference/profiles.md.
import type { DeletionProfile } from "../../model/profile/index.ts";
import { COMPILED } from "./compiled.ts";

let parsed: readonly DeletionProfile[] | undefined;

/** A test checks each file against the schema, so nothing is checked here. */
export function catalog(): readonly DeletionProfile[] {
  return (parsed ??= JSON.parse(COMPILED) as DeletionProfile[]);
}
