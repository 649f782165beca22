import { editFinalizers } from "../../kube/finalizers.ts";
import { hasCode, LastritesError, messageOf } from "../../model/errors.ts";
import { resourceName } from "../../model/kinds.ts";
import { keepMark } from "../../model/marks.ts";
import { describe, hasFinalizer, identify, isTerminating, refOf } from "../../model/object.ts";
import type { KubeObject, Manifest, Ref, Stored } from "../../model/object.ts";
import { checkArgument, expecting, flag, options, required, type Checks } from "../../model/options.ts";
import { applyChild, type AdoptPolicy } from "./apply.ts";
import { isFarKind, type ChildKind } from "./child-kinds.ts";
import { deleteChild, isNamespaceOfAny } from "./delete.ts";
import { isChild } from "./marks.ts";
import type { ChildrenPass } from "./pass.ts";
import { childRefOf, wantedChild, type WantedChild } from "./wanted.ts";

/** Objects to write. `false`, `null` and `undefined` are skipped, so that `spec.hpa && hpaFor(owner)` works. */
export type ChildList = readonly (Manifest | false | null | undefined)[];

export interface SyncChildrenOptions {
  /** Take over an object of the same name that no other owner has. Default: false, and such an object is an error. */
  adopt?: AdoptPolicy;
  /** Also return the children as they are in the cluster, and run `apply` whenever one changes. Default: false. */
  live?: boolean;
}

export interface SyncChildrenResult {
  /** Created or changed. */
  applied: Ref[];
  deleted: Ref[];
  /** Wanted, but being deleted: each is created again once it is gone. */
  terminating: Ref[];
}

/** The result with `{live: true}`. */
export interface LiveChildrenResult<M extends ChildList> extends SyncChildrenResult {
  /** The whole objects, status included, in the order given. A skipped entry gives undefined. */
  live: { -readonly [K in keyof M]: LiveChild<M[K]> };
}

/** A child as it is read from the cluster, or undefined for an entry that was skipped. */
export type LiveChild<Given> = Given extends Manifest ? Stored<Given> : undefined;

export interface Children {
  /**
   * Applies these children and deletes the owner's other children, so call it once with all of them. It writes nothing
   * for an owner that is gone, terminating or has changed, and deletes nothing after a failure.
   */
  sync<M extends ChildList | []>(
    objects: M,
    options: SyncChildrenOptions & { live: true },
  ): Promise<LiveChildrenResult<M>>;
  sync<M extends ChildList>(objects: M, options?: SyncChildrenOptions): Promise<SyncChildrenResult>;
}

export const SYNC_OPTIONS: Checks<SyncChildrenOptions> = {
  adopt: expecting("true, false or a function", (value) => ["boolean", "function"].includes(typeof value)),
  live: flag,
};
const iterable = expecting("a list", (value) => typeof value === "object" && Symbol.iterator in value!);

export function checkSync(where: string, objects: ChildList, given?: SyncChildrenOptions): void {
  checkArgument(where, objects, required(iterable), "the children");
  checkArgument(where, given, options(SYNC_OPTIONS));
}

/** The objects that carry the owner's labels, by kind and then by `identify`. */
type Existing = Map<ChildKind, Map<string, KubeObject>>;

