import * as z from "zod";
import { DURATION } from "../../model/rules/deadline.ts";
import { DELETION_RULE } from "../../model/rules/spec.ts";
import {
  conditions,
  crdOf,
  documented,
  kindFields,
  labelSelector,
  NOT_RESERVED,
  objectRef,
  readyColumns,
  SAME_KIND,
  targetScope,
  whenUnless,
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
    ...whenUnless,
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

const spec = z
  .object({
    target: z
      .object({ ...kindFields, ...targetScope })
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
          NOT_RESERVED,
        ),
      ),
    suspend: z.boolean().optional().describe("Keep holding, and delete nothing."),
    removeOnly: z
      .boolean()
      .optional()
      .describe(
        "Never add the finalizer, and remove it from the targets that have it. With no dependents it is removed at once, from live targets too. Deleting the rule leaves it in place.",
      ),
    deadline: z
      .object({
        after: z
          .string()
          .max(24)
          .regex(DURATION)
          .describe("Counted from the target's delete, such as 90s, 1h30m or 7d."),
        then: z
          .enum(["Report", "Release"])
          .default("Report")
          .describe(
            "Report: raises a condition, an Event and a metric. Release: lets the target go, and records what was left.",
          ),
      })
      .optional()
      .describe("What happens to a target that is held for too long."),
    dryRun: z
      .boolean()
      .optional()
      .describe(
        "Change nothing, and show in status.preview what the rule would cover, hold and delete. It cannot be turned on again once off.",
      ),
  })
  .meta(
    documented(
      "Which objects depend on a target, and what happens to them when it is deleted.",
      [
        "has(self.finalizer) ? has(oldSelf.finalizer) && self.finalizer == oldSelf.finalizer : !has(oldSelf.finalizer)",
        "finalizer cannot be changed",
      ],
      [
        "has(self.dependents) && size(self.dependents) > 0 || has(self.awaitDeletionOf) && size(self.awaitDeletionOf) > 0 || self.?removeOnly.orValue(false)",
        "a rule needs dependents or awaitDeletionOf, unless it is removeOnly",
      ],
      ["!self.?removeOnly.orValue(false) || has(self.finalizer)", "removeOnly needs finalizer: the name to remove"],
      [
        "!self.?dryRun.orValue(false) || oldSelf.?dryRun.orValue(false)",
        "dryRun cannot be turned on again: set suspend to stop deleting, or try the change in a rule with another name",
      ],
    ),
  );

const heldTargets = z.array(
  z.object({
    object: objectRef,
    since: z.string(),
    reason: z.string(),
    message: z.string(),
    heldBy: z.array(objectRef),
  }),
);
const texts = z.array(z.string());

const status = z.object({
  observedGeneration: z.int().optional().describe("The generation that this status describes."),
  conditions: conditions
    .optional()
    .describe(
      "Ready: every target has its finalizer and the admission policy is in force. If not, the reason and message say what is missing. DeadlineExceeded: a target is held past the deadline.",
    ),
  targets: z.int().optional().describe("Objects that carry the finalizer."),
  heldTargets: z.int().optional().describe("Targets that are being deleted, and that the rule holds."),
  held: heldTargets
    .optional()
    .describe("The nine oldest holds and the newest, each with up to three of the objects that hold it."),
  overdueTargets: z.int().optional().describe("Held targets that are past the deadline."),
  released: z
    .object({ count: z.int(), latest: heldTargets })
    .optional()
    .describe("How many targets the deadline has released, and the last ten with what still held them."),
  preview: z
    .object({
      targets: z.int().describe("Objects that the rule would cover."),
      wouldHold: z.int().describe("Targets whose deletion would wait, or be refused."),
      wouldDelete: z.int().describe("Dependents that Cascade would delete, if every target were deleted."),
      sample: z.array(z.object({ object: objectRef, message: z.string(), wouldDelete: z.array(objectRef) })),
    })
    .optional()
    .describe("Under dryRun: what the rule would do."),
  warnings: texts
    .optional()
    .describe("Parts of the rule that cannot mean what they seem to, each with how to write it."),
  servedKinds: texts
    .optional()
    .describe(
      "The kinds in dependents and awaitDeletionOf that have been served. A kind that never was may be misspelt, and holds.",
    ),
  awaitedKinds: texts.optional().describe("The same for awaitDeletionOf alone."),
  covered: z
    .array(z.object(targetScope))
    .optional()
    .describe("The scopes under which objects may carry the finalizer. The operator withdraws by this record."),
  cascade: z
    .object({
      generation: z.int(),
      policy: z.string(),
      scopes: z.array(z.object({ scope: z.object(targetScope), since: z.string() })),
      entries: z.array(z.object({ hash: z.string(), since: z.string() })),
      confirmed: texts,
      deletedAtVersion: z.string().optional(),
    })
    .optional()
    .describe(
      "Since when the rule, its Cascade entries and its admission policy have been in force. It cascades only for later deletes.",
    ),
  supportedFields: texts
    .optional()
    .describe("Fields that the operator understands, and that its first release would ignore."),
});

// The first release of the operator ignores the fields that came later: it would really cascade under dryRun. It never
// writes status.supportedFields, so these checks refuse the writes with which it would take such a rule on.
const isConditional = (value: string) => `has(${value}.when) || has(${value}.unless)`;
const hasEntry = (test: string) => `has(self.spec.dependents) && self.spec.dependents.exists(d, ${test})`;
const IS_SUPPORTED =
  "has(self.status) && has(self.status.supportedFields) || !(self.spec.?dryRun.orValue(false) || self.spec.?removeOnly.orValue(false) || " +
  `has(self.spec.deadline) || ${isConditional("self.spec.target")} || ${hasEntry(isConditional("d"))})`;
const UPGRADE_FIRST =
  "this rule uses deadline, dryRun, removeOnly, unless or when, and no operator that understands them has seen it: upgrade or start the operator first";
const FIRST_RELEASE_CHECKS: [string, string][] = [
  // Refuses its status writes, without which it adds no finalizer, and an edit of a rule that it already enforces.
  [`!has(self.status) || ${IS_SUPPORTED}`, UPGRADE_FIRST],
  // Refuses the finalizer that it puts on a rule before anything else. CEL cannot see metadata, only that the spec is the same.
  [
    `self.spec != oldSelf.spec || !(has(self.spec.finalizer) || ${hasEntry("d.onDelete == 'Cascade'")}) || ${IS_SUPPORTED}`,
    UPGRADE_FIRST,
  ],
  [
    "!self.spec.?dryRun.orValue(false) || !has(self.status) || !has(self.status.covered) || size(self.status.covered) == 0",
    "a rule under dryRun covers no object",
  ],
];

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
          ...FIRST_RELEASE_CHECKS,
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
