import { POLICY_FIELDS } from "../../../model/conventions.ts";
import { definitionOf } from "../../../model/definitions.ts";
import type { Graph } from "../../../model/graph.ts";
import type { KubeObject } from "../../../model/object.ts";
import { childAt, elementsOf, parsePath, textOf, valuesAt } from "../../../model/path.ts";
import type { Edge, Source } from "../../edges.ts";

const DELETES = /^(delete|destroy|wipe-?out|purge|true$)/i;
const KEEPS = /^(retain|orphan|keep|abandon|preserve|detach|halt|none$|false$)/i;
const SCHEMA = ".schema.openAPIV3Schema.properties.spec.properties";
const SPEC_FIELDS = parsePath(SCHEMA);

/** A field that says whether the cleanup deletes what the object stands for. */
export interface Policy {
  field: string;
  deletes: boolean;
  /** `its spec.deletionPolicy is Delete`. */
  evidence: string;
  /** The instruction that makes the cleanup keep everything. */
  keep: string;
}

/** The first policy field with a value that we understand. The server fills defaults in, but manifests can lack them. */
export function policyOf(graph: Graph, object: KubeObject): Policy | undefined {
  const versions = elementsOf(childAt(childAt(definitionOf(graph, object), "spec"), "versions"));
  const version = versions.find((one) => childAt(one, "name") === object.apiVersion.split("/")[1]);
  const [schemas] = valuesAt(version, SPEC_FIELDS);
  for (const field of POLICY_FIELDS) {
    const schema = childAt(schemas, field);
    const given = textOf(childAt(childAt(object, "spec"), field));
    const value = given || textOf(childAt(schema, "default")) || "";
    if (!DELETES.test(value) && !KEEPS.test(value)) continue;
    const choices = value === "true" ? ["false"] : elementsOf(childAt(schema, "enum")).map(String);
    const keeping = choices.find((choice) => KEEPS.test(choice));
    return {
      field,
      deletes: DELETES.test(value),
      evidence: `its spec.${field} is ${value}${given ? "" : ", by the default in its CRD"}`,
      keep: keeping ? `set spec.${field}: ${keeping}` : `change spec.${field}`,
    };
  }
  return undefined;
}

/** A field such as `deletionPolicy` says whether something outside the cluster is destroyed. `forProvider` implies that it is. */
export const deletionPolicy = {
  reads: {
    "CustomResourceDefinition.apiextensions.k8s.io": POLICY_FIELDS.flatMap((field) =>
      ["default", "enum"].map((part) => `.spec.versions[*]${SCHEMA}.${field}.${part}`),
    ),
  },

  cleanup(graph, object): Edge[] {
    const policy = policyOf(graph, object);
    // `prune` is about objects in the cluster, which inventory.ts lists.
    if (policy && policy.field !== "prune") {
      const { deletes, evidence, keep } = policy;
      const reason = `${evidence}, so its controller likely ${deletes ? "destroys" : "keeps"} what it stands for`;
      return [
        deletes
          ? { type: "destroys", object, reason, keep, likely: true }
          : { type: "leaves", list: "kept", object, reason, likely: true },
      ];
    }
    if (!childAt(childAt(object, "spec"), "forProvider")) return [];
    const reason = "it has spec.forProvider, so its controller likely destroys a resource outside the cluster";
    return [{ type: "destroys", object, reason, likely: true }];
  },
} satisfies Source;
