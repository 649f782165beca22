import type { Client } from "../../kube/client.ts";
import { groupKind, isRecord, keyOf, type Kind, type KubeObject, type Stored } from "../../model/object.ts";
import { anyKind, callback, checkArgument, flag, labelSelector, oneOf, options } from "../../model/options.ts";
import { required, text, type Check } from "../../model/options.ts";
import { labelOf, type LabelSelector } from "../../model/selector.ts";
import type { Reads } from "../../runtime/projection.ts";
import { connectedClient } from "../connect.ts";
import type { ObjectKey } from "./cache.ts";
import { checkFilter, type UpdateFilter } from "./filter.ts";

export interface WatchOptions<W, Index extends string = never> {
  /**
   * Which of the controller's objects an event concerns. For an update, the old and the new version both count.
   * - `"owner"`: those that its ownerReferences name.
   * - `{annotation}`: the one named there, as `namespace/name`, or `name` in the same namespace.
   * - `{index}`: those that the index files under its `namespace/name`, or under what `term` gives.
   * - a function: those that it returns.
   */
  by:
    | "owner"
    | { annotation: string }
    | { index: Index; term?: (object: Stored<W>) => string | undefined }
    | ((object: Stored<W>) => readonly ObjectKey[]);
  /** For another cluster. Default: the manager's. */
  client?: Client;
  /** Default: the controller's. `"*"` is all. */
  namespace?: string;
  selector?: LabelSelector;
  /** The updates that count. Default: all. Creation, the start of a deletion and its end always do. */
  filter?: UpdateFilter<W>;
  /** Load only metadata, and keep only the annotations that `by` and `filter` may read. Default: false. */
  metadataOnly?: boolean;
}

const checkBy: Check = (by, path) => {
  if (typeof by === "function") return;
  if (!isRecord(by)) return oneOf("owner")(by, `${path}, unless a function, {annotation} or {index},`);
  const fields = "annotation" in by ? { annotation: required(text) } : { index: required(text), term: callback };
  options<object>(fields)(by, path);
};

const WATCH_OPTIONS = options<WatchOptions<unknown>>({
  by: required(checkBy),
  client: connectedClient,
  namespace: text,
  selector: labelSelector,
  filter: checkFilter,
  metadataOnly: flag,
});

export function checkWatch<W>(kind: Kind, given: WatchOptions<W, string>): void {
  checkArgument("watch", kind, anyKind, "the first argument");
  checkArgument(`watch of ${kind.kind}`, given, WATCH_OPTIONS);
}

/** Annotations are kept only where they may be read: an annotation can hold a copy of a Secret. */
export function readsOf<W>({ by, filter, metadataOnly }: WatchOptions<W, string>): Reads {
  if (!metadataOnly) return "all";
  const annotations = ["metadata", "annotations"];
  const filtered = [filter ?? []].flat().some((test) => test !== "labels" && test !== "generation");
  if (filtered || typeof by === "function" || (by !== "owner" && "term" in by)) return [annotations];
  return by !== "owner" && "annotation" in by ? [[...annotations, by.annotation]] : [];
}

/** The keys to wake. Whether the controlled kind is namespaced is not known here, so a bare name is tried both ways. */
export function keysFor<W>(
  object: Stored<W>,
  by: WatchOptions<W, string>["by"],
  controlled: Kind,
  lookup: (index: string, term: string) => Iterable<string>,
): Iterable<string> {
  if (typeof by === "function") return by(object).map(keyOf);
  if (by === "owner") {
    const references = object.metadata.ownerReferences ?? [];
    const owners = references.filter((reference) => groupKind(reference) === groupKind(controlled));
    return owners.flatMap(({ name }) => candidateKeys(object, name));
  }
  if ("annotation" in by) {
    const value = labelOf(object.metadata.annotations, by.annotation);
    return value ? candidateKeys(object, value) : [];
  }
  const term = by.term ? by.term(object) : keyOf(object.metadata);
  return term === undefined ? [] : lookup(by.index, term);
}

function candidateKeys({ metadata: { namespace } }: KubeObject, name: string): string[] {
  return namespace && !name.includes("/") ? [keyOf({ namespace, name }), name] : [name];
}
