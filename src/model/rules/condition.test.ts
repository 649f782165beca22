import { expect, test } from "vitest";
import { EACH } from "../path.ts";
import { parseCondition, parseWhenUnless } from "./condition.ts";

const object = {
  apiVersion: "example.com/v1",
  kind: "Bucket",
  metadata: { name: "logs", uid: "1", resourceVersion: "1", annotations: { "example.com/paused": "yes" } },
  spec: { retain: true, replicas: 0, policy: "Delete", tags: [], limits: { size: 1 } },
  status: {
    conditions: [
      { type: "Ready", status: "False" },
      { type: "Synced", status: "True" },
    ],
  },
};

test.each([
  [{ ".spec.policy": "Delete" }, true],
  [{ ".spec.policy": "delete" }, false],
  [{ ".spec.policy": "*" }, false],
  [{ ".spec.policy": ["Orphan", "Delete"] }, true],
  [{ ".spec.policy": ["Orphan", ""] }, false],
  [{ ".spec.absent": ["Orphan", ""] }, true],
  [{ ".spec.retain": "true", ".spec.replicas": "0" }, true],
  [{ ".spec.retain": true, ".spec.replicas": [1, 0] }, true],
  [{ ".spec.retain": "true", ".spec.policy": "Orphan" }, false],
  [{ ".spec.limits": "" }, false],
  [{ ".spec.tags[*]": "" }, true],
  [{ ".metadata.annotations.example\\.com/paused": "yes" }, true],
  [{ ".status.conditions[*].type": "Synced", ".status.conditions[*].status": "True" }, true],
  [{ ".status.conditions[*].type": "Ready", ".status.conditions[*].status": "True" }, false],
])("%j is %s", (fields, expected) => {
  expect(parseCondition({ fields }).holds(object)).toBe(expected);
});

test.each([
  [{}, "needs at least one field"],
  [null, "needs at least one field"],
  [{ fields: {} }, "needs at least one field"],
  [{ fields: { "spec.a": "b" } }, "must start with a dot"],
  [{ fields: { ".a": [] } }, ".a has an empty list"],
  [{ fields: { ".a": null } }, ".a needs a value"],
  [{ fields: { ".a": [{ b: "c" }] } }, ".a needs a value"],
  [{ fields: { ".a": "$(name)" } }, ".a has a placeholder"],
])("%j is refused", (spec, message) => {
  expect(() => parseCondition(spec)).toThrow(message);
});

const [yes, no] = [{ fields: { ".spec.retain": "true" } }, { fields: { ".spec.tags[*]": "x" } }];

test.each([
  [{}, true],
  [{ when: yes }, true],
  [{ when: no }, false],
  [{ unless: yes }, false],
  [{ when: yes, unless: no }, true],
  [{ when: yes, unless: yes }, false],
])("when and unless together: %j is %s", (spec, expected) => {
  expect(parseWhenUnless(spec).holds(object)).toBe(expected);
});

test("when and unless give the paths of both, and errors that name the one at fault", () => {
  expect(parseWhenUnless({ when: yes, unless: no }).paths).toEqual([
    ["spec", "retain"],
    ["spec", "tags", EACH],
  ]);
  expect(() => parseWhenUnless({ when: yes, unless: { fields: {} } })).toThrow(/^unless: needs/);
});
