import { inventoryEntries } from "../../../model/conventions.ts";
import { isTerminating, type KubeObject } from "../../../model/object.ts";
import { count } from "../../../model/words.ts";
import { takes, waitsFor, type Edge, type Source } from "../../edges.ts";
import { resourceCalled } from "../../evidence/mentions.ts";
import { policyOf } from "./deletion-policy.ts";

/** A controller that lists objects in its status likely deletes them in its cleanup, unless a policy field says otherwise. */
export const inventory = {
  cleanup(graph, object): Edge[] {
    const entries = inventoryEntries(object);
    if (entries.length === 0) return [];
    const listed = new Set<KubeObject>();
    let unread = 0;
    for (const { group, kind, namespace = object.metadata.namespace, name } of entries) {
      const resource = resourceCalled(graph, group ? `${kind}.${group}` : kind, object);
      const home = resource?.namespaced ? namespace : undefined;
      const found = resource && graph.find({ ...resource, namespace: home, name });
      if (found && found !== object) listed.add(found);
      else if (resource && !graph.isComplete(resource, home)) unread++;
    }
    const list = `status.${entries[0]!.field}`;
    const policy = policyOf(graph, object);
    if (policy && !policy.deletes) {
      const reason = `its ${object.kind} lists it in ${list}, and ${policy.evidence}`;
      return [...listed].map((one) => ({ type: "leaves", list: "kept", object: one, reason, likely: true }));
    }
    const keep = policy?.keep;
    const reason = `its ${object.kind} lists it in ${list}`;
    const edges: Edge[] = [
      takes(object, [...listed], { route: "controller", recorded: true, unsure: true, reason, keep }),
    ];
    const departing = isTerminating(object) ? [...listed].filter(isTerminating) : [];
    if (departing.length > 0) edges.push(waitsFor(departing, "gone", { likely: true, racy: true, lastResort: true }));
    if (unread > 0) {
      const loss = `its controller likely deletes what ${list} lists, of which ${count(unread, "object")} could not be read`;
      edges.push({ type: "destroys", object, reason: loss, keep, likely: true });
    }
    return edges;
  },
} satisfies Source;
