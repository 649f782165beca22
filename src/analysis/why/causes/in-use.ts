import { isBuiltIn } from "../../../model/kinds.ts";
import { append, type Graph } from "../../../model/graph.ts";
import { soundsLikeGuard } from "../../../model/known-finalizers.ts";
import { perGraph } from "../../../model/memo.ts";
import { describe, groupOf, isTerminating, refOf, type KubeObject } from "../../../model/object.ts";
import { pluralOf } from "../../../model/rbac.ts";
import { kubectl, quote, type Step } from "../finding.ts";
import { mentionedIn, referencesOf } from "../mentions.ts";

const WAITING = /in ?use|used by|still|waiting|depend|referenc|blocked|remain/i;

/** The controller reports that it waits for an object that is still there. */
export function userReported(graph: Graph, object: KubeObject, error: string): Step[] {
  if (!WAITING.test(error)) return [];
  const users = mentionedIn(graph, error, object).flatMap((ref) => (ref.kind !== "Namespace" && graph.find(ref)) || []);
  return (users.length > 0 ? users : usersCounted(graph, object, error)).map((user) =>
    usedBy(graph, object, user, quote(error)),
  );
}

/** As in "waiting for 2 members": the message gives only a kind, and such objects are tied to this one. */
function usersCounted(graph: Graph, object: KubeObject, message: string): KubeObject[] {
  const words = new Set(message.toLowerCase().split(/[^a-z\d]+/));
  const { uid } = object.metadata;
  const tied = new Set([...graph.dependents(uid), ...(usersByUid(graph).get(uid) ?? [])]);
  return [...tied].filter(
    (user) => user.kind !== object.kind && (words.has(user.kind.toLowerCase()) || words.has(pluralOf(graph, user))),
  );
}

const usersByUid = perGraph((graph) => {
  const users = new Map<string, KubeObject[]>();
  for (const object of graph.snapshot.objects) {
    if (isBuiltIn(object)) continue;
    for (const { uid } of referencesOf(graph, object)) if (uid) append(users, uid, object);
    // Crossplane records each use of a ProviderConfig in an object that the user owns.
    const name =
      object.kind.endsWith("ProviderConfigUsage") && object.metadata.labels?.["crossplane.io/provider-config"];
    const user = name && graph.byUid(object.metadata.ownerReferences?.[0]?.uid ?? "");
    if (name) append(users, `${groupOf(object.apiVersion)}/${name}`, user || object);
  }
  return users;
});

/** A finalizer whose name says that it guards, on an object that others still name. */
export function usersNamed(graph: Graph, object: KubeObject, finalizer: string): Step[] {
  if (!soundsLikeGuard(finalizer)) return [];
  const { uid, name } = object.metadata;
  const recorded = object.kind.endsWith("ProviderConfig")
    ? usersByUid(graph).get(`${groupOf(object.apiVersion)}/${name}`)
    : [];
  const users = new Set([...(usersByUid(graph).get(uid) ?? []), ...(recorded ?? [])]);
  users.delete(object);
  return [...users].map((user) => usedBy(graph, object, user, `${describe(user)} names it`));
}

function usedBy(graph: Graph, object: KubeObject, user: KubeObject, evidence: string): Step {
  if (isTerminating(user)) return { on: user, likely: true };
  const owned = user.metadata.ownerReferences?.some(({ uid }) => uid === object.metadata.uid);
  return {
    code: "InUse",
    object,
    culprit: refOf(user),
    confidence: "likely",
    summary: `its controller waits for ${describe(user)}, which nobody has deleted`,
    evidence: [
      evidence,
      ...(owned ? ["that is its own dependent, which the collector deletes only after the owner has gone"] : []),
    ],
    remedy: `Stop it from using this object or, if it is meant to go too: ${kubectl(graph, "delete", user)}`,
    forcing: `${describe(user)} loses something that it uses`,
  };
}
