import { isBuiltIn } from "../../model/kinds.ts";
import type { Client } from "../../kube/client.ts";
import { LastritesError } from "../../model/errors.ts";
import { append } from "../../model/graph.ts";
import type { Unread } from "../../model/kinds.ts";
import { groupKind, groupOf, type KubeObject } from "../../model/object.ts";
import { childAt } from "../../model/path.ts";
import type { DeleteScope, UsersByUid } from "./scope.ts";

/** Kinds of one product share the end of their group: `gateway.example.com` and `routes.example.com`. */
const productOf = ({ apiVersion }: KubeObject) => groupOf(apiVersion).split(".").slice(-2).join(".");

/**
 * A finalizer often waits until nothing uses its object, and would wait for ever for a user that is in a later wave.
 * So this reads the specs, which a snapshot leaves out, of the custom objects that go beside ones with a cleanup.
 */
export async function readUsers(client: Client, scope: DeleteScope): Promise<{ users: UsersByUid; unread: Unread[] }> {
  const custom = [...scope.state.outcomes.keys()].filter((object) => scope.takes(object) && !isBuiltIn(object));
  const productsWith = (cleanup: boolean) =>
    new Set(custom.filter((object) => scope.cleanups.has(object) === cleanup).map(productOf));
  const [guarded, plain] = [productsWith(true), productsWith(false)];
  const kinds = new Map<string, KubeObject[]>();
  for (const object of custom) {
    if (guarded.has(productOf(object)) && plain.has(productOf(object))) append(kinds, groupKind(object), object);
  }

  const specs = new Map<KubeObject, Set<string>>();
  const unread: Unread[] = [];
  const lists = [...kinds].map(async ([resource, objects]) => {
    const wanted = new Map(objects.map((object) => [object.metadata.uid, object]));
    const [home, ...others] = new Set(objects.map(({ metadata }) => metadata.namespace));
    try {
      await client.scan(
        objects[0]!,
        { namespace: others.length > 0 ? undefined : home },
        (page) => {
          for (const full of page) {
            const object = wanted.get(full.metadata.uid);
            if (object) specs.set(object, textsIn(childAt(full, "spec")));
          }
        },
        () => objects.forEach((object) => specs.delete(object)),
      );
    } catch (error) {
      if (!(error instanceof LastritesError)) throw error;
      unread.push({ resource, reason: `their specs could not be read (${error.code})` });
    }
  });
  await Promise.all(lists);
  return { users: usersIn(specs, scope.cleanups), unread };
}

/** A uses B if A's spec names B, and B's spec does not name A. An object that B names may be B's credentials. */
function usersIn(specs: ReadonlyMap<KubeObject, ReadonlySet<string>>, cleanups: ReadonlySet<KubeObject>): UsersByUid {
  const byName = new Map<string, KubeObject[]>();
  for (const object of specs.keys()) if (cleanups.has(object)) append(byName, object.metadata.name, object);
  const users = new Map<string, string[]>();
  for (const [user, texts] of specs) {
    if (cleanups.has(user)) continue;
    for (const used of [...texts].flatMap((text) => byName.get(text) ?? [])) {
      const { namespace, uid } = used.metadata;
      const isNear = !namespace || namespace === user.metadata.namespace || texts.has(namespace);
      if (isNear && productOf(used) === productOf(user) && !specs.get(used)!.has(user.metadata.name)) {
        append(users, uid, user.metadata.uid);
      }
    }
  }
  return users;
}

function textsIn(spec: unknown): Set<string> {
  const texts = new Set<string>();
  const values = [spec];
  for (const value of values) {
    if (typeof value === "string") texts.add(value);
    else if (typeof value === "object" && value !== null) for (const inner of Object.values(value)) values.push(inner);
  }
  return texts;
}
