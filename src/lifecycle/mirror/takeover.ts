// Finishes the cleanup that an older agent's finalizer stands for, by first making that agent's objects ours.
import { isAddressable } from "../../kube/url.ts";
import { LastritesError } from "../../model/errors.ts";
import { isSecret } from "../../model/kinds.ts";
import { KEEP } from "../../model/marks.ts";
import { matchesAdopt } from "../../model/mirror/adopt.ts";
import * as marks from "../../model/mirror/marks.ts";
import { controllerReference, describe, hasFinalizer, type KubeObject } from "../../model/object.ts";
import { companionsIfKnown, retiredFinalizersOn, type SessionContext } from "./context.ts";
import { patchMetadata, writing } from "./writer.ts";

/**
 * For a source that we are about to release: marks the old agent's copy as ours, and returns it. Throws if a retired
 * finalizer would come off while that agent's copy may remain.
 */
export async function adoptCopy(context: SessionContext, source: KubeObject, local: KubeObject | undefined) {
  const { config, mirror, member, finalizer } = context;
  // Unless our own finalizer shows that the copies' kind was once served, it may be misspelt, and this throws.
  if (!local && !hasFinalizer(source, finalizer)) await member.discovery.resolve(config.copy);
  if (!local || marks.isKept(local) || marks.isMarked(local)) return local;
  const retiring = retiredFinalizersOn(context, source).length > 0;
  if ((retiring || mirror.adopt) && marks.mayBeCopy(local, mirror, source)) {
    const marking = patchMetadata(context, local, marks.copyMarks(mirror, source, []));
    const { metadata } = await writing(`adopt ${describe(local)}`, isSecret(local), marking);
    return { ...local, metadata };
  }
  if (retiring && !controllerReference(local)) throw conflict(context, local);
  return local;
}

/** Claims the old agent's companions of a source that we are about to release, so that they are pruned like ours. */
export async function adoptCompanions(context: SessionContext, source: KubeObject): Promise<void> {
  const { config, kinds, mirror, member, finalizer, signal } = context;
  // A source with our finalizer has been mirrored, so its companions are ours even if they cannot be named now.
  const mirrored = hasFinalizer(source, finalizer);
  if (!mirrored && kinds.copyingPaused) throw new LastritesError("KindNotServed", kinds.copyingPaused.message);
  const refs = mirrored ? companionsIfKnown(context, source) : config.companionsOf(source);
  for (const ref of refs.filter(({ name }) => isAddressable(name))) {
    const local = await member.get(ref, { signal });
    if (!local || marks.isKept(local) || marks.isMarked(local)) continue;
    if (marks.mayBeCompanion(local, mirror)) await claim(context, local);
    else if (matchesAdopt(mirror.adopt, local) && !controllerReference(local)) throw conflict(context, local);
  }
}

/** Marks an object as a companion that this mirror needs, and leaves its content as it is. */
export async function claim(context: SessionContext, local: KubeObject): Promise<void> {
  await context.record.addCompanionKind(local);
  const claiming = patchMetadata(context, local, marks.claimMarks(context.mirror, local));
  await writing(`claim ${describe(local)}`, isSecret(local), claiming);
}

function conflict({ mirror }: SessionContext, local: KubeObject): LastritesError {
  const message = `${marks.describeConflict(local, mirror)}. To leave it behind, annotate it ${KEEP}=true`;
  return new LastritesError("Conflict", message);
}
