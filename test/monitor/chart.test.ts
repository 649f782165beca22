// The monitor's part of the chart, and the alert rules, with no cluster.
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { findPrograms } from "../../src/testing/programs/find.ts";
import { CHART, documents, helm, output } from "../install/support.ts";
import { runCli, scratch } from "../support/index.ts";
import { promtool, testRules } from "./support.ts";

const [OPERATOR_ALERTS, MONITOR_ALERTS] = [join(CHART, "alerts.yaml"), join(CHART, "monitor-alerts.yaml")];
const template = async (values, chart = CHART) =>
  helm({ bin: await findPrograms() }, "template", "any", chart, "--kube-version=1.30.0", "-n", "123", `--set=${values}`)
    .exited;
const byId = (objects) => Object.fromEntries(objects.map((one) => [`${one.kind}/${one.metadata.name}`, one]));
const rendered = async (values, chart?) => byId(documents(await output(template(values, chart))));

describe("the chart", () => {
  const MONITORING = "podMonitor.enabled=true,prometheusRule.enabled=true";

  test("runs the operator, the monitor or both, and neither changes the other's objects", async () => {
    const operator = await rendered(MONITORING);
    const monitor = await rendered(`${MONITORING},monitor.enabled=true,operator.enabled=false`);
    const kinds = "ServiceAccount ClusterRole ClusterRoleBinding Deployment PodMonitor PrometheusRule".split(" ");
    expect(Object.keys(monitor)).toEqual(kinds.map((kind) => `${kind}/lastrites-monitor`));
    expect(Object.keys(operator).join()).not.toContain("monitor");
    expect(await rendered(`${MONITORING},monitor.enabled=true`)).toEqual({ ...operator, ...monitor });
    expect(monitor["PrometheusRule/lastrites-monitor"].spec).toEqual(parse(readFileSync(MONITOR_ALERTS, "utf8")));
    expect(monitor["PodMonitor/lastrites-monitor"].spec.podMetricsEndpoints).toMatchObject([{ honorLabels: true }]);
  });

  test("works with the values of a chart that had no monitor, as helm upgrade --reuse-values gives them", async () => {
    const chart = join(scratch().dir, "older-values");
    cpSync(CHART, chart, { recursive: true });
    const { operator: _, monitor: __, ...older } = parse(readFileSync(join(CHART, "values.yaml"), "utf8"));
    writeFileSync(join(chart, "values.yaml"), stringify(older));
    for (const values of [MONITORING, `${MONITORING},monitor.enabled=true`]) {
      expect(await rendered(values, chart)).toEqual(await rendered(values));
    }
  });

  test("passes the monitor's settings on, and has the account that rbac --monitor prints", async () => {
    const settings = "enabled=true events=true maxSeries=7 skip={a.b,c} alertAfterSeconds=60 profiles=text".split(" ");
    const objects = await rendered([MONITORING, ...settings.map((one) => `monitor.${one}`)].join());
    expect(objects["Deployment/lastrites-monitor"].spec.template.spec.containers[0].args.slice(3)).toEqual([
      "--max-series=7",
      "--skip=a.b,c",
      "--events",
      "--profiles=/etc/lastrites/profiles.yaml",
    ]);
    expect(objects["ConfigMap/lastrites-monitor"].data).toEqual({ "profiles.yaml": "text" });
    expect(objects["PrometheusRule/lastrites-monitor"].spec.groups[0].rules[0].expr).toContain("> 60 ");
    const printed = documents(await output(runCli(["rbac", "--monitor", "--events", "-n", "123"])));
    expect(printed).toHaveLength(3);
    expect(objects).toMatchObject(byId(printed));
  });

  test("refuses a shard with the monitor's name", async () => {
    const { code, stderr } = await template("monitor.enabled=true,shards.monitor=a");
    expect([code, stderr]).toEqual([1, expect.stringContaining("cannot be called monitor")]);
  });
});

