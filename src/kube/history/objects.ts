import { hasCode, LastritesError } from "../../model/errors.ts";
import { groupBy } from "../../model/graph.ts";
import { groupKind, identify, type KubeObject, type Ref } from "../../model/object.ts";
import type { Client } from "../client.ts";
import { hasStatus } from "../errors.ts";
import { listAll, readOne } from "../snapshot/reader.ts";
import { named } from "../url.ts";

/** More objects than this, of one kind in one namespace, are read by a list. */
const MAX_SINGLE_READS = 8;

/**
 * Reads whole objects by name, now or at a past revision. Both results are by `identify`: `unreadable` has the error
 * for each object of which it is not known whether it exists. A kind that is not served has no objects.
 */
export async function readObjects(client: Client, refs: readonly Ref[], revision?: number) {
  const found = new Map<string, KubeObject>();
  const unreadable = new Map<string, LastritesError>();

  async function readGroup(group: Ref[]): Promise<KubeObject[]> {
    const [resource] = await client.discovery.servedVersions(group[0]!);
    if (!resource) return client.discovery.resolve(group[0]!).then(() => []);
    const request = { namespace: group[0]!.namespace, detail: "full", revision } as const;
    const list = (fieldSelector?: string) => listAll(client, resource, { ...request, fieldSelector }, (one) => one);
    const readEach = async () => {
      const reads = group.map((ref) => (revision ? list(named(ref.name)) : readOne(client, resource, ref, request)));
      return (await Promise.all(reads)).flatMap((object) => object ?? []);
    };
    if (group.length <= MAX_SINGLE_READS) return readEach();
    return list().catch((error: unknown) => (hasStatus(error, 403) ? readEach() : Promise.reject(error)));
  }

  const wanted = new Map(refs.map((ref) => [identify(ref), ref]));
  const groups = groupBy(wanted.values(), (ref) => `${groupKind(ref)} ${ref.namespace}`);
  const reads = [...groups.values()].map(async (group) => {
    try {
      for (const object of await readGroup(group))
        if (wanted.has(identify(object))) found.set(identify(object), object);
    } catch (error) {
      if (hasCode(error, "KindNotServed") || hasStatus(error, 404)) return;
      if (!(error instanceof LastritesError) || hasCode(error, "Unreachable", "Unauthorized")) throw error;
      for (const ref of group) unreadable.set(identify(ref), error);
    }
  });
  await Promise.all(reads);
  return { found, unreadable };
}
