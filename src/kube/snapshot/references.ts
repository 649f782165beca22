import { PAUSE_FIELDS, POLICY_FIELDS } from "../../model/conventions.ts";
import { isRecord } from "../../model/object.ts";

/** A map under such a field points at an object: `secretRef`, `providerConfigRef`, `passwordSecret`. */
const POINTER = /(^ref|Refs?|References?|^secrets?|Secrets?|^configMaps?|ConfigMaps?)$/;
/** A text under such a field is an object's name. A bare `secret` or `clientSecret` can be the secret itself. */
const NAMING =
  /(^ref|Refs?|^existingSecret|(credentials?|connection|kubeconfig|tls)Secret|(secret|configMap|serviceAccount|claim|class|cluster|service|issuer)Names?|(secret|configMap)Namespace)$/i;
/** Any other `xName` may name an object too, unless it names a person, a login or a host. */
const OTHER_NAME = /^(?!.*(user|login|account|host|domain|dns|server|common|display|first|last|full|key))\w+Name$/i;
const POINTER_FIELDS = new Set("apiVersion apiGroup group kind namespace name secretName optional".split(" "));
/** Fields that say whether a cleanup runs and what it destroys. */
const POLICIES = new Set([...POLICY_FIELDS, ...PAUSE_FIELDS]);
const NAME = /^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?(\/[a-z0-9][-a-z0-9.]{0,252})?$/;
const WORD = /^[\w./-]{0,253}$/;
const MAX_DEPTH = 12;

/** A copy of a custom resource's fields with only the references to other objects, and the deletion policies. */
export function referencesIn(value: unknown, field = "", depth = 0): unknown {
  if (typeof value === "string") {
    // `ref` and `Ref` must be whole words, so `href` does not count.
    const naming = (NAMING.test(field) && !/.refs?$/.test(field)) || (field.endsWith("Name") && OTHER_NAME.test(field));
    return (naming && NAME.test(value)) || (POLICIES.has(field) && WORD.test(value)) ? value : undefined;
  }
  if (typeof value === "boolean") return POLICIES.has(field) ? value : undefined;
  if (depth > MAX_DEPTH) return undefined;
  if (Array.isArray(value)) {
    // Positions are kept, so that a path into the list still means the same element.
    const elements = value.map((element) => referencesIn(element, field, depth + 1));
    return elements.some((element) => element !== undefined) ? elements.map((element) => element ?? {}) : undefined;
  }
  if (!isRecord(value)) return undefined;
  const pointer = POINTER.test(field);
  const kept = Object.entries(value).flatMap(([key, child]) => {
    const plain = typeof child === "boolean" || (typeof child === "string" && WORD.test(child));
    const found = pointer && plain && POINTER_FIELDS.has(key) ? child : referencesIn(child, key, depth + 1);
    return found === undefined ? [] : [[key, found] as const];
  });
  // That `forProvider` is there at all shows that the object stands for something outside the cluster.
  return kept.length > 0 || field === "forProvider" ? Object.fromEntries(kept) : undefined;
}
