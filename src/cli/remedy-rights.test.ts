import { expect, test } from "vitest";
import { graphOf } from "../../test/support/cases-offline.ts";
import { STUCK } from "../../test/support/cases-stuck.ts";
import { audit } from "../analysis/audit/index.ts";
import { why } from "../analysis/why/index.ts";
import { builtInResources } from "../kube/snapshot/built-in.ts";
import { refOf } from "../model/object.ts";
import { rightForCommand } from "./remedy-rights.ts";
import { withCommand } from "./summary/lines.ts";

test.each([
  ["kubectl delete pod/a -n shop --force --context=prod", "delete Pod shop a"],
  ["kubectl logs deployment/a -n shop --previous", "get/log Pod shop a"],
  ["kubectl rollout restart deployment/a -n shop", "patch Deployment shop a"],
  ["kubectl scale statefulset/a -n shop --replicas=0", "patch/scale StatefulSet shop a"],
  ["kubectl taint node a key=value:NoExecute", "patch Node - a"],
  ["kubectl create clusterrolebinding a --clusterrole=b", "create ClusterRoleBinding - a"],
  ["kubectl replace --raw /api/v1/namespaces/a/finalize -f namespace.json", "update/finalize Namespace - a"],
])("%s needs %s", (command, expected) => {
  const { verb, subresource, object } = rightForCommand(command, builtInResources());
  expect(
    `${verb}${subresource ? `/${subresource}` : ""} ${object.kind} ${object.namespace ?? "-"} ${object.name}`,
  ).toBe(expected);
});

test("the right is known for every kubectl command in a remedy", () => {
  const commands = STUCK.flatMap(([, objects, , options]) => {
    const graph = graphOf(objects, options);
    const problems = [...why(graph, [refOf(objects[0])]).targets[0].causes, ...audit(graph).report.findings];
    return problems
      .flatMap(({ remedy }) => withCommand(remedy))
      .filter(({ text, isCommand }) => isCommand && text.startsWith("kubectl"))
      .map(({ text }) => ({
        text,
        right: rightForCommand(text, [...graph.snapshot.resources, ...builtInResources()]),
      }));
  });
  expect(commands.length).toBeGreaterThan(30);
  expect(commands.filter(({ right }) => !right)).toEqual([]);
});
