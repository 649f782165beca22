import { expect, test } from "vitest";
import { ago, graphOf, held, make, operator } from "../../../test/support/cases-offline.ts";
import { keyOf } from "../../model/object.ts";
import { controllerOf } from "./find.ts";

const GROUP = "pottery.example.com";
const FINALIZER = `${GROUP}/cool`;
const kiln = (manager?: string, namespace = "studio") =>
  held(make(`${GROUP}/v1 Kiln`, `${namespace}/big`), FINALIZER, manager);
const all = (key, group = GROUP) => Object.values(operator(key, group));
const lease = (holderIdentity, seconds) =>
  make("Lease", "ops/4f2a.example.com", {
    spec: { holderIdentity, renewTime: ago(seconds) },
    metadata: { managedFields: [{ manager: "fire" }] },
  });
const confined = (namespace) => {
  const { binding, ...rest } = operator(`${namespace}/kiln-operator`, GROUP);
  return [
    ...Object.values(rest),
    make("RoleBinding", `${namespace}/b`, { roleRef: binding.roleRef, subjects: binding.subjects }),
  ];
};
const editor = operator("studio/pipeline", GROUP);

test.each([
  [
    "by field manager, among others with rights",
    [kiln("fire"), ...all("ops/backup"), ...all("ops/fire")],
    "running ops/fire",
  ],
  [
    "not the GitOps controller that applied the manifest",
    [kiln("kustomize-controller"), ...all("flux-system/kustomize-controller", "*"), ...all("ops/kiln-operator")],
    "running ops/kiln-operator",
  ],
  [
    "with a release's name in front",
    [kiln("fire"), ...all("ops/prod-fire"), ...all("ops/backfire")],
    "running ops/prod-fire",
  ],
  [
    "by a Lease",
    [kiln("fire"), lease("blaze-7d9c5b6f4-x2x4z_1", 1), ...all("ops/blaze", "other.io")],
    "running ops/blaze",
  ],
  ["gone, by its Lease", [kiln("fire"), lease("blaze-7d9c5b6f4-x2x4z_1", 9000)], "missing ops/blaze"],
  ["outside, by its Lease", [kiln("fire"), lease("laptop_1", 1)], "outside"],
  [
    "by its rights and the group's name",
    [kiln(), ...all("ops/backup"), ...all("ops/pottery-controller")],
    "running ops/pottery-controller",
  ],
  ["not an administrator", [kiln("kubectl-edit"), ...all("ops/dashboard", "*")], "unknown"],
  [
    "not a user of the edit role",
    [
      kiln(),
      editor.deployment,
      make("ClusterRole", "edit", { rules: editor.role.rules }),
      { ...editor.binding, roleRef: { kind: "ClusterRole", name: "edit" } },
    ],
    "unknown",
  ],
  [
    "a reinstalled copy, not the old binding",
    [kiln("kiln-operator"), operator("studio/kiln-operator", GROUP).binding, ...all("rescue/kiln-operator")],
    "running rescue/kiln-operator",
  ],
  [
    "the copy of its own namespace",
    [kiln("kiln-operator"), ...confined("other"), ...confined("studio")],
    "running studio/kiln-operator",
  ],
  [
    "not the copy of another namespace",
    [kiln("kiln-operator"), kiln("kiln-operator", "other"), ...confined("other")],
    "missing kiln-operator",
  ],
])("%s", (_, objects, expected) => {
  const { state, ref } = controllerOf(graphOf(objects), objects[0], FINALIZER);
  expect(`${state} ${ref ? keyOf(ref) : ""}`.trim()).toBe(expected);
});

test("in manifests, with no pods and no field managers, it is found with what it needs", () => {
  const { deployment, account, role, binding } = operator("ops/kiln-operator", GROUP);
  const graph = graphOf([kiln(), deployment, account, role, binding], { origin: "manifests" });
  expect(controllerOf(graph, kiln(), FINALIZER)).toMatchObject({
    state: "running",
    workload: deployment,
    grants: [{ binding, role }],
    needs: [{ kind: "ServiceAccount", uid: account.metadata.uid }],
  });
});
