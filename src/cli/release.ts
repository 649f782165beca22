// `--release`: names a Helm release in place of objects.
import type { Command } from "commander";
import { LastritesError } from "../model/errors.ts";
import { describeRelease, type HelmRelease } from "../model/helm.ts";
import type { Propagation, RequestedPropagation } from "../model/marks.ts";
import { didYouMean, nearest } from "../model/nearest.ts";
import { sample } from "../model/words.ts";
import type { ObjectSource } from "./source.ts";
import { namesTargets, type TargetFlags } from "./targets.ts";
import { usage } from "./targets/spelling.ts";

export interface ReleaseFlags extends TargetFlags {
  release?: string;
}

export function addReleaseFlag(command: Command, description: string): Command {
  return command.option("--release <name>", description);
}

/** Throws if `--release` is given together with another way to name objects. */
export function checkReleaseFlag(args: readonly string[], flags: ReleaseFlags): void {
  if (flags.release === undefined) return;
  if (!flags.release) throw usage("the name after --release is empty");
  if (namesTargets(args, flags) || flags.selector !== undefined || flags.all || flags.allNamespaces)
    throw usage("--release names all that is meant: pass no objects, -f, -l, --all or -A with it");
}

export async function requireRelease(
  source: ObjectSource,
  name: string,
  namespace = source.namespace,
): Promise<HelmRelease> {
  const { release, names } = await source.release({ namespace, name });
  if (release) return release;
  const hint =
    didYouMean(nearest(name, names)) ||
    (names.length > 0 ? `: that namespace has ${sample(names, 5)}` : ": is -n right?");
  throw new LastritesError("NotFound", `there is no ${describeRelease({ namespace, name })}${hint}`);
}

export function helmPolicy(cascade: RequestedPropagation): Propagation {
  if (cascade === "Unset") throw usage("Helm always sends a policy: pass --cascade background, foreground or orphan");
  return cascade;
}
