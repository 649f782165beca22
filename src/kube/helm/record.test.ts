import { expect, test } from "vitest";
import { asYaml, definition, recordOf } from "../../../test/support/helm.ts";
import { placerFor } from "../manifests/place.ts";
import { builtInResources } from "../snapshot/built-in.ts";
import { decodeReleases } from "./read.ts";
import { decodeRecord, MAX_RECORD_BYTES } from "./record.ts";

const SECRET_VALUE = "hunter2-hunter2";
const decode = (record) => decodeRecord(record, placerFor(builtInResources()));
const manifest = (kind, name, metadata = {}, rest = {}) => ({
  apiVersion: "v1",
  kind,
  metadata: { name, ...metadata },
  ...rest,
});
const policy = (value) => ({ annotations: { "helm.sh/resource-policy": value } });

test("keeps references, keep marks and hook facts, and no value", async () => {
  const hook = { "helm.sh/hook": `pre-delete, Post-Install,${SECRET_VALUE}`, "helm.sh/hook-weight": "-5" };
  const release = await decode(
    recordOf({
      config: { password: SECRET_VALUE },
      info: { status: "deployed", notes: SECRET_VALUE },
      chart: {
        values: { password: SECRET_VALUE },
        files: [{ name: "crds/kiln.yaml", data: btoa(asYaml([definition("Kiln", "example.com")])) }],
      },
      manifest: asYaml([
        manifest("Secret", "login", policy(" Keep "), { stringData: { password: SECRET_VALUE } }),
        manifest("ConfigMap", "far", { namespace: "other", ...policy(SECRET_VALUE) }),
        "# Source: chart/templates/empty.yaml",
        { apiVersion: "v1", kind: "List", items: [manifest("Namespace", "own", { namespace: "ignored" })] },
      ]),
      hooks: [
        { manifest: asYaml([manifest("Secret", "once", { annotations: hook }, { stringData: { a: SECRET_VALUE } })]) },
      ],
    }),
  );
  expect(JSON.stringify(release)).not.toContain(SECRET_VALUE);
  expect(release.members).toEqual([
    { apiVersion: "v1", kind: "Secret", namespace: "shop", name: "login", policy: "keep" },
    { apiVersion: "v1", kind: "ConfigMap", namespace: "other", name: "far", policy: "other" },
    { apiVersion: "v1", kind: "Namespace", name: "own" },
  ]);
  expect(release.hooks).toMatchObject([
    {
      object: { name: "once" },
      events: ["pre-delete", "post-install"],
      weight: -5,
      deletePolicies: ["before-hook-creation"],
    },
  ]);
  expect(release.crds).toEqual([
    { apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition", name: "kilns.example.com" },
  ]);
});

test.each([
  ["too large", recordOf(Buffer.alloc(MAX_RECORD_BYTES + 1, " ")), "more than 32 MiB"],
  ["not JSON", recordOf(Buffer.from(`{${SECRET_VALUE}`)), "does not hold a release"],
  ["other JSON", recordOf(Buffer.from("[]")), "does not hold a release"],
  ["not gzip", { ...recordOf(), data: { release: btoa(SECRET_VALUE) } }, "does not hold a release"],
  ["empty", { ...recordOf(), data: undefined }, "does not hold a release"],
  [
    "bad YAML",
    recordOf({ manifest: asYaml([manifest("Secret", "a", { labels: { [SECRET_VALUE]: 1 } })]) }),
    "at line 2",
  ],
])("a record that is %s gives an error that quotes nothing", async (_, record, problem) => {
  const error = await decode(record).catch((thrown) => thrown);
  expect(error).toMatchObject({ code: "InvalidRelease", message: expect.stringContaining(problem) });
  expect(error.message).not.toContain(SECRET_VALUE);
});

test("takes the highest revision by number, and the last deployed one for an upgrade", async () => {
  const revision = (number, status) =>
    recordOf({ manifest: asYaml([manifest("ConfigMap", `of-${number}`)]) }, number, status);
  const history = [revision(10, "failed"), revision(8, "superseded"), revision(9, "deployed")];
  const { helmReleases } = await decodeReleases(history, builtInResources(), async (record) => record);
  expect(helmReleases).toMatchObject([
    { revision: 10, status: "failed", members: [{ name: "of-10" }], lastDeployed: [{ name: "of-9" }] },
  ]);
});
