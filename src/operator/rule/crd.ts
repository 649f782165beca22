import * as z from "zod";
import { RESERVED_FINALIZER } from "../../model/rules/rule.ts";
import { DELETION_RULE } from "../../model/rules/spec.ts";
import {
  conditions,
  crdOf,
  documented,
  kindFields,
  labelSelector,
  objectRef,
  readyColumns,
  SAME_KIND,
} from "../crd.ts";

const template = z
  .string()
  .max(512)
  .regex(/^([^$]|\$+[^$(]|\$+\((name|namespace|uid|\.[^)]+)\))*\$*$/);
const templates = z.record(z.string(), template).meta({ maxProperties: 16 });

const match = z.object({
  namespace: template
    .min(1)
    .optional()
    .describe(
      `Where dependents live. "*" is all. Default: the target's namespace (for a Namespace, itself), else all.`,
    ),
  name: template.min(1).optional().describe("The dependent's name."),
  labels: templates.optional().describe('Label key to value. "*" is any value. Keys can have placeholders too.'),
  fields: templates
    .optional()
    .meta(
      documented(
        'Path in the dependent (.a.b, .a[*].b, .a.b\\.c) to value. Paths under the same [*] apply to one element. "" matches an absent field.',
        ["self.all(path, path.startsWith('.'))", "a path starts with a dot, as in .spec.tierName"],
      ),
    ),
});

const pointsAtTarget = (m: string) =>
  `(has(${m}.labels) && ${m}.labels.exists(k, k.contains('$(') || ${m}.labels[k].contains('$(')) || ` +
  `has(${m}.fields) && ${m}.fields.exists(k, ${m}.fields[k].contains('$(')) || ` +
  `has(${m}.name) && ${m}.name.contains('$(') && has(self.selector))`;

const dependent = z
  .object({
    ...kindFields,
    selector: labelSelector.optional().describe("Only objects with these labels."),
    match: match
      .optional()
      .describe(
        "How a dependent points at the target; all clauses must hold. Placeholders: $(name), $(namespace), $(uid), or a path in the target such as $(.spec.secretName). Without it, every object of the kind in the default namespace is a dependent.",
      ),
    matchAny: z.array(match).min(1).max(32).optional().describe("In place of match: several, of which any may hold."),
    onDelete: z
      .enum(["Wait", "Cascade", "Refuse"])
      .default("Wait")
      .describe(
        "Wait: the delete completes when the last dependent is gone. Cascade: deletes the dependents, then waits. Refuse: the delete is rejected while dependents exist.",
      ),
  })
  .meta(
    documented(
      "Objects of one kind that depend on the target.",
      ["!has(self.match) || !has(self.matchAny)", "give match or matchAny, not both"],
      [
        `self.onDelete != 'Cascade' || (has(self.matchAny) ? self.matchAny.all(m, ${pointsAtTarget("m")}) : has(self.match) && ${pointsAtTarget("self.match")})`,
        "Cascade needs dependents that point at the target: a placeholder in match.labels or match.fields, or in match.name together with a selector",
      ],
    ),
  );

const scope = {
  selector: labelSelector.optional().describe("Only objects with these labels."),
  namespaceSelector: labelSelector.optional().describe("Only objects in namespaces with these labels."),
  names: z.array(z.string().min(1).max(253)).min(1).max(1000).optional().describe("Only objects with these names."),
};

const spec = z
  .object({
    target: z
      .object({ ...kindFields, ...scope })
      .meta(documented("The objects that get the finalizer.", [SAME_KIND, "the target's kind cannot be changed"])),
    dependents: z
      .array(dependent)
      .max(32)
      .optional()
      .describe(
        "What depends on a target. Runs top to bottom: an entry starts when those above it have no objects left.",
      ),
    awaitDeletionOf: z
      .array(
        z.object({
          ...kindFields,
          name: template.min(1).describe("Its name, with placeholders."),
          namespace: template.min(1).optional().describe("Its namespace, with placeholders. Default: the target's."),
        }),
      )
      .max(16)
      .optional()
      .describe("The target is also held, before any entry runs, until at least one of these is terminating or gone."),
    finalizer: z
      .string()
      .min(1)
      .max(317)
      .optional()
      .meta(
        documented(
          "Another name for the finalizer, to take over from an existing controller. Default: lastrites.dev/<rule>.",
          [
            `!self.matches('${RESERVED_FINALIZER.source.replace("\\/", "/")}')`,
            "this finalizer is Kubernetes' own, or lastrites', and cannot be taken over",
          ],
        ),
      ),
    suspend: z.boolean().optional().describe("Keep holding, and delete nothing."),
  })
  .meta(
    documented(
      "Which objects depend on a target, and what happens to them when it is deleted.",
      [
        "has(self.finalizer) ? has(oldSelf.finalizer) && self.finalizer == oldSelf.finalizer : !has(oldSelf.finalizer)",
        "finalizer cannot be changed",
      ],
      [
        "has(self.dependents) && size(self.dependents) > 0 || has(self.awaitDeletionOf) && size(self.awaitDeletionOf) > 0",
        "a rule needs dependents or awaitDeletionOf",
      ],
    ),
  );

const status = z.object({
  observedGeneration: z.int().optional().describe("The generation that this status describes."),
  conditions: conditions
    .optional()
    .describe(
      "Ready: every target has its finalizer and the admission policy is in force. If not, the reason and message say what is missing.",
    ),
  targets: z.int().optional().describe("Objects that carry the finalizer."),
  heldTargets: z.int().optional().describe("Targets that are being deleted, and that the rule holds."),
  held: z
    .array(
      z.object({
        object: objectRef,
        since: z.string(),
        reason: z.string(),
        message: z.string(),
        heldBy: z.array(objectRef),
      }),
    )
    .optional()
    .describe("The nine oldest holds and the newest, each with up to three of the objects that hold it."),
  awaitedKinds: z
    .array(z.string())
    .optional()
    .describe("The kinds in awaitDeletionOf that have been served. One that never was cannot be resolved, and holds."),
  covered: z
    .array(z.object(scope))
    .optional()
    .describe("The scopes under which objects may carry the finalizer. The operator withdraws by this record."),
});

export function deletionRuleCrd() {
  return crdOf({
    kind: DELETION_RULE,
    plural: "deletionrules",
    shortNames: ["drule"],
    schema: z
      .object({ spec, status: status.optional().describe("What the operator last saw.") })
      .meta(
        documented(
          "A foreign key for Kubernetes: it holds the deletion of its targets until their dependents are gone.",
          ["size(self.metadata.name) <= 63", "the name becomes part of a finalizer, so it has at most 63 characters"],
        ),
      ),
    columns: [
      { name: "Target", type: "string", jsonPath: ".spec.target.kind" },
      { name: "Targets", type: "integer", jsonPath: ".status.targets" },
      { name: "Held", type: "integer", jsonPath: ".status.heldTargets" },
      ...readyColumns,
      { name: "Message", type: "string", jsonPath: '.status.conditions[?(@.type=="Ready")].message', priority: 1 },
    ],
  });
}
