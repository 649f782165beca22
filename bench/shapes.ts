// Large clusters for the benchmark of the analyses. `isDeleted` gives each as it is after its root has been deleted.
import { deleted, dyingNamespace, held, make, operator, owned } from "../test/support/cases-offline.ts";

const KILN = { apiVersion: "example.com/v1", kind: "Kiln" };
const POT = { apiVersion: "example.com/v1", kind: "Pot" };
const rule = (name: string, spec: object) => make("lastrites.dev/v1alpha1 DeletionRule", name, { spec });
const shop = (isDeleted: boolean) => (isDeleted ? dyingNamespace("shop") : make("Namespace", "shop"));
const deletedIf = (isDeleted: boolean, object: object) => (isDeleted ? deleted(object) : object);

/** Applications of ten objects each in one namespace. Each has a custom resource that names a Secret of its own. */
function applications(size: number, isDeleted: boolean) {
  const objects = [shop(isDeleted), ...Object.values(operator("system/queue-operator", "example.com"))];
  for (let n = 0; objects.length < size; n++) {
    const [name, key] = [`app-${n}`, `shop/app-${n}`];
    const containers = [{ name: "main", image: "example.com/app:1", envFrom: [{ secretRef: { name } }] }];
    const spec = { containers, volumes: [{ name: "settings", configMap: { name } }] };
    const queue = make("example.com/v1 Queue", key, { spec: { secretRef: { name } } });
    const deployment = owned(make("Deployment", key, { spec: { replicas: 4, template: { spec } } }), queue);
    const controlled = { controller: true };
    const replicaSet = owned(make("ReplicaSet", key, { spec: { template: { spec } } }), deployment, controlled);
    const pods = [0, 1, 2, 3].map((pod) => owned(make("Pod", `${key}-${pod}`, { spec }), replicaSet, controlled));
    const rest = [...["Service", "ConfigMap"].map((kind) => owned(make(kind, key), queue)), make("Secret", key)];
    const cleaned = deletedIf(isDeleted, held(queue, "example.com/drain", "queue-operator"));
    objects.push(cleaned, deployment, replicaSet, ...pods, ...rest);
  }
  return objects;
}

/** A rule with no `match`, under which each ConfigMap waits for every Secret. */
function unmatchedRule(size: number, isDeleted: boolean) {
  const spec = { target: { apiVersion: "v1", kind: "ConfigMap" }, dependents: [{ apiVersion: "v1", kind: "Secret" }] };
  const objects = [shop(isDeleted), rule("all", spec)];
  for (let n = 0; objects.length < size; n++) {
    const target = held(make("ConfigMap", `shop/map-${n}`), "lastrites.dev/all", "lastrites");
    objects.push(deletedIf(isDeleted, target), make("Secret", `shop/secret-${n}`));
  }
  return objects;
}

/** Each object owns the next, and the last has a finalizer that nobody removes. */
function stuckChain(size: number, isDeleted: boolean) {
  const objects = [make("ConfigMap", "shop/link-0")];
  while (objects.length < size) objects.push(owned(make("ConfigMap", `shop/link-${objects.length}`), objects.at(-1)));
  const last = deletedIf(isDeleted, held(objects.pop(), "example.com/nobody"));
  return [...(isDeleted ? objects.map((link) => deleted(held(link, "foregroundDeletion"))) : objects), last];
}

/** Ten objects a namespace, with hazards in every namespace, and rules under which all kilns wait for all pots. */
function hazardousTenants(size: number) {
  const { binding, ...parts } = operator("system/kiln-operator", "example.com");
  const tenants = Array.from({ length: size / 10 }, (_, i) => {
    const spec = { credentialsSecretRef: { name: "login" } };
    const kiln = held(make("example.com/v1 Kiln", `n${i}/a`, { spec }), "example.com/fire", "kiln-operator");
    return [
      kiln,
      make("Secret", `n${i}/login`),
      make("RoleBinding", `n${i}/kilns`, { roleRef: binding.roleRef, subjects: binding.subjects }),
      make("example.com/v1 Pot", `n${i}/p`),
      make("Deployment", `n${i}/shop`),
      owned(make("ClusterRole", `r${i}`), kiln),
      ...["a", "b", "c"].map((name) => owned(make("ConfigMap", `n${i}/${name}`), kiln)),
    ];
  });
  return [
    ...Object.values(parts),
    rule("kilns", { target: KILN, dependents: [{ ...POT, match: { namespace: "*" } }] }),
    rule("pots", { target: POT, dependents: [{ ...KILN, match: { fields: { ".spec.pot": "$(name)" } } }] }),
    ...tenants.flat(),
  ];
}

const CHAIN = ["cm/link-0", "-n", "shop"];

/** For each shape, the commands that are timed on it. `why` gets the shape after the delete. */
export const SHAPES = [
  { shape: "applications", build: applications, commands: [["plan", "ns/shop"], ["why", "ns/shop"], ["audit"]] },
  { shape: "rule with no match", build: unmatchedRule, commands: [["plan", "ns/shop"], ["why", "ns/shop"], ["audit"]] },
  {
    shape: "stuck chain",
    build: stuckChain,
    commands: [["plan", ...CHAIN, "--cascade=foreground"], ["why", ...CHAIN], ["audit"]],
  },
  { shape: "hazardous tenants", build: hazardousTenants, commands: [["audit"]] },
];
