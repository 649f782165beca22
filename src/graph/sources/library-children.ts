import { append } from "../../model/graph.ts";
import { keepMark, OWNER_UID } from "../../model/marks.ts";
import { perGraph } from "../../model/memo.ts";
import type { KubeObject } from "../../model/object.ts";
import { takes, type Source } from "../edges.ts";

/** A controller that is built on our library deletes the children that it tied by a label, under the owner's finalizer. */
export const libraryChildren: Source = {
  edges(graph, owner) {
    const children = owner.metadata.finalizers?.length ? childrenByOwner(graph).get(owner.metadata.uid) : undefined;
    const reason = "its owner's controller cleans it up";
    return children ? [takes(owner, children, { route: "follows", unsure: true, reason })] : [];
  },
};

const childrenByOwner = perGraph((graph) => {
  const index = new Map<string, KubeObject[]>();
  for (const object of graph.snapshot.objects) {
    const owner = object.metadata.labels?.[OWNER_UID];
    const tiedByLabelAlone = owner && !object.metadata.ownerReferences?.some(({ uid }) => uid === owner);
    if (tiedByLabelAlone && !keepMark(object)) append(index, owner, object);
  }
  return index;
});
