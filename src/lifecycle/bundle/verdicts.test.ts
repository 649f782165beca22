import { expect, test } from "vitest";
import { MANAGER, marksOf } from "./applyset.ts";
import { judgeDropped } from "./verdicts.ts";

const owner = (uid: string, kind = "Pod") => ({ apiVersion: "v1", kind, name: uid, uid, controller: true });
const thing = (kind: string, name: string, metadata = {}): any => ({
  apiVersion: "v1",
  kind,
  metadata: { name, uid: name, ...metadata },
});
const member = (kind: string, name: string, metadata = {}) =>
  thing(kind, name, { ...marksOf({ apiVersion: "v1", kind, name }, "id"), ...metadata });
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
  expect(judgeDropped(live, "id")?.status).toBe(status);
});
