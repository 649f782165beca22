// How the time to judge grows with the cluster. Reading it is measured in why.ts.
import { audit } from "../src/analysis/audit/index.ts";
import { suggestRules } from "../src/analysis/audit/suggest.ts";
import { graphOf, held, make, operator, owned } from "../test/support/cases-offline.ts";

const KILN = { apiVersion: "example.com/v1", kind: "Kiln" };
const POT = { apiVersion: "example.com/v1", kind: "Pot" };
const rule = (name: string, spec: object) => make("lastrites.dev/v1alpha1 DeletionRule", name, { spec });

/** Ten objects a namespace, with hazards in every one, and rules under which all kilns wait for all pots. */
function cluster(namespaces: number) {
  const { binding, ...parts } = operator("system/kiln-operator", "example.com");
  const tenants = Array.from({ length: namespaces }, (_, i) => {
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
  const rules = [
    rule("kilns", { target: KILN, dependents: [{ ...POT, match: { namespace: "*" } }] }),
    rule("pots", { target: POT, dependents: [{ ...KILN, match: { fields: { ".spec.pot": "$(name)" } } }] }),
  ];
  return graphOf([...Object.values(parts), ...rules, ...tenants.flat()]);
}

export async function run(): Promise<void> {
  for (const namespaces of [1000, 3000, 10_000]) {
    const graph = cluster(namespaces);
    const start = process.cpuUsage();
    const { hazards } = audit(graph);
    const rules = suggestRules(hazards);
    const { user, system } = process.cpuUsage(start);
    const cpuMs = Math.round((user + system) / 1000);
    console.log({ objects: graph.snapshot.objects.length, findings: hazards.length, rules: rules.length, cpuMs });
  }
}
