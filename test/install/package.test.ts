// What is shipped, with no cluster.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { renderYaml } from "../../src/cli/render/yaml.ts";
import { customResourceDefinitions } from "../../src/operator/crds.ts";
import { findPrograms } from "../../src/testing/programs/find.ts";
import { VERSION } from "../../src/version.ts";
import { runCli, scratch } from "../support/index.ts";
import { CHART, documents, helm, output, root } from "./support.ts";

const template = async (...words) =>
  helm({ bin: await findPrograms() }, "template", "any", CHART, "--kube-version=1.30.0", ...words).exited;
const rendered = async (...words) => documents(await output(template(...words)));
const byId = (objects) => Object.fromEntries(objects.map((one) => [`${one.kind}/${one.metadata.name}`, one]));
const rbac = (input, ...words) => runCli(["rbac", "-f", "-", ...words], { input });
const rule = (spec, name = "r") =>
  JSON.stringify({ apiVersion: "lastrites.dev/v1alpha1", kind: "DeletionRule", metadata: { name }, spec });
const [secret, pod] = ["Secret", "Pod"].map((kind) => ({ apiVersion: "v1", kind }));
const rights = (role) =>
  role.rules.map((one) => [...one.resources, ...(one.resourceNames ?? [])].join("#") + `: ${one.verbs.join(" ")}`);

describe("the chart", () => {
  test.for(customResourceDefinitions())(
    "has the definition $metadata.name (to update it: vitest run -u)",
    async (crd) => {
      await expect(renderYaml(crd)).toMatchFileSnapshot(join(CHART, "crds", `${crd.spec.names.plural}.yaml`));
    },
  );

  test.for([
    [[], ["-n", "lastrites-system"]],
    [
      ["-n", "123", "--image", "example.com:5000/x:1.10"],
      ["-n", "123", "--set=image.repository=example.com:5000/x", "--set-string=image.tag=1.10"],
    ],
    [
      ["-n", "no", "--image", "x@sha256:ab"],
      ["-n", "no", "--set=image.repository=x,image.digest=sha256:ab"],
    ],
  ])("equals install %j", async ([flags, values]) => {
    const [ours, helms] = await Promise.all([
      output(runCli(["install", "--dry-run", "-o", "yaml", ...flags])),
      rendered("--include-crds", ...values),
    ]);
    const { [`Namespace/${values[1]}`]: namespace, ...rest } = byId(documents(ours));
    expect(namespace).toBeDefined();
    expect(rest).toEqual(byId(helms));
  });

  test("has our version, and no wildcard in any role", async () => {
    expect(parse(readFileSync(join(CHART, "Chart.yaml"), "utf8"))).toMatchObject({
      version: VERSION,
      appVersion: VERSION,
    });
    const rules = (await rendered()).flatMap((one) => one.rules ?? []);
    expect(rules.length).toBeGreaterThan(5);
    expect(JSON.stringify(rules)).not.toMatch(/\*|secrets|escalate|"bind"|impersonate/);
  });

  test("gives each shard its own Deployment, Pods and Lease", async () => {
    const values = scratch().write("shards.yaml", 'shards: {east: "region in (a, b)", rest: "!region"}');
    const objects = byId(await rendered("-f", values));
    const [east, rest] = ["east", "rest"].map((name) => objects[`Deployment/lastrites-${name}`].spec);
    expect(east.template.spec.containers[0].args).toEqual(
      expect.arrayContaining(["--selector=region in (a, b)", "--lease-name=lastrites-east"]),
    );
    expect(rest.template.spec.containers[0].args).toContain("--selector=!region");
    expect(east.selector).not.toEqual(rest.selector);
    expect(rights(objects["Role/lastrites"])).toContain("leases#lastrites-east#lastrites-rest: get patch");
    expect(objects["Deployment/lastrites"]).toBeUndefined();
  });

  test("can ship the alerts, and refuses a value that it does not know", async () => {
    const objects = byId(
      await rendered("--set=prometheusRule.enabled=true,podMonitor.enabled=true,podMonitor.labels.a=b"),
    );
    expect(objects["PrometheusRule/lastrites"].spec).toEqual(parse(readFileSync(join(CHART, "alerts.yaml"), "utf8")));
    expect(objects["PodMonitor/lastrites"].metadata.labels.a).toBe("b");
    expect(await template("--set=replicaCount=3")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("replicaCount"),
    });
  });
});

