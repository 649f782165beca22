// The files that `--with` names.
import { declaredIn } from "../install/declared.ts";
import { readManifests } from "../kube/manifests/read.ts";
import { layOver, type OverlayOptions } from "../kube/snapshot/overlay.ts";
import { declaresFields } from "../kube/snapshot/rule-fields.ts";
import { LastritesError } from "../model/errors.ts";
import type { KubeObject } from "../model/object.ts";
import { warningLines } from "../model/rules/warnings.ts";
import type { Snapshot } from "../model/snapshot.ts";

/** Throws for a rule or Protection that the server or the operator would reject. */
export async function readOverlay(paths: string[], recursive: boolean | undefined, note: (text: string) => void) {
  const onSkipped = (folder: string) => note(`${folder} not read: pass -R to read folders inside a folder`);
  const loaded = await readManifests(paths, { recursive, onSkipped });
  // Empty input usually comes from a failed render, and the plan would then show the cluster as it is.
  if (loaded.length === 0) throw new LastritesError("NoObjects", `there are no objects in ${paths.join(", ")}`);
  const rules = loaded.filter(({ manifest }) => declaresFields(manifest));
  for (const { spec, where } of declaredIn(rules).rules) {
    if (spec.dryRun) note(`${where}: planned as if dryRun were off`);
    for (const warning of warningLines(spec)) note(`${where}: ${warning}`);
  }
  return {
    rules: rules.map(({ manifest }) => manifest as KubeObject),
    layOver: (snapshot: Snapshot, options: OverlayOptions) => layOver(snapshot, loaded, options),
  };
}
