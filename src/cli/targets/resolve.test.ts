import { expect, test } from "vitest";
import { assumedResource, builtInResources } from "../../kube/snapshot/built-in.ts";
import { groupKind, keyOf } from "../../model/object.ts";
import { snapshotLookup } from "./lookup.ts";
import { resolveTargets } from "./resolve.ts";

const object = (apiVersion, kind, namespace, name, labels?) => ({
  apiVersion,
  kind,
  metadata: { namespace, name, uid: name, labels },
});
const lookup = snapshotLookup(
  {
    resources: [
      ...builtInResources(),
      { ...assumedResource("serving.knative.dev/v1", "Service", true), shortNames: ["ksvc", "pod"] },
    ],
    unavailable: [],
    objects: [
      object("v1", "Namespace", undefined, "shop"),
      object("apps/v1", "Deployment", "shop", "web", { app: "web" }),
      object("apps/v1", "Deployment", "shop", "worker"),
      object("apps/v1", "Deployment", "lab", "trial", { app: "web" }),
      object("v1", "Service", "shop", "web", { app: "web" }),
      object("serving.knative.dev/v1", "Service", "shop", "web"),
    ],
  },
  "shop",
);

async function resolve(line, flags = {}) {
  const hints = [];
  const refs = await resolveTargets(lookup, line.split(" ").filter(Boolean), flags, (hint) => hints.push(hint));
  return [...refs.map((ref) => `${groupKind(ref)} ${keyOf(ref)}${ref.uid ? "" : " (missing)"}`), ...hints];
}

const WEB = "Deployment.apps shop/web";

test.each([
  "deploy/web",
  "deploy web",
  "Deployment/web",
  "DEPLOYMENTS web",
  "deploy.apps/web",
  "deployments.v1.apps web",
  "Deployment.v1.apps/web",
  "deploy.app/web",
  "deploy/web deployment/web",
])("%s", async (line) => expect(await resolve(line)).toEqual([WEB]));

test.each([
  ["", {}, []],
  ["ns/shop", { allNamespaces: true }, ["Namespace shop"]],
  ["deploy web worker", {}, [WEB, "Deployment.apps shop/worker"]],
  ["deploy,svc web", {}, [WEB, "Service shop/web"]],
  ["service/web", {}, ["Service shop/web"]],
  ["services.v1./web", {}, ["Service shop/web"]],
  ["service.serving/web", {}, ["Service.serving.knative.dev shop/web"]],
  ["pod/web", {}, ["Pod shop/web (missing)"]],
  ["deploy", { all: true }, [WEB, "Deployment.apps shop/worker"]],
  ["deploy", { selector: "app=web", allNamespaces: true }, [WEB, "Deployment.apps lab/trial"]],
  ["all", { selector: "app in (web)" }, ["Service shop/web", WEB]],
  ["deploy", { selector: "app=none" }, []],
  ["ns/shpo", {}, ["Namespace shpo (missing)", "there is no Namespace shpo; did you mean shop?"]],
  [
    "deploy/trial",
    {},
    ["Deployment.apps shop/trial (missing)", "there is no Deployment shop/trial; did you mean -n lab?"],
  ],
])("%s %j", async (line, flags, expected) => expect(await resolve(line, flags)).toEqual(expected));

test.each([
  ["deplyoment/web", {}, 'there is no kind "deplyoment"; did you mean deployment?'],
  ["deployments.v2.apps/web", {}, 'there is no kind "deployments.v2.apps"'],
  ["shop", {}, 'there is no kind "shop"; to name an object, write its kind first'],
  ["deploy", {}, "say which deploy"],
  ["deploy web", { all: true }, "names or --all"],
  ["deploy/web worker", {}, '"worker" has no slash'],
  ["deploy/shop/web", {}, "more than one slash"],
  ["deploy/", {}, "a name after it"],
  ["deploy/web", { allNamespaces: true }, "pass -n in place of -A"],
  ["deploy", { selector: " " }, "selector after -l is empty"],
  ["", { selector: "a=b" }, "-l needs a kind"],
  ["deploy/web", { filename: ["x"] }, "not both"],
])("refuses %s %j", async (line, flags, message) => expect(resolve(line, flags)).rejects.toThrow(message));
