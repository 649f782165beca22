import { SERVICE } from "../../model/admission.ts";
import { namespaceRef, SECRET } from "../../model/kinds.ts";
import { describe, groupKind, isRecord, type KubeObject, type Ref } from "../../model/object.ts";
import { childAt } from "../../model/path.ts";
import { textAt } from "./inventories/deployer.ts";
import { accountsOf, RBAC, type RoleBinding } from "../../model/rbac.ts";
import { SERVICE_ACCOUNT } from "../../model/workloads.ts";
import type { Pointer, Source } from "../edges.ts";

/**
 * Some objects name another object that they can do without, or that is looked up only later. Nothing removes such a
 * name when the other object goes. What an object needs in order to work is in pod-references.ts.
 */
export const pointers: Source = {
  pointers: (_, object) => POINTERS.get(groupKind(object))?.(object) ?? [],
};

function subjectsOf(binding: RoleBinding): Pointer[] {
  const role = `${binding.roleRef?.kind} ${binding.roleRef?.name}`;
  const accounts = accountsOf(binding).map((account) => {
    const to = { ...SERVICE_ACCOUNT, ...account };
    return { to, reason: `still grants ${role} to ${describe(to)}, and so to any new account of that name` };
  });
  const groups = (binding.subjects ?? []).flatMap(({ kind, name = "" }) => {
    const namespace = kind === "Group" && /^system:serviceaccounts:(.+)$/.exec(name)?.[1];
    const reason = `still grants ${role} to all accounts of namespace ${namespace}, and so to any new namespace of that name`;
    return namespace ? { to: namespaceRef(namespace), reason } : [];
  });
  return [...accounts, ...groups];
}

const namedIn = (field: string, to: Ref): Pointer => ({ to, reason: `still names ${describe(to)} in ${field}` });

function driverSecretsOf(storageClass: KubeObject): Pointer[] {
  const parameters = childAt(storageClass, "parameters");
  return Object.entries(isRecord(parameters) ? parameters : {}).flatMap(([key, name]) => {
    const namespace = key.endsWith("-secret-name") && childAt(parameters, `${key}space`);
    return typeof name === "string" && typeof namespace === "string"
      ? namedIn(".parameters", { ...SECRET, namespace, name })
      : [];
  });
}

function aliasedBy(service: KubeObject): Pointer[] {
  const [, name, namespace] = /^([^.]+)\.([^.]+)\.svc(\.|$)/.exec(textAt(service, ".spec.externalName") ?? "") ?? [];
  return name ? [namedIn(".spec.externalName", { ...SERVICE, namespace, name })] : [];
}

/** For a reference whose kind is given elsewhere, the pointer is to the namespace. */
const namespaceAt = (field: string) => (object: KubeObject) => {
  const namespace = textAt(object, field);
  return namespace ? [namedIn(field, namespaceRef(namespace))] : [];
};

const POINTERS = new Map<string, (object: KubeObject) => Pointer[]>([
  [`ClusterRoleBinding.${RBAC}`, subjectsOf],
  [`RoleBinding.${RBAC}`, subjectsOf],
  ["StorageClass.storage.k8s.io", driverSecretsOf],
  ["Service", aliasedBy],
  ["IngressClass.networking.k8s.io", namespaceAt(".spec.parameters.namespace")],
  ["ValidatingAdmissionPolicyBinding.admissionregistration.k8s.io", namespaceAt(".spec.paramRef.namespace")],
]);
