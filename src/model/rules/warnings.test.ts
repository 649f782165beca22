import { expect, test } from "vitest";
import { warningLines } from "./warnings.ts";

const Pod = { apiVersion: "v1", kind: "Pod" };
const field = (value, path = ".status.phase") => ({ dependents: [{ ...Pod, match: { fields: { [path]: value } } }] });
const warningsOf = (spec) => warningLines({ target: Pod, dependents: [Pod], ...spec });

test.each([
  [field("!Succeeded"), "write unless: {fields: {.status.phase: Succeeded}}"],
  [field("!= Succeeded", ".a[*].b"), 'write unless: {fields: {".a[*].b": Succeeded}}'],
  [field("Running|Pending"), "write when: {fields: {.status.phase: [Running, Pending]}}"],
  [field("*"), 'write unless: {fields: {.status.phase: ""}}'],
  [field("$(name)-*"), "no wildcards"],
  [field("${name}"), "A placeholder is written $(name)"],
  [field("{{ .metadata.name }}"), "A placeholder is written $(name)"],
  [field(">0"), "cannot be compared by size"],
  [field("True", ".spec.suspend"), 'reads as "true"'],
  [{ target: { ...Pod, names: ["$(name)"] } }, "leave names out"],
  [{ target: { ...Pod, names: ["db-*"] } }, "no wildcards"],
  [{ target: { ...Pod, names: ["*"] } }, "leave the field out"],
  [{ dependents: [{ ...Pod, matchAny: [{}, { namespace: "team-*" }] }] }, "dependents[0].matchAny[1].namespace"],
  [{ dependents: [{ ...Pod, when: { fields: { ".a": ["x", "y|z"] } } }] }, "write a list: [y, z]"],
  [{ dependents: [{ ...Pod, unless: { fields: { ".a": "!x" } } }] }, "write when: {fields: {.a: x}}"],
  [
    {
      target: { ...Pod, when: { fields: { ".status.phase": "Running" } } },
      dependents: [{ ...Pod, onDelete: "Cascade" }],
    },
    "can change as the target is deleted",
  ],
  [{ dependents: [], deadline: { after: "1h" } }, "holds nothing"],
])("%j", (spec, advice) => expect(warningsOf(spec)).toEqual([expect.stringContaining(advice)]));

test.each([
  field("Succeeded"),
  field(""),
  field("True", ".status.conditions[*].status"),
  field("$(namespace)/$(.spec.refs[*].name)"),
  field("monitoring:$(namespace):vmagent-$(name)"),
  {
    dependents: [
      { ...Pod, match: { namespace: "*", labels: { app: "*" } }, when: { fields: { ".spec.n": [1, true] } } },
    ],
  },
])("no warning for %j", (spec) => expect(warningsOf(spec)).toEqual([]));
