import * as z from "zod";
import { groupOf, type Kind } from "../model/object.ts";
import { RESERVED_FINALIZER } from "../model/rules/rule.ts";

interface CrdOptions {
  kind: Kind;
  plural: string;
  shortNames?: string[];
  /** With `spec` and `status`. */
  schema: z.ZodType;
  columns: { name: string; type: "string" | "integer"; jsonPath: string; priority?: number }[];
}

/** A cluster-scoped definition with a status subresource. */
export function crdOf({ kind: { apiVersion, kind }, plural, shortNames, schema, columns }: CrdOptions) {
  const group = groupOf(apiVersion);
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${group}`, labels: { "app.kubernetes.io/name": "lastrites" } },
    spec: {
      group,
      scope: "Cluster",
      names: {
        kind,
        plural,
        singular: kind.toLowerCase(),
        ...(shortNames && { shortNames }),
        categories: ["lastrites"],
      },
      versions: [
        {
          name: apiVersion.slice(group.length + 1),
          served: true,
          storage: true,
          subresources: { status: {} },
          additionalPrinterColumns: [
            ...columns,
            { name: "Age", type: "date", jsonPath: ".metadata.creationTimestamp" },
          ],
          // The output form would put `additionalProperties` beside `properties`, which the server rejects.
          schema: { openAPIV3Schema: z.toJSONSchema(schema, { target: "openapi-3.0", io: "input" }) as object },
        },
      ],
    },
  };
}

/** Schema metadata: a description for `kubectl explain`, and CEL rules, each with its message. */
export function documented(description: string, ...rules: [rule: string, message: string][]) {
  const validations = rules.map(([rule, message]) => ({ rule, message }));
  return { description, ...(rules.length > 0 && { "x-kubernetes-validations": validations }) };
}

export const kindFields = {
  apiVersion: z
    .string()
    .max(317)
    .regex(/^([a-z0-9.-]+\/)?[a-z0-9]+$/)
    .describe("Group and version, such as v1 or apps/v1."),
  kind: z
    .string()
    .max(63)
    .regex(/^[A-Za-z][A-Za-z0-9-]*$/)
    .describe("Kind, such as Secret."),
};

/** CEL: the kind and its group cannot change. The version can. */
export const SAME_KIND = "self.kind == oldSelf.kind && self.apiVersion.find('^.*/') == oldSelf.apiVersion.find('^.*/')";

export const labelSelector = z.object({
  matchLabels: z
    .record(z.string(), z.string().max(63))
    .optional()
    .describe("Labels that must all be present with these values."),
  matchExpressions: z
    .array(
      z.object({
        key: z.string().max(317),
        operator: z.enum(["In", "NotIn", "Exists", "DoesNotExist"]),
        values: z.array(z.string().max(63)).optional(),
      }),
    )
    .optional()
    .describe("Requirements that must all hold."),
});

export const conditions = z
  .array(
    z.object({
      type: z.string(),
      status: z.enum(["True", "False", "Unknown"]),
      reason: z.string(),
      message: z.string(),
      lastTransitionTime: z.string(),
      observedGeneration: z.int().optional(),
    }),
  )
  .meta({ "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"] });

export const objectRef = z.object({
  apiVersion: z.string(),
  kind: z.string(),
  namespace: z.string().optional(),
  name: z.string(),
  uid: z.string().optional(),
});

export const readyColumns = (["status", "reason"] as const).map((field) => ({
  name: field === "status" ? "Ready" : "Reason",
  type: "string" as const,
  jsonPath: `.status.conditions[?(@.type=="Ready")].${field}`,
}));

/** A `when`, `unless` or `if`. A structural schema cannot say "a value or a list", so the operator checks the values. */
export const fieldCondition = z.object({
  fields: z
    .record(z.string(), z.unknown().meta({ "x-kubernetes-preserve-unknown-fields": true }))
    .meta({ minProperties: 1, maxProperties: 16 })
    .describe(
      'Path in the object to a value, or to a list of which any value will do. All paths must hold. "" matches an absent field.',
    ),
});

export const whenUnless = {
  when: fieldCondition.optional().describe("Only objects whose own fields have these values."),
  unless: fieldCondition.optional().describe("No objects whose own fields have these values."),
};

/** The fields that narrow the target of a DeletionRule or a Protection. */
export const targetScope = {
  selector: labelSelector.optional().describe("Only objects with these labels."),
  namespaceSelector: labelSelector.optional().describe("Only objects in namespaces with these labels."),
  names: z.array(z.string().min(1).max(253)).min(1).max(1000).optional().describe("Only objects with these names."),
  ...whenUnless,
};

/** CEL, for the name of a finalizer that a user hands over to us. */
export const NOT_RESERVED: [rule: string, message: string] = [
  `!self.matches('${RESERVED_FINALIZER.source.replace("\\/", "/")}')`,
  "this finalizer is Kubernetes' own, or lastrites', and cannot be taken over",
];
