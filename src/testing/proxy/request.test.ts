import { expect, test } from "vitest";
import { describeRequest, matches } from "./request.ts";

test.for([
  ["GET /apis", "get ----"],
  ["GET /apis/apps/v1", "get ----"],
  ["GET /api/v1/pods?limit=1", "list --pods--"],
  ["GET /api/v1/namespaces/a/pods?watch=true", "watch -a-pods--"],
  ["GET /api/v1/namespaces/a", "get --namespaces-a-"],
  ["PUT /api/v1/namespaces/a/finalize", "update --namespaces-a-finalize"],
  ["POST /apis/apps/v1/namespaces/a/deployments", "create apps-a-deployments--"],
  ["PATCH /apis/apps/v1/namespaces/a/deployments/b/status", "patch apps-a-deployments-b-status"],
  ["DELETE /apis/rbac/v1/clusterroles/a%3Ab", "delete rbac--clusterroles-a:b-"],
  ["DELETE /api/v1/namespaces/a/pods", "deletecollection -a-pods--"],
])("%s is %s", ([line, expected]) => {
  const [method, url] = line.split(" ");
  const { verb, group, namespace, resource, name, subresource } = describeRequest(method, url, {}, "");
  expect(`${verb} ${[group, namespace, resource, name, subresource].join("-")}`).toBe(expected);
});

test("every field must match, and a list offers a choice", () => {
  const request = describeRequest("DELETE", "/api/v1/namespaces/a/pods/b", {}, "");
  expect(matches({}, request)).toBe(true);
  expect(matches({ verb: ["patch", "delete"], group: "", name: "b" }, request)).toBe(true);
  expect(matches({ verb: "delete", namespace: "" }, request)).toBe(false);
  expect(matches(({ name }) => name === "c", request)).toBe(false);
});

test("the token is not recorded", () => {
  const request = describeRequest("GET", "/api", { authorization: "Bearer x", accept: "*/*" }, "");
  expect(request.headers).toEqual({ accept: "*/*" });
});
