import { expect, test } from "vitest";
import { MANAGER, marksOf } from "./applyset.ts";
import { judgeDropped, occupants } from "./verdicts.ts";

const owner = (uid: string, kind = "Pod") => ({ apiVersion: "v1", kind, name: uid, uid, controller: true });
const thing = (kind: string, name: string, metadata = {}): any => ({
  apiVersion: "v1",
  kind,
  metadata: { name, uid: name, ...metadata },
});
const member = (kind: string, name: string, metadata = {}) =>
  thing(kind, name, { ...marksOf({ apiVersion: "v1", kind, name }, "id"), ...metadata });
const pod = (name: string, ...ownerReferences: object[]) => thing("Pod", name, { ownerReferences });
const fieldsV1 = { "f:metadata": { "f:ownerReferences": { 'k:{"uid":"o"}': {} } } };

test.for([
  ["a member", member("Pod", "a"), "planned"],
  ["a system namespace", member("Namespace", "kube-node-lease"), "kept"],
  ["one that a controller took", member("Pod", "a", { ownerReferences: [owner("o")] }), "kept"],
  [
    "one that was shipped with its controller",
    member("Pod", "a", { ownerReferences: [owner("o")], managedFields: [{ manager: MANAGER, fieldsV1 }] }),
    "planned",
  ],
  ["a terminating one", member("Pod", "a", { deletionTimestamp: "now" }), "waiting"],
  ["a copy", member("Pod", "a", { name: "b" }), "kept"],
  ["a copy in another namespace", member("Pod", "a", { namespace: "other" }), "kept"],
] as const)("dropping %s", ([, live, status]) => {
  expect(judgeDropped(live, "id", undefined)?.status).toBe(status);
});

test.for([
  ["descendants of what goes", [pod("a", owner("going", "Node")), pod("b", owner("a"))], []],
  ["garbage", [pod("a", owner("absent"))], []],
  ["an owner that was not looked for", [pod("a", owner("far", "Node"))], ["a"]],
  ["a second owner that stays", [pod("a"), pod("b", owner("going"), owner("a"))], ["a", "b"]],
  ["a cycle", [pod("a", owner("b")), pod("b", owner("a"))], ["a", "b"]],
  [
    "a child with a keep mark",
    [thing("Pod", "a", { ownerReferences: [owner("going")], labels: { "lastrites.dev/keep": "true" } })],
    ["a"],
  ],
  ["what every namespace has", [thing("ServiceAccount", "default"), thing("ConfigMap", "kube-root-ca.crt")], []],
  ["the same, when a bundle ships it", [member("ServiceAccount", "default")], ["default"]],
  ["a user's Endpoints", [thing("Endpoints", "a")], ["a"]],
] as const)("who occupies a namespace: %s", ([, contents, expected]) => {
  expect(
    occupants(contents, new Set(["going"]), (kind) => kind === "Pod").map(({ metadata }) => metadata.name),
  ).toEqual(expected);
});
