// No server has checked a file that somebody wrote or edited, and the analyses rely on the shapes that a server ensures.
import { isRecord, type KubeObject } from "../../model/object.ts";
import { builtInResources } from "./built-in.ts";
import { declaresFields } from "./rule-fields.ts";
import { ruleShapeProblem } from "./rule-shape.ts";

const words = (text: string) => new Set(text.split(/\s+/));
/** Kept fields that have one type wherever they stand. */
const LISTS =
  words(`containers initContainers volumes env envFrom sources imagePullSecrets volumeClaimTemplates subjects
  rules webhooks versions conditions verbs apiGroups resourceNames operations matchExpressions tls paths finalizers taints
  apiVersions resourceRules excludeResourceRules`);
const TEXTS = words(`name namespace kind apiVersion group type reason message phase image nodeName serviceAccountName
  secretName claimName volumeName holderIdentity`);
/** Users choose the keys of these maps, so the keys imply no type. */
const FREE = words("metadata labels matchLabels selector");

/** A longer grace period would overflow a date. */
const MAX_GRACE_SECONDS = 1e12;
const SPELLINGS = new Map(
  builtInResources().map(({ apiVersion, kind }) => [`${apiVersion}/${kind.toLowerCase()}`, kind]),
);

export function kindProblem({ apiVersion, kind }: KubeObject): string | undefined {
  if (!/^[A-Za-z][-A-Za-z0-9]*$/.test(kind)) return `${JSON.stringify(kind)} cannot be a kind`;
  if (!/^([-a-z0-9.]+\/)?[-a-z0-9]+$/.test(apiVersion)) return `${JSON.stringify(apiVersion)} cannot be an apiVersion`;
  const right = SPELLINGS.get(`${apiVersion}/${kind.toLowerCase()}`) ?? kind;
  return right === kind ? undefined : `kind "${kind}" is spelled ${right}`;
}

export function metadataProblem({ metadata }: KubeObject): string | undefined {
  const { deletionTimestamp, managedFields = [], ownerReferences = [] } = metadata;
  if (deletionTimestamp && (typeof deletionTimestamp !== "string" || Number.isNaN(Date.parse(deletionTimestamp)))) {
    return "metadata.deletionTimestamp is not a time such as 2025-01-31T12:00:00Z";
  }
  const grace = metadata.deletionGracePeriodSeconds ?? 0;
  if (!Number.isInteger(grace) || Math.abs(grace) > MAX_GRACE_SECONDS) {
    return "metadata.deletionGracePeriodSeconds is not a usable number of seconds";
  }
  if (!Array.isArray(managedFields) || !managedFields.every(isRecord))
    return "metadata.managedFields is not a list of entries";
  const missing = (["apiVersion", "kind", "name", "uid"] as const).find((field) =>
    ownerReferences.some((owner) => typeof owner[field] !== "string"),
  );
  return missing && `an ownerReference has no ${missing}, or one that is not text`;
}

/** The first kept field that has the wrong type. Our own kinds have checks of their own. */
export function fieldProblem(object: KubeObject): string | undefined {
  const check = (value: unknown, path: string): string | undefined => {
    if (typeof value !== "object" || value === null) return undefined;
    for (const [field, child] of Object.entries(value)) {
      if (FREE.has(field) || child == null) continue;
      const at = Array.isArray(value) ? `${path}[${field}]` : `${path}.${field}`;
      const is = (problem: string) => `${at.slice(1)} of this ${object.kind} is ${problem}`;
      // An EndpointSlice's conditions are a map, and so is `resources` outside of a rule.
      const list = field === "resources" ? "apiGroups" in value : LISTS.has(field) && object.kind !== "EndpointSlice";
      if (list && (!Array.isArray(child) || child.includes(null))) return is("not a list, or has an empty entry");
      if (TEXTS.has(field) && typeof child !== "string") return is("not text: quote it");
      const below = check(child, at);
      if (below) return below;
    }
    return undefined;
  };
  if (declaresFields(object)) return ruleShapeProblem(object);
  return object.apiVersion.startsWith("lastrites.dev/") ? undefined : check(object, "");
}
