// What `why` says of an object that is gone: when it went, and what took it.
import type { WhyTarget } from "../../analysis/why/index.ts";
import { recentDeletions, type RecentOptions } from "../../change/undo/recent.ts";
import type { Client } from "../../kube/client.ts";
import { LastritesError } from "../../model/errors.ts";
import { homeNamespace } from "../../model/kinds.ts";
import { describe, identify, type Ref } from "../../model/object.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { undoCommandFor, whenText } from "../render/undo.ts";

/** The targets, with what history says of those that are gone. */
export async function withDeletions(
  client: Client,
  snapshot: Snapshot,
  targets: WhyTarget[],
  program: string,
): Promise<WhyTarget[]> {
  const gone = targets.filter(({ state }) => state === "gone").map(({ object }) => object);
  const homes = new Set(gone.map(homeNamespace));
  const [home] = homes;
  const options = {
    namespace: home ?? client.namespace,
    isConfined: homes.size === 1 && home !== undefined,
    profiles: snapshot.profiles,
  };
  // The answer that the object is gone stands without its history.
  const recent = await deletionsOf(client, gone, options).catch((error: unknown) =>
    error instanceof LastritesError ? undefined : Promise.reject(error),
  );
  if (!recent) return targets;
  return targets.map((target) => {
    if (target.state !== "gone") return target;
    const isTarget = (ref: Ref) => identify(ref) === identify(target.object);
    const deletion = recent.deletions.find(
      ({ root, took }) => isTarget(root) || took.some(({ object }) => isTarget(object)),
    );
    const noted = (...notes: string[]) => ({ ...target, notes: [...(target.notes ?? []), ...notes] });
    if (!deletion && recent.unread.length > 0) return target;
    if (!deletion) return noted("History shows no deletion of it: it never existed, or it went too long ago.");
    const { root, took, deletedAt, isEstimate, isRoutine, state } = deletion;
    const via = took.find(({ object }) => isTarget(object))?.via;
    const when = whenText(deletion);
    const cause = via
      ? `It went with ${describe(root)}, which was deleted ${when}${identify(via) === identify(root) ? "" : `, by way of ${describe(via)}`}.`
      : `It was deleted ${when}, and not along with another object.`;
    const offer =
      isRoutine || state === "undone" ? [] : [`To bring it back: ${undoCommandFor(program, snapshot.resources, root)}`];
    return { ...noted(cause, ...offer), deletion: { root, deletedAt, isEstimate } };
  });
}

/** The history of every kind is read only if that of the objects' own kinds shows that one of them was deleted. */
async function deletionsOf(client: Client, refs: readonly Ref[], options: RecentOptions) {
  const own = await recentDeletions(client, { ...options, kinds: refs });
  const wanted = new Set(refs.map(identify));
  const deleted = own.deletions.flatMap(({ root, took }) => [root, ...took.map(({ object }) => object)]);
  return deleted.some((ref) => wanted.has(identify(ref))) ? recentDeletions(client, options) : own;
}