describe("rbac", () => {
  test("gives a rule what it needs and no more", async () => {
    const target = { ...secret, names: ["a"], namespaceSelector: { matchLabels: { a: "b" } } };
    const cascade = { ...pod, onDelete: "Cascade", match: { labels: { a: "$(name)" } } };
    const awaitDeletionOf = [{ apiVersion: "networking.k8s.io/v1", kind: "Ingress", name: "x" }];
    const input = [
      rule({ target, dependents: [pod, cascade], awaitDeletionOf }),
      rule({ target: secret, dependents: [pod] }, "waits"),
    ];
    expect(documents(await output(rbac(input.join("\n---\n")))).map(rights)).toEqual([
      [
        "secrets: get list watch",
        "secrets#a: patch",
        "pods: list watch delete",
        "ingresses: list watch",
        "namespaces: list watch",
        "validatingadmissionpolicies#lastrites-r: create patch delete",
        "validatingadmissionpolicybindings#lastrites-r: create patch delete",
      ],
      [
        "secrets: get list watch patch",
        "pods: list watch",
        "validatingadmissionpolicies#lastrites-waits: delete",
        "validatingadmissionpolicybindings#lastrites-waits: delete",
      ],
    ]);
  });

  test("takes a plural from a CRD in the files, saved as on Windows", async () => {
    const text = (name) => readFileSync(root("examples/rules/in-use", name), "utf8");
    const saved = `\uFEFF${text("rule.yaml")}---\n${text("crds.yaml").replaceAll("spaces", "odd")}`.replaceAll(
      "\n",
      "\r\n",
    );
    const { items } = JSON.parse(await output(rbac(saved, "-o", "json")));
    expect(rights(items[0])).toContain("odd: list watch");
  });

  test.for([
    [
      rule({ target: { ...secret, name: ["a"] }, dependents: [pod] }),
      /input\):1: DeletionRule r: spec.target: .*"name"/,
    ],
    [rule({ target: secret, dependents: [{ ...pod, onDelete: "cascade" }] }), /spec.dependents\[0\].onDelete/],
    [rule({ target: secret, dependents: [{ ...pod, onDelete: "Cascade" }] }), /dependents\[0\]/],
    [rule({}).replace("DeletionRule", "deletionrule"), /the kind must be DeletionRule, Mirror or Protection/],
    [rule(undefined), /DeletionRule r: spec/],
    [
      rule({ target: { apiVersion: "example.com/v1", kind: "Goose" }, dependents: [pod] }),
      /add the CRD of Goose.example.com/,
    ],
    [
      Array(2)
        .fill(rule({ target: secret, dependents: [pod] }))
        .join("\n---\n"),
      /another of that name/,
    ],
    ['{"apiVersion": "v1", "kind": "Pod"}', /there is no DeletionRule, Mirror or Protection/],
  ])("refuses bad input %#", async ([input, message]) => {
    expect(await rbac(input)).toMatchObject({ code: 1, stdout: "", stderr: expect.stringMatching(message) });
  });
});

test.for([
  [["install", "-o", "yaml"], "add --dry-run"],
  [["install", "--dry-run", "-n", "Bad_Name"], "cannot name a namespace"],
  [["install", "--dry-run", "--image", "two words"], "Give a reference"],
  [["operator", "--metrics-bind-address", "8080"], "Give host:port"],
  [["operator", "--lease-duration", "1m"], "Give whole seconds"],
  [["operator", "--log-level", "loud"], "debug, info, warn, error"],
])("%j is refused", async ([words, message]) => {
  expect(await runCli(words)).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining(message) });
});
