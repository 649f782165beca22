import { groupBy } from "../../model/graph.ts";
import { perGraph } from "../../model/memo.ts";
import { groupKind, isOwnedBy, keyOf } from "../../model/object.ts";
import { textOf } from "../../model/path.ts";
import { CLAIM } from "../../model/volumes.ts";
import type { Leaves, Source } from "../edges.ts";
import { allAt } from "./inventories/deployer.ts";

const REASON =
  "a StatefulSet leaves its claims: the data stays and is still paid for, and a StatefulSet of the same name gets it back";

/** A StatefulSet's claims are named TEMPLATE-SET-ORDINAL. It owns them only under `whenDeleted: Delete`. */
export const statefulSetClaims: Source = {
  edges(graph, set) {
    if (set.kind !== "StatefulSet" || groupKind(set) !== "StatefulSet.apps") return [];
    const { namespace, name } = set.metadata;
    return allAt(set, ".spec.volumeClaimTemplates[*].metadata.name")
      .flatMap((template) => claimsByStem(graph).get(keyOf({ namespace, name: `${textOf(template)}-${name}` })) ?? [])
      .filter((claim) => !isOwnedBy(claim, set))
      .map((object): Leaves => ({ type: "leaves", list: "orphaned", object, reason: REASON }));
  },
};

const claimsByStem = perGraph((graph) =>
  groupBy(graph.ofKind(CLAIM), ({ metadata }) => /^(.*)-\d+$/.exec(keyOf(metadata))?.[1]),
);
