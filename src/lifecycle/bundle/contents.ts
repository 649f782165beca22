import { isKindGone } from "../../kube/absence.ts";
import { hasStatus } from "../../kube/errors.ts";
import { LastritesError } from "../../model/errors.ts";
import { isNamespace, resourceName } from "../../model/kinds.ts";
import { describe, groupKind, groupOf, type KubeObject, type Ref } from "../../model/object.ts";
import { childAt, textOf } from "../../model/path.ts";
import { sample } from "../../model/words.ts";
import { each, noteUnread, type Sync } from "./context.ts";
import { occupants } from "./verdicts.ts";

const EVENTS = new Set(["Event", "Event.events.k8s.io"]);

/** Why a Namespace or CRD must stay, if it must. `going` has the uids of what this sync deletes. */
export async function reasonToHold(
  sync: Sync,
  container: KubeObject,
  wanted: readonly Ref[],
  going: ReadonlySet<string>,
): Promise<string | undefined> {
  const { client, signal } = sync;
  const namespace = isNamespace(container) ? container.metadata.name : undefined;
  const spec = childAt(container, "spec");
  const defined = `${textOf(childAt(childAt(spec, "names"), "kind"))}.${textOf(childAt(spec, "group"))}`;
  const inside = wanted.filter((ref) => (namespace ? ref.namespace === namespace : groupKind(ref) === defined));
  if (inside.length > 0) return `it holds ${sample(inside.map(describe))}, which the bundle still ships`;
  if (namespace === sync.parent.namespace) return `it holds ${describe(sync.parent)}, which records the bundle`;

  const { resources, unavailable } = await client.discovery.refresh();
  const kinds = resources.filter((resource) => {
    if (!resource.preferred) return false;
    if (!namespace) return groupKind(resource) === defined;
    const swept = resource.verbs.includes("list") && resource.verbs.includes("delete");
    return resource.namespaced && swept && !EVENTS.has(groupKind(resource));
  });
  const unseen: string[] = [];
  const miss = (resource: string, error: unknown) => {
    noteUnread(sync, namespace ? `${resource} in ${namespace}` : resource, error);
    unseen.push(resource);
  };
  for (const api of unavailable.filter((down) => namespace ?? defined.endsWith(`.${groupOf(down)}`))) {
    miss(api, new LastritesError("ApiUnavailable", "this API is registered but does not answer"));
  }
  if (kinds.length === 0) miss(defined, new LastritesError("KindNotServed", "no version of this kind is served"));
  const lists: KubeObject[][] = [];
  await each(kinds, async (kind) => {
    try {
      lists.push(await client.list(kind, { namespace, metadataOnly: true, signal }));
    } catch (error) {
      const uninstalled = hasStatus(error, 404) && (await isKindGone(client, kind, signal).catch(() => false));
      if (!uninstalled) miss(resourceName(kind), error);
    }
  });

  const scanned = new Set(unseen.length === 0 ? kinds.map(groupKind) : []);
  const staying = occupants(lists.flat(), going, (kind) => scanned.has(kind));
  if (staying.length > 0) return `it still holds ${sample(staying.map(describe).sort())}`;
  return unseen.length > 0 ? `it may hold ${sample(unseen.sort())}, which could not be read` : undefined;
}
