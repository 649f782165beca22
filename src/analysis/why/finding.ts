import type { Graph } from "../../model/graph.ts";
import { isBuiltIn, NAMESPACE, resourceName } from "../../model/kinds.ts";
import { isTerminating, refOf, type KubeObject, type OwnerReference, type Ref } from "../../model/object.ts";
import { shellCommand } from "../../model/words.ts";
import type { Cause } from "../../graph/cause.ts";
import type { Code } from "./codes.ts";

/** What a cause says beside the contract's fields, so that a repair needs no second diagnosis. */
export interface Details {
  code: Code;
  /** The cause in a few words. */
  summary: string;
  /** The finalizer that is not being removed. */
  finalizer?: string;
  /** What removing it by hand, or otherwise forcing the deletion, would cost. */
  forcing?: string;
  /** The workload that should remove it. */
  controller?: Ref;
  /** Other objects that the remedy involves. docs/why.md says which, for each code. */
  related?: Ref[];
  /** The ownerReference at fault. */
  reference?: OwnerReference;
}

/** One end of the trail, for one object. */
export interface Finding extends Details, Omit<Cause, "code" | "chain"> {
  /** The object that it holds. */
  object: KubeObject;
  /** What lies between that object and the culprit. */
  via?: Ref[];
}

/** The trail goes on, at an object that is itself terminating. */
export interface Wait {
  on: KubeObject;
  /** Set where Kubernetes does not enforce the wait, and it is only inferred. */
  likely?: true;
}

export type Step = Finding | Wait;

/** Explains one finalizer of a terminating object. With nothing to say, it leaves that to the next check. */
export type FinalizerCheck = (graph: Graph, object: KubeObject, finalizer: string) => Step[];

export const isWait = (step: Step): step is Wait => "on" in step;

/** How long a working controller may take before its silence counts as a fault. */
export const PATIENCE = 30_000;

/** Kubernetes' own loops retry a failure at most a minute later, and learn of a new kind within half a minute. */
export const BUILTIN_PATIENCE = 90_000;

export function since(graph: Graph, time: string | undefined): number {
  return Date.parse(graph.snapshot.takenAt) - Date.parse(time ?? "");
}

/** When the DELETE came. A pod's deletionTimestamp is the end of its grace period. */
export function deletedAt({ metadata }: KubeObject): number {
  return Date.parse(metadata.deletionTimestamp ?? "") - (metadata.deletionGracePeriodSeconds ?? 0) * 1000;
}

export function terminatingFor(graph: Graph, object: KubeObject): number {
  return Date.parse(graph.snapshot.takenAt) - deletedAt(object);
}

/** The namespace of this name, if it is being deleted. */
export function dyingNamespace(graph: Graph, name: string | undefined): KubeObject | undefined {
  const namespace = name ? graph.find({ ...NAMESPACE, name }) : undefined;
  return namespace && isTerminating(namespace) ? namespace : undefined;
}

/** `kubectl <verb> <object> <rest>`, ready to paste. */
export function kubectl(graph: Graph, verb: string, object: KubeObject | Ref, ...rest: string[]): string {
  const ref = "metadata" in object ? refOf(object) : object;
  // `taint` does not take the form TYPE/NAME.
  if (verb === "taint") return shellCommand("kubectl", verb, "node", ref.name, ...rest);
  return shellCommand("kubectl", verb, ...argumentsFor(graph, ref), ...rest);
}

/** How kubectl is told of an object: `queues.example.com/orders -n shop`. */
export function argumentsFor(graph: Graph, ref: Ref): string[] {
  const resource = graph.resource(ref);
  const type = resource && !isBuiltIn(ref) ? resourceName(resource) : ref.kind.toLowerCase();
  return [`${type}/${ref.name}`, ...(ref.namespace ? ["-n", ref.namespace] : [])];
}

const MAX_QUOTE = 300;

/** Someone else's message, short enough to read. The reason is usually at its end, so the middle is what goes. */
export function quote(message: string): string {
  if (message.length <= MAX_QUOTE) return message;
  return `${message.slice(0, MAX_QUOTE / 2)} ... ${message.slice(-MAX_QUOTE / 2)}`.toWellFormed();
}
