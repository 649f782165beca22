import { expect, test } from "vitest";
import { builtInResources } from "../../kube/snapshot/built-in.ts";
import { graphOf, objectsBefore, takenByDeletion } from "./past.ts";

const FINALIZER = "example.com/bucket";
const profile = {
  apiVersion: "lastrites.dev/v1alpha1",
  kind: "DeletionProfile",
  metadata: { name: "buckets" },
  spec: {
    target: { apiVersion: "example.com/v1", kind: "Bucket" },
    finalizer: FINALIZER,
    takes: [{ apiVersion: "v1", kind: "ConfigMap", match: { labels: { bucket: "$(name)" } } }],
    destroys: [{ what: "the bucket" }],
  },
};
const snapshot: any = {
  origin: "cluster",
  takenAt: "2026-01-01T00:10:00Z",
  resources: builtInResources(),
  unavailable: [],
  profiles: [profile],
  unread: [],
  probes: [],
};

const object = (name: string, metadata = {}, kind = {}) => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  ...kind,
  metadata: { name, namespace: "shop", uid: name, resourceVersion: "1", ...metadata },
});
const owners = (...names: string[]) => ({
  ownerReferences: names.map((name) => ({ apiVersion: "v1", kind: "ConfigMap", name, uid: name })),
});

/** The object exists from revision 1, is terminating from `began` if that is given, and goes at `goneAt`. */
function timeline(live, goneAt?: number, began?: number, finalizers = live.metadata.finalizers): any {
  const terminating = {
    ...live,
    metadata: { ...live.metadata, finalizers, deletionTimestamp: "2026-01-01T00:00:00Z" },
  };
  return {
    versions: [{ revision: 1, object: live }, ...(began ? [{ revision: began, object: terminating }] : [])],
    goneAt,
  };
}

/** What the deletion of the first timeline's object took. It begins at revision 10. */
function taken(...all) {
  const timelines = new Map<string, any>(all.map((one) => [one.versions[0].object.metadata.uid, one]));
  const graph = graphOf(snapshot, objectsBefore(10, [], timelines));
  return takenByDeletion(graph, graph.byUid([...timelines.keys()][0]!)!, timelines);
}
const namesOf = (...all) => [...taken(...all).keys()].slice(1).map(({ metadata }) => metadata.name);

const root = object("root");
const child = object("child", owners("root"));
const namespace = object("shop", { namespace: undefined }, { kind: "Namespace" });

test.for<[string, any[], string[]]>([
  ["a dependent that went after its owner", [timeline(root, 10), timeline(child, 11)], ["child"]],
  ["a dependent that is yet to go", [timeline(root, undefined, 10), timeline(child)], ["child"]],
  ["a dependent that went before", [timeline(root, 10), timeline(child, 9)], []],
  ["a dependent that was terminating before", [timeline(root, 10), timeline(child, 12, 9)], []],
  ["a dependent that went while its owner was held", [timeline(root, 20, 10), timeline(child, 11)], []],
  ["the same in the foreground", [timeline(root, 20, 10, ["foregroundDeletion"]), timeline(child, 11)], ["child"]],
  ["an orphan that was deleted later", [timeline(root, 11, 10, ["orphan"]), timeline(child, 12)], []],
  [
    "a dependent that another owner kept",
    [timeline(root, 10), timeline(object("other"), 20), timeline(object("child", owners("root", "other")), 21)],
    [],
  ],
  ["an unrelated object", [timeline(root, 10), timeline(object("other"), 11)], []],
  ["a namespace's contents", [timeline(namespace, 20, 10), timeline(root, 11)], ["root"]],
  ["the contents of a later namesake", [timeline(namespace, 20, 10), { ...timeline(root, 40), createdAt: 30 }], []],
])("%s", ([, timelines, expected]) => expect(namesOf(...timelines)).toEqual(expected));

test("what an operator's profile takes and destroys, and not what the operator spared", () => {
  const bucket = object("photos", { finalizers: [FINALIZER] }, { apiVersion: "example.com/v1", kind: "Bucket" });
  const labelled = (name: string) => object(name, { labels: { bucket: "photos" } });
  const all = [timeline(bucket, 20, 10), timeline(labelled("deleted"), 11), timeline(labelled("spared"))];
  expect(namesOf(...all)).toEqual(["deleted"]);
  expect([...taken(...all).values()][0]!.destroys).toEqual([expect.stringContaining("the bucket")]);
});