/** `releaseFinalizer`: the finalizer exists only for far children, so remove it when the last far child is gone. */
export async function sync(
  pass: ChildrenPass,
  objects: ChildList,
  { adopt = false, live = false, releaseFinalizer = false }: SyncChildrenOptions & { releaseFinalizer?: boolean },
): Promise<SyncChildrenResult> {
  const { client, finalizer, signal } = pass;
  const result: SyncChildrenResult = { applied: [], deleted: [], terminating: [] };
  const crd = resourceName(await client.discovery.resolve(pass.owner));
  const existing: Existing = new Map();
  const lookUp = async (childKind: ChildKind) => {
    if (existing.has(childKind)) return;
    existing.set(childKind, new Map((await pass.labelled(childKind)).map((child) => [identify(child), child])));
  };

  // A failing child does not stop the others, since it may need one of them, as a custom resource needs its CRD.
  const failures: Error[] = [];
  const collectFailure = async (ref: Ref, work: () => Promise<void>) => {
    try {
      await work();
    } catch (cause) {
      if (signal?.aborted || hasCode(cause, "OwnerGone", "OwnerChanged", "InvalidChild")) throw cause;
      const code = cause instanceof LastritesError ? cause.code : "ChildFailed";
      const message = `child ${describe(ref)}: ${messageOf(cause)}`;
      failures.push(code === "ChildTaken" ? (cause as Error) : new LastritesError(code, message, { cause }));
    }
  };

  const wanted = new Map<string, WantedChild>();
  const inOrder: (WantedChild | undefined)[] = [];
  for (const object of objects) {
    if (!object) {
      inOrder.push(undefined);
      continue;
    }
    const named = childRefOf(object);
    await collectFailure(named, async () => {
      const child = wantedChild(pass, object, (await client.discovery.resolve(named)).namespaced, crd);
      checkWanted(pass, child, wanted);
      // List the kind before recording it: a recorded kind that we may not list would hold the owner for ever.
      await lookUp(child.childKind);
      wanted.set(identify(child.ref), child);
      inOrder.push(child);
    });
  }
  const childKinds = [...[...wanted.values()].map(({ childKind }) => childKind), ...pass.childKinds()];
  await pass.recordKinds(childKinds);

  for (const [identity, child] of wanted) {
    await collectFailure(child.ref, async () => {
      const outcome = await applyChild(pass, child, existing.get(child.childKind)?.get(identity), { adopt, crd });
      if (outcome !== "unchanged") result[outcome].push(child.ref);
    });
  }
  if (failures[0]) throw failures[0];

  for (const childKind of childKinds) await lookUp(childKind);
  const remainingKinds = await prune(pass, existing, wanted, result.deleted);
  await pass.recordKinds(remainingKinds);
  if (releaseFinalizer && finalizer && hasFinalizer(pass.owner, finalizer) && !remainingKinds.some(isFarKind)) {
    await pass.confirmOwner();
    await editFinalizers(client, pass.owner, { remove: [finalizer], signal });
  }
  if (!live) return result;
  const written = new Set(result.applied);
  const children = inOrder.map(async (child) => child && pass.whole(child, { consistent: written.has(child.ref) }));
  return Object.assign(result, { live: await Promise.all(children) });
}

/** Deletes the children that are not wanted, and adds them to `deleted`. Returns the kinds that still have children. */
async function prune(pass: ChildrenPass, existing: Existing, wanted: Map<string, WantedChild>, deleted: Ref[]) {
  const kept = [...existing.values()].flatMap((children) => [...children.values()].filter(keepMark).map(refOf));
  const staying = [...kept, ...[...wanted.values()].map(({ ref }) => ref)];
  /** True if the child has been deleted, and so may be gone already. */
  const pruneChild = async (child: KubeObject): Promise<boolean> => {
    if (wanted.has(identify(child)) || keepMark(child) || isNamespaceOfAny(child, staying)) return false;
    if (isTerminating(child)) return false;
    if (pass.cache?.deleted.has(child)) return true;
    await pass.confirmOwner();
    const outcome = await deleteChild(pass, child);
    if (outcome === "accepted") deleted.push(refOf(child));
    return outcome !== "spared";
  };
  const remaining = new Set([...wanted.values()].map(({ childKind }) => childKind));
  for (const [childKind, children] of existing) {
    for (const child of children.values()) {
      if (isChild(pass, child) && !(await pruneChild(child))) remaining.add(childKind);
    }
    if (remaining.has(childKind)) continue;
    // Only a consistent read may take a kind off the record.
    const current = await pass.labelled(childKind, { consistent: true });
    if (current.some((child) => isChild(pass, child))) remaining.add(childKind);
  }
  for (const child of await pass.retiredChildren()) await pruneChild(child);
  return [...remaining];
}

function checkWanted({ finalizer }: ChildrenPass, { ref, childKind }: WantedChild, others: Map<string, WantedChild>) {
  if (others.has(identify(ref))) throw new LastritesError("InvalidChild", `${describe(ref)} is listed twice`);
  if (finalizer || !isFarKind(childKind)) return;
  const message = `${describe(ref)} is outside its owner's namespace, where only a finalizer can clean up: set the option finalizer`;
  throw new LastritesError("InvalidChild", message);
}
