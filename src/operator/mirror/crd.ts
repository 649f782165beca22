import * as z from "zod";
import { MIRROR } from "../../model/mirror.ts";
import {
  conditions,
  crdOf,
  documented,
  fieldCondition,
  kindFields,
  labelSelector,
  NOT_RESERVED,
  objectRef,
  readyColumns,
  SAME_KIND,
} from "../crd.ts";

const namespace = z
  .string()
  .max(63)
  .regex(/^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/);

const source = z
  .object({
    kubeconfigSecretRef: z
      .object({
        namespace,
        name: z
          .string()
          .max(253)
          .regex(/^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$/),
        key: z.string().min(1).max(253).default("kubeconfig"),
      })
      .describe(
        "The Secret, in this cluster, with the hub's kubeconfig. It must hold its credentials itself: no exec plugin and no file path. It is held until the Mirror is gone; rotate it by updating it.",
      ),
    ...kindFields,
    namespace: namespace.optional().describe("Only this namespace of the hub. Default: all."),
    selector: labelSelector
      .optional()
      .describe("Only objects with these labels. One that stops matching loses its copy."),
  })
  .meta(
    documented(
      "The objects on the hub that are mirrored.",
      [SAME_KIND, "the source's kind cannot be changed"],
      [
        "(has(self.__namespace__) ? self.__namespace__ : '') == (has(oldSelf.__namespace__) ? oldSelf.__namespace__ : '')",
        "the source's namespace cannot be changed",
      ],
    ),
  );

const copy = z.object({
  apiVersion: kindFields.apiVersion.optional().describe("Group and version. Default: the source's."),
  kind: kindFields.kind.optional().describe("Default: the source's."),
  omit: z
    .array(z.string().max(512).regex(/^\./))
    .max(64)
    .optional()
    .describe(
      "Paths, such as .spec.replicas, that are not copied and are left to this cluster. With .status, no status flows back.",
    ),
});

const companion = z.object({
  ...kindFields,
  name: z
    .string()
    .min(1)
    .max(512)
    .regex(/^([^$]|\$+[^$(]|\$+\((name|namespace|uid|\.[^)]+)\))*\$*$/)
    .describe(
      "Its name. Placeholders: $(name), $(namespace), $(uid), or a path in the source such as $(.spec.secrets[*].name), which names one for each element. An empty value names none.",
    ),
  if: fieldCondition.optional().describe("Only for sources whose fields match."),
  ifNot: fieldCondition.optional().describe("Only for sources whose fields do not match."),
});

const ofCopy = (spec: string, field: string) =>
  `(has(${spec}.copy) && has(${spec}.copy.${field}) ? ${spec}.copy.${field} : ${spec}.source.${field})`;

const spec = z
  .object({
    source,
    copy: copy.optional().describe("What a source becomes in this cluster, under the same name and namespace."),
    companions: z
      .array(companion)
      .max(32)
      .optional()
      .describe(
        "Objects that are copied from a source's namespace, and live as long as any source of any Mirror needs them.",
      ),
    retiredFinalizers: z
      .array(z.string().min(1).max(317).meta(documented("A finalizer's name.", NOT_RESERVED)))
      .max(16)
      .optional()
      .describe("An older agent's finalizers. They come off a source together with ours, after its teardown."),
    adopt: labelSelector
      .optional()
      .describe(
        "Selects, by label or annotation, the copies and companions that an older agent made. Only an object that a source names is taken over, and none that has a controller or whose deletion would destroy data.",
      ),
    missingNamespace: z
      .enum(["Wait", "Create"])
      .default("Wait")
      .describe(
        "When this cluster lacks a source's namespace. Wait: report it. Create: create it; it is never deleted.",
      ),
    deletionPolicy: z
      .enum(["Orphan", "Delete"])
      .default("Orphan")
      .describe("What deleting the Mirror does to copies and companions. Either way its finalizers come off the hub."),
  })
  .meta(
    documented("What to mirror, and from where.", [
      `${ofCopy("self", "kind")} == ${ofCopy("oldSelf", "kind")} && ` +
        `${ofCopy("self", "apiVersion")}.find('^.*/') == ${ofCopy("oldSelf", "apiVersion")}.find('^.*/')`,
      "the copy's kind cannot be changed",
    ]),
  );

const notes = z.array(
  z.object({ object: objectRef, reason: z.string(), message: z.string(), heldBy: z.array(objectRef).optional() }),
);

const status = z.object({
  observedGeneration: z.int().optional().describe("The generation that this status describes."),
  conditions: conditions
    .optional()
    .describe(
      "Connected: the hub answers, accepts the credential, serves the kind and is the cluster on record; while false, nothing is changed. Ready: every source is mirrored in full.",
    ),
  hub: z.string().optional().describe("The uid of the hub's kube-system namespace. No other cluster is taken for it."),
  finalizer: z.string().optional().describe("The finalizer on the sources."),
  sources: z.int().optional().describe("Objects on the hub that match the selector."),
  copies: z.int().optional().describe("Copies in this cluster."),
  companions: z.int().optional().describe("Companions in this cluster that this Mirror needs."),
  companionStates: z
    .array(z.object({ object: objectRef, reason: z.string(), message: z.string().optional() }))
    .optional()
    .describe("How each companion stands: up to 50, starting with those that are not Mirrored."),
  warnings: z.array(z.string()).optional().describe("Parts of the spec that cannot mean what they seem to."),
  heldSources: z.int().optional().describe("Sources whose teardown is waiting."),
  held: notes.optional().describe("Up to ten of them, with what each waits for."),
  failingSources: z.int().optional().describe("Sources that are not mirrored in full."),
  problems: notes.optional().describe("Up to ten of the reasons."),
  companionKinds: z
    .array(z.object(kindFields))
    .optional()
    .describe("The kinds of which there may be companions. The operator cleans up by this record."),
  heldSecrets: z
    .array(z.object({ namespace: z.string(), name: z.string() }))
    .optional()
    .describe("The kubeconfig Secrets that may carry this Mirror's finalizer."),
});

export function mirrorCrd() {
  return crdOf({
    kind: MIRROR,
    plural: "mirrors",
    schema: z
      .object({ spec, status: status.optional().describe("What the operator last saw.") })
      .meta(
        documented(
          "Keeps copies of a hub cluster's objects in this cluster, and tears them down in order across both.",
          ["size(self.metadata.name) <= 63", "the name becomes a label's value, so it has at most 63 characters"],
        ),
      ),
    columns: [
      { name: "Source", type: "string", jsonPath: ".spec.source.kind" },
      { name: "Connected", type: "string", jsonPath: '.status.conditions[?(@.type=="Connected")].status' },
      { name: "Sources", type: "integer", jsonPath: ".status.sources" },
      { name: "Copies", type: "integer", jsonPath: ".status.copies" },
      { name: "Held", type: "integer", jsonPath: ".status.heldSources" },
      ...readyColumns,
      { name: "Message", type: "string", jsonPath: '.status.conditions[?(@.type=="Ready")].message', priority: 1 },
    ],
  });
}