describe("the alerts", () => {
  const at = (minute, alertname, ...exp_alerts) => ({ eval_time: `${minute}m`, alertname, exp_alerts });
  const alert = (labels, summary, description?, severity = "warning") => ({
    exp_labels: { severity, ...labels },
    exp_annotations: { summary, ...(description && { description }) },
  });
  const stuck = (labels) =>
    `lastrites_stuck_seconds{${Object.entries(labels)
      .map(([key, value]) => `${key}="${String(value)}"`)
      .join()}}`;

  test("are valid", async () => {
    expect((await promtool("check", "rules", OPERATOR_ALERTS, MONITOR_ALERTS)).match(/SUCCESS/g)).toHaveLength(2);
  });

  test("a deletion raises one after 15 minutes, which outlasts a change of cause, and ends with the series", () => {
    const root = { kind: "Namespace", name: "shop" };
    const first = { ...root, code: "ControllerSilent", culprit: "Queue shop/orders" };
    const second = { ...root, code: "ControllerScaledDown", culprit: "Deployment ops/queues" };
    const brief = { kind: "Pod", namespace: "a", name: "old", code: "NodeLost", culprit: "Node n" };
    const command = "To see why: kubectl lastrites why 'Namespace/shop'";
    const firing = (labels, age) =>
      alert(
        labels,
        `Namespace shop was deleted ${age} ago, and is stuck: ${labels.code}, at ${labels.culprit}`,
        command,
      );
    return testRules(
      MONITOR_ALERTS,
      {
        [stuck({ ...first, pod: "a" })]: "0+60x19 stale",
        [stuck({ ...first, pod: "b" })]: "0+60x19 stale",
        [stuck({ ...second, pod: "a" })]: "_x20 1200+60x4 stale",
        [stuck(brief)]: "_x13 9000+60x3 stale",
      },
      [
        at(15, "LastritesDeletionStuck"),
        at(16, "LastritesDeletionStuck", firing(first, "16m 0s")),
        at(20, "LastritesDeletionStuck", firing(second, "20m 0s")),
        at(26, "LastritesDeletionStuck"),
      ],
    );
  });

  test("the command names the object's namespace, also where Prometheus has renamed that label", () => {
    const where = { namespace: "monitoring", exported_namespace: "shop" };
    const labels = { kind: "Pod", ...where, name: "web", code: "NodeLost", culprit: "Node n" };
    const summary = "Pod web was deleted 16m 0s ago, and is stuck: NodeLost, at Node n";
    return testRules(MONITOR_ALERTS, { [stuck(labels)]: "0+60x20" }, [
      at(16, "LastritesDeletionStuck", alert(labels, summary, "To see why: kubectl lastrites why 'Pod/web' -n shop")),
    ]);
  });

  test("a monitor that is blind, gone, partly blind or over its cap raises one", () => {
    const blind = alert(
      {},
      "No lastrites monitor is running and can read the cluster, so a stuck deletion raises no alert",
      "Read the monitor's log. To see what is stuck: kubectl lastrites why",
    );
    const unread = alert(
      { resource: "pods" },
      "The lastrites monitor cannot read pods, and may miss a stuck deletion",
      "The monitor's log has the reason. To see what is stuck: kubectl lastrites why",
    );
    const dropped = alert(
      {},
      "3 stuck deletions are over the monitor's --max-series, and have no alert of their own",
      "To see them all: kubectl lastrites why",
    );
    return testRules(
      MONITOR_ALERTS,
      {
        lastrites_monitor_ready: "1+0x19 0+0x14 1+0x4 stale",
        lastrites_stuck_series_dropped: "3+0x19 0+0x20",
        'lastrites_resource_gap{resource="pods",reason="Forbidden"}': "1+0x40",
        'lastrites_resource_gap{resource="secrets",reason="Skipped"}': "1+0x40",
      },
      [
        ...[19, 29, 36].map((minute) => at(minute, "LastritesMonitorBlind")),
        ...[31, 51].map((minute) => at(minute, "LastritesMonitorBlind", blind)),
        ...[14, 31].map((minute) => at(minute, "LastritesResourceUnread")),
        at(16, "LastritesResourceUnread", unread),
        at(16, "LastritesStuckSeriesDropped", dropped),
        at(21, "LastritesStuckSeriesDropped"),
      ],
    );
  });

  test("a Protection that stays not ready raises one", () => {
    const summary = "Protection data is not ready, and may not protect all of its targets";
    const firing = alert({ protection: "data" }, summary, "For the reason: kubectl describe protection data");
    return testRules(OPERATOR_ALERTS, { 'lastrites_protection_ready{protection="data"}': "1+0x4 0+0x20" }, [
      at(19, "LastritesProtectionNotReady"),
      at(21, "LastritesProtectionNotReady", firing),
    ]);
  });

  test("the monitor's series do not pass for a running operator", () => {
    const down = "No lastrites operator is running, so deletions of guarded objects hang";
    return testRules(
      OPERATOR_ALERTS,
      {
        'lastrites_monitor_ready{job="lastrites"}': "1+0x20",
        'leader_election_master_status{job="lastrites"}': "1+0x9 stale",
      },
      [at(9, "LastritesDown"), at(16, "LastritesDown", alert({ job: "lastrites" }, down, undefined, "critical"))],
    );
  });
});

test.for([
  [["monitor", "--metrics-address", "8080"], "Give host:port"],
  [["monitor", "--max-series", "0"], "Give a whole number"],
  [["monitor", "-n", "shop"], "watches the whole cluster"],
  [["rbac"], "or pass --monitor"],
  [["rbac", "-f", "-", "--events"], "need --monitor"],
])("%j is refused", async ([words, message]) => {
  expect(await runCli(words)).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining(message) });
});
