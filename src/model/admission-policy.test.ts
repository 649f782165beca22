import { expect, test } from "vitest";
import { isNarrowed } from "./admission-policy.ts";

const DELETES = { operations: ["DELETE"], resources: ["secrets"], scope: "*" };
const PROBES = { operations: ["CREATE"], resources: ["events"], resourceNames: ["probe"], scope: "*" };

test.for([
  [{}, false],
  [{ objectSelector: { matchLabels: { a: "b" } } }, true],
  [{ namespaceSelector: { matchExpressions: [{ key: "a", operator: "Exists" }] } }, true],
  [{ excludeResourceRules: [DELETES] }, true],
  [{ resourceRules: [{ ...DELETES, resourceNames: ["one"] }, PROBES] }, true],
  [{ resourceRules: [{ ...DELETES, scope: "Cluster" }, PROBES] }, true],
])("a stored policy with %j is narrowed: %s", ([edit, narrowed]) => {
  const matchConstraints = { objectSelector: {}, namespaceSelector: {}, resourceRules: [DELETES, PROBES], ...edit };
  expect(isNarrowed({ spec: { matchConstraints } })).toBe(narrowed);
});
