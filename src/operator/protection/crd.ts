import * as z from "zod";
import { PROTECTION } from "../../model/protection/spec.ts";
import { DURATION } from "../../model/rules/deadline.ts";
import { conditions, crdOf, documented, kindFields, readyColumns, SAME_KIND, targetScope } from "../crd.ts";

const RETAINS = "self.onDelete == 'Retain'";

const spec = z
  .object({
    target: z
      .object({ ...kindFields, ...targetScope })
      .meta(
        documented(
          "The objects to protect. Annotating one lastrites.dev/release=<name of the Protection> lifts the Protection for that object.",
          [SAME_KIND, "the target's kind cannot be changed"],
        ),
      ),
    onDelete: z
      .enum(["Refuse", "Retain"])
      .default("Refuse")
      .meta(
        documented(
          "Refuse: rejects the delete of a target and of whatever would take it. Retain, only for claims: lets the delete through and keeps the disk for retainFor. It cannot be changed.",
          ["self == oldSelf", "onDelete cannot be changed: make another Protection"],
        ),
      ),
    retainFor: z
      .string()
      .max(24)
      .regex(DURATION)
      .optional()
      .meta(
        documented(
          "Under Retain: how long the disk of a deleted claim is kept, such as 168h or 7d. Where several Protections cover a claim, the longest time counts.",
          ["self.matches('[1-9]')", "retainFor must be above zero"],
        ),
      ),
    reach: z
      .enum(["Namespace", "Cluster"])
      .optional()
      .describe(
        "Under Refuse: how far it follows what would take a target. Namespace, the default: the target's namespace, its owners in that namespace, a volume's claim, and the CRDs of these. Cluster: also owners and deployers outside that namespace, which whoever can edit a target can then make undeletable.",
      ),
    message: z
      .string()
      .min(1)
      .max(512)
      .optional()
      .describe("Under Refuse: text that is added to each refusal, such as whom to ask."),
  })
  .meta(
    documented(
      "Which objects are protected, and how.",
      [
        `!(${RETAINS}) || self.target.apiVersion == 'v1' && self.target.kind == 'PersistentVolumeClaim'`,
        "onDelete: Retain is only for the kind PersistentVolumeClaim",
      ],
      [`!(${RETAINS}) || has(self.retainFor)`, "onDelete: Retain needs retainFor, such as 168h"],
      [`${RETAINS} || !has(self.retainFor)`, "retainFor needs onDelete: Retain"],
      [`!(${RETAINS}) || !has(self.reach) && !has(self.message)`, "reach and message are only for onDelete: Refuse"],
    ),
  );

const status = z.object({
  observedGeneration: z.int().optional().describe("The generation that this status describes."),
  conditions: conditions
    .optional()
    .describe(
      "Ready: the Protection is in force for every target. If not, the reason and message say what is missing.",
    ),
  targets: z.int().optional().describe("Objects that the Protection protects."),
  covered: z
    .int()
    .optional()
    .describe("Under Refuse: objects whose delete is refused. These are the targets and whatever would take a target."),
  retainedVolumes: z
    .int()
    .optional()
    .describe("Under Retain: volumes that the Protection has set to Retain, and whose claims are still there."),
  releasedVolumes: z
    .int()
    .optional()
    .describe("Under Retain: volumes whose claims have gone, and that the Protection keeps until they expire."),
});

export function protectionCrd() {
  return crdOf({
    kind: PROTECTION,
    plural: "protections",
    schema: z
      .object({ spec, status: status.optional().describe("What the operator last saw.") })
      .meta(
        documented(
          "Guards objects against the wrong delete: it refuses the delete, or keeps a deleted claim's disk for a while.",
          ["size(self.metadata.name) <= 63", "the name becomes the value of a label, so it has at most 63 characters"],
        ),
      ),
    columns: [
      { name: "Target", type: "string", jsonPath: ".spec.target.kind" },
      { name: "On Delete", type: "string", jsonPath: ".spec.onDelete" },
      { name: "Targets", type: "integer", jsonPath: ".status.targets" },
      ...readyColumns,
      { name: "Message", type: "string", jsonPath: '.status.conditions[?(@.type=="Ready")].message', priority: 1 },
    ],
  });
}
