import { controllerReference, identify, type KubeObject } from "../../model/object.ts";
import { parsePath, valuesAt } from "../../model/path.ts";
import { namedBy } from "../../model/references.ts";
import type { Claim } from "../../model/volumes.ts";

const TEMPLATE_NAMES = parsePath(".spec.volumeClaimTemplates[*].metadata.name");

/**
 * What would start with an empty disk in place of these claims, each with its claim: the claims themselves, the objects
 * that mount them or make them from a template, and the controllers of all of those.
 */
export function usersOfClaims(objects: readonly KubeObject[], claims: ReadonlySet<Claim>): Map<KubeObject, Claim> {
  const users = new Map<KubeObject, Claim>([...claims].map((claim) => [claim, claim]));
  if (claims.size === 0) return users;
  const byName = new Map([...claims].map((claim) => [identify(claim), claim]));
  const byTemplate = new Map(
    [...claims].map((claim) => [`${claim.metadata.namespace}/${claim.metadata.name.replace(/-\d+$/, "")}`, claim]),
  );
  for (const object of objects) {
    const { namespace, name } = object.metadata;
    const claim = [
      ...namedBy(object).map(({ ref }) => byName.get(identify(ref))),
      ...valuesAt(object, TEMPLATE_NAMES).map((template) => byTemplate.get(`${namespace}/${String(template)}-${name}`)),
    ].find(Boolean);
    if (claim) users.set(object, claim);
  }
  const byUid = new Map(objects.map((object) => [object.metadata.uid, object]));
  // A map's iterator also visits what is added on the way.
  for (const [user, claim] of users) {
    const controller = byUid.get(controllerReference(user)?.uid ?? "");
    if (controller && !users.has(controller)) users.set(controller, claim);
  }
  return users;
}
