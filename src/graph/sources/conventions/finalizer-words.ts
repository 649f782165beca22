import { groupBy, type Graph } from "../../../model/graph.ts";
import type { ApiResource } from "../../../model/kinds.ts";
import { perKey } from "../../../model/memo.ts";
import { groupKind, keyOf, type KubeObject } from "../../../model/object.ts";
import { takes, type Edge, type Source } from "../../edges.ts";
import { resourceCalled } from "../../evidence/mentions.ts";
import { labelledWith } from "../../evidence/ties.ts";

/** `delete-pvc`, `remove-proxy-secrets`: a verb at the start, and what is deleted at the end. */
const DELETES = /^(?:delete|remove|purge|destroy|wipe|drop)[-_.](?:.*[-_.])?([a-z]+)$/;
const DATA = /^(pvc?|persistentvolume(claim)?|claim|volume|disk|storage|data|database|db|backup|snapshot|bucket)s?$/;
const INSTANCE = "app.kubernetes.io/instance";

/** A finalizer such as `example.com/delete-pvc` says what its cleanup deletes. */
export const finalizerWords = {
  cleanup(graph, object, finalizer): Edge[] {
    const [, word] = DELETES.exec(finalizer.split("/").at(-1)!.toLowerCase()) ?? [];
    if (!word || /protect|guard|prevent/i.test(finalizer)) return [];
    const resource = resourceCalled(graph, word.replace(/^pvcs?$/, "persistentvolumeclaim"), object);
    const objects = resource && resource.kind !== object.kind ? carryingName(graph, object, resource) : [];
    if (objects.length > 0) {
      const reason = `it is labelled with the name of a ${object.kind} that has the finalizer ${finalizer}`;
      return [takes(object, objects, { route: "controller", unsure: true, reason })];
    }
    const reason = `the name of its finalizer ${finalizer} says that the cleanup deletes data`;
    return DATA.test(word) ? [{ type: "destroys", object, reason, likely: true }] : [];
  },
} satisfies Source;

const byInstance = perKey<Map<string, KubeObject[]>>();

/** The objects of one kind that are labelled with this object's name. */
function carryingName(graph: Graph, object: KubeObject, resource: ApiResource): KubeObject[] {
  const kind = groupKind(resource);
  const instances = byInstance(graph, kind, () =>
    groupBy(graph.ofKind(resource), ({ metadata }) => keyOf({ ...metadata, name: metadata.labels?.[INSTANCE] ?? "" })),
  );
  const labelled = labelledWith(graph, object).flatMap((tie) => (groupKind(tie.object) === kind ? tie.object : []));
  return [...new Set([...labelled, ...(instances.get(keyOf(object.metadata)) ?? [])])];
}
