import { audit, plan, why } from "lastrites/inspect";
import { expect, test } from "vitest";
import { argumentsOf, CASES } from "../support/cases.ts";
import { scratch, useCluster } from "../support/index.ts";

const cluster = useCluster();

const printed = async (...args: string[]) => JSON.parse((await cluster.runCli([...args, "-o", "json"])).stdout);
const asJson = (report) => JSON.parse(JSON.stringify(report));

test("each function returns what its command prints as JSON, from a cluster and from a snapshot", async () => {
  const { target, trigger } = await CASES.operatorScaledDown(cluster);
  const { namespace } = target.metadata;
  const objects = [target];
  const planned = await plan(cluster.client, { objects });
  expect(planned.stuck[0].causes[0].code).toBe("ControllerScaledDown");
  expect(asJson(planned)).toMatchObject({ stuck: (await printed("plan", ...argumentsOf(target))).stuck });
  const audited = await audit(cluster.client, { namespace });
  expect(audited.findings.map(({ code }) => code)).toEqual(["ControllerDown"]);
  expect(asJson(audited).findings).toEqual((await printed("audit", "-n", namespace)).findings);

  await trigger();
  const { targets } = await why(cluster.client, { objects });
  expect(targets[0].causes[0].code).toBe("ControllerScaledDown");
  expect(asJson(targets)).toEqual((await printed("why", ...argumentsOf(target))).targets);
  const file = `${scratch().dir}/inspect.json`;
  await cluster.runCli(["snapshot", "-o", file]);
  expect((await why({ from: [file] }, { namespace })).targets).toEqual(targets);
});

test.each([
  [() => plan(cluster.client, { objects: ["ns/shop"] }), /objects\[0\]/],
  [() => plan(cluster.client, {}), /objects/],
  [() => why(cluster.client, { object: [] }), /objects/],
  [() => audit("cluster.json"), /connect\(\)/],
  [() => audit(cluster.client, { ignore: ["Nothing"] }), /ignore/],
  [() => plan(cluster.client, { objects: [{ apiVersion: "v1", kind: "Namespace", name: "absent" }] }), /not found/],
])("a mistake is an error that names it: %#", (call, message) => expect(call()).rejects.toThrow(message));
