import type { Client } from "../kube/client.ts";
import { editFinalizers } from "../kube/finalizers.ts";
import { LastritesError } from "../model/errors.ts";
import { hasFinalizer, isTerminating, refOf, type KubeObject } from "../model/object.ts";
import { abortSignal, checkArgument, options as optionsOf, required, text } from "../model/options.ts";
import { isQualifiedName } from "../model/selector.ts";
import { connectedClient } from "./connect.ts";

/** An object as any client returns it, `@kubernetes/client-node` included. It must have come from a cluster. */
export interface ObjectLike {
  apiVersion?: string;
  kind?: string;
  metadata?: { name?: string; namespace?: string; uid?: string; resourceVersion?: string };
}

/** The four states of an object: live without or with our finalizer, and terminating with or without it. */
type Phase = "unclaimed" | "active" | "finalizing" | "released";

export function phaseOf(object: KubeObject, finalizers: readonly string[]): Phase {
  const held = finalizers.some((name) => hasFinalizer(object, name));
  if (isTerminating(object)) return held ? "finalizing" : "released";
  return held ? "active" : "unclaimed";
}

/**
 * Adds this finalizer and changes nothing else. True once it is stored and the object is not terminating: only
 * then may you create what needs cleaning up. It never recreates the object, nor touches a new object of the same name.
 */
export async function addFinalizer(
  client: Client,
  object: ObjectLike,
  finalizer: string,
  options: { signal?: AbortSignal } = {},
): Promise<boolean> {
  checkArguments("addFinalizer", client, options);
  checkFinalizer(finalizer);
  const add = [finalizer];
  let result = await editFinalizers(client, asStored(object), { add, ...options });
  if (result.outcome === "unchanged") {
    // The caller's copy needed no write, but that copy may be out of date.
    const current = await reread(client, asStored(object), options.signal);
    if (!current) return false;
    result = await editFinalizers(client, current, { add, ...options });
  }
  return result.object !== undefined && phaseOf(result.object, add) === "active";
}

/** Removes this finalizer and changes nothing else, or does nothing if the object is gone. Call it only after cleanup. */
export async function removeFinalizer(
  client: Client,
  object: ObjectLike,
  finalizer: string,
  options: { signal?: AbortSignal } = {},
): Promise<void> {
  checkArguments("removeFinalizer", client, options);
  checkRetired(finalizer);
  const given = asStored(object);
  const current = hasFinalizer(given, finalizer) ? given : await reread(client, given, options.signal);
  if (current) await editFinalizers(client, current, { remove: [finalizer], ...options });
}

/** The object's current metadata. Undefined if the object is gone, or has been replaced by another of the same name. */
export async function reread(client: Client, object: KubeObject, signal?: AbortSignal) {
  const current: KubeObject | undefined = await client.get(refOf(object), { metadataOnly: true, signal });
  return current?.metadata.uid === object.metadata.uid ? current : undefined;
}

function checkArguments(where: string, client: Client, given: object): void {
  checkArgument(where, client, required(connectedClient), "the first argument");
  checkArgument(where, given, optionsOf({ signal: abortSignal }, { shared: true }));
}

export function asStored(object: ObjectLike): KubeObject {
  const { apiVersion, kind, metadata } = object ?? {};
  if (apiVersion && kind && metadata?.name && metadata.uid) return object as KubeObject;
  const missing = apiVersion && kind ? "a name and uid: read it from the cluster first" : "an apiVersion and a kind";
  throw new LastritesError("InvalidObject", `object ${metadata?.name ?? "with no name"} needs ${missing}`);
}

export function checkFinalizer(name: string): void {
  checkRetired(name);
  if (name.includes("/") && isQualifiedName(name)) return;
  throw new LastritesError("InvalidFinalizer", `finalizer ${JSON.stringify(name)} must look like example.com/cleanup`);
}

const BUILT_IN =
  /^(orphan|foregroundDeletion|kubernetes|(batch\.|service\.)?kubernetes\.io\/.*|customresourcecleanup\.apiextensions\.k8s\.io)$/;

/** A retired finalizer may have any form, since custom resources accept any name. */
export function checkRetired(name: string): void {
  checkArgument("finalizer", name, required(text), "the name");
  if (BUILT_IN.test(name)) throw new LastritesError("InvalidFinalizer", `finalizer ${name} is Kubernetes' own`);
}
