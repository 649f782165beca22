// Every command that a report tells people to paste is run with the real kubectl.
import { describe, expect, test } from "vitest";
import { audit } from "../../src/analysis/audit/index.ts";
import { why } from "../../src/analysis/why/index.ts";
import { planFix } from "../../src/change/fix/plan.ts";
import { reportPlan } from "../../src/change/fix/report.ts";
import { refOf } from "../../src/model/object.ts";
import { object } from "../support/cases-kit.ts";
import { graphOf } from "../support/cases-offline.ts";
import { STUCK } from "../support/cases-stuck.ts";
import { CASES, POISONING } from "../support/cases.ts";
import { cliPath, scratch, spawnProgram, useCluster } from "../support/index.ts";

const cluster = useCluster();

/** A command stands in quotes or brackets, or else runs from a colon, or from the start, to the end of the text. */
const COMMAND = /(?<=")kubectl [^"]+(?=")|(?<=\()kubectl [^)]+(?=\))|(?<=^|: )(?:kubectl|printf) .*/g;

function commandsIn(report): string[] {
  if (typeof report === "string") return report.match(COMMAND) ?? [];
  return typeof report === "object" && report ? [...new Set(Object.values(report).flatMap(commandsIn))] : [];
}

/** Runs a line as a user would. No operator or kubelet runs here, so a wait only looks once. */
async function run(line: string, { dryRun }) {
  const script = `kubectl() {
    case "$1 $2" in
      "lastrites "*) shift; "${process.execPath}" "${await cliPath()}" "$@" --help ;;
      "wait "*) command kubectl "$@" --timeout=0 2>&1 | grep -v -e "timed out" -e "condition not met" | grep -i error >&2 && return 1; return 0 ;;
      "get "* | "describe "* | "logs "* | "edit "* | "rollout "*) command kubectl "$@" ;;
      "replace --raw")
        path=$3; shift 3
        [ "$2" = - ] || command kubectl get --raw "\${path%/finalize}" > "$2" # The advice says to save it first.
        command kubectl replace --raw "$path${dryRun ? "?dryRun=All" : ""}" "$@" ;;
      *) case "$*" in
        *--dry-run=*) command kubectl "$@" ;;
        *) command kubectl "$@" ${dryRun ? "--dry-run=server" : ""} ;;
      esac ;;
    esac
  }
  ${line}`;
  const env = { PATH: `${cluster.bin}:${process.env.PATH}`, KUBE_EDITOR: "true", HOME: scratch().dir };
  return spawnProgram("bash", ["-o", "pipefail", "-c", script], {
    kubeconfig: cluster.kubeconfig,
    env,
    cwd: scratch().dir,
  }).exited;
}

/** What did not run. `excuse` matches errors that are no fault of the command. */
async function failuresOf(commands: string[], { dryRun = true, excuse = /$^x/ } = {}) {
  const failures = [];
  for (const command of commands) {
    const { code, stderr } = await run(command, { dryRun });
    if (code !== 0 && !excuse.test(stderr)) failures.push(`${command}\n${stderr}`);
  }
  return failures;
}

async function report(...args) {
  const { stdout, stderr } = await cluster.runCli([...args, "-o", "json"]);
  if (!stdout) throw new Error(stderr);
  return JSON.parse(stdout);
}

test("the test can fail: it finds a command in prose, and kubectl rejects a wrong one", async () => {
  const found = commandsIn({ a: ["Save it (kubectl get ns/default), then: kubectl label ns/default"] });
  expect(found).toEqual(["kubectl get ns/default", "kubectl label ns/default"]);
  expect(await failuresOf(found)).toEqual([expect.stringContaining("kubectl label")]);
});

test("on the hand-built cases, kubectl objects to nothing but that their objects do not exist", async () => {
  const commands = STUCK.flatMap(([, objects, , options]) => {
    const [graph, targets] = [graphOf(objects, options), [refOf(objects[0])]];
    return commandsIn([why(graph, targets), audit(graph), reportPlan(planFix(graph, targets))]);
  });
  const shapeOf = (command) => command.replace(/'[^']*'|(?<=\/)\S+|(?<=-n )\S+/g, "");
  const distinct = [...new Map(commands.map((command) => [shapeOf(command), command])).values()];
  expect(distinct.length).toBeGreaterThan(30);
  expect(await failuresOf(distinct, { excuse: /not found|doesn't have a resource type "[^/"]+"/ })).toEqual([]);
});

test("each command names the cluster that the user chose", async () => {
  const commandFlags = { connection: ["--context=prod"], helm: [], profiles: [] };
  const commands = STUCK.flatMap(([, objects, , options]) => {
    const [graph, targets] = [graphOf(objects, { ...options, commandFlags }), [refOf(objects[0])]];
    return commandsIn([why(graph, targets), audit(graph), reportPlan(planFix(graph, targets))]);
  });
  // Advice also mentions our own commands by name, with no object.
  const pasted = commands.filter((command) => !command.startsWith("kubectl lastrites"));
  expect(pasted.filter((command) => !command.includes("--context=prod"))).toEqual([]);

  const namespace = await cluster.namespace();
  const metadata = { namespace, name: "held", finalizers: ["example.com/hold"] };
  await cluster.client.delete(await cluster.apply(object("v1", "ConfigMap", metadata)));
  const flag = `--kubeconfig=${cluster.kubeconfig}`;
  const { stdout } = await cluster.runCli(["fix", "cm/held", "-n", namespace, flag]);
  expect(stdout.match(/kubectl patch .*/g), stdout).toEqual([expect.stringContaining(flag)]);
  await cluster.client.patch(
    { apiVersion: "v1", kind: "ConfigMap", ...metadata },
    { merge: { metadata: { finalizers: null } } },
  );
});

describe.for([
  ["the live cases", Object.keys(CASES).filter((name) => !POISONING.includes(name)), 15],
  ["those that leave an API unreadable", POISONING, 2],
])("%s", ([, names, atLeast]) => {
  test("the advice of delete, audit and why passes as a dry run, and the commands of fix pass in order", async () => {
    const cases = await Promise.all(names.map((name) => CASES[name](cluster)));
    const manifests = cases.map(({ target: { apiVersion, kind, metadata } }) =>
      JSON.stringify(object(apiVersion, kind, { namespace: metadata.namespace, name: metadata.name })),
    );
    const targets = ["-f", scratch().write(`${cluster.unique("targets")}.yaml`, manifests.join("\n---\n"))];
    const before = commandsIn(await Promise.all([report("delete", ...targets, "--dry-run"), report("audit")]));
    expect(await failuresOf(before)).toEqual([]);

    await Promise.all(cases.map(({ trigger }) => trigger()));
    const [{ steps, ...fix }, ...others] = await Promise.all([
      report("fix", ...targets),
      report("why", ...targets),
      report("audit"),
    ]);
    const advice = commandsIn([fix, others, steps.map(({ better }) => better)]);
    expect(advice.length).toBeGreaterThanOrEqual(atLeast);
    expect(await failuresOf(advice.filter((command) => !before.includes(command)))).toEqual([]);

    // An earlier step can end a deletion before the step that would only have hurried it.
    const repairs = steps.filter(({ action }) => action !== "WakeNamespace").flatMap(({ commands }) => commands);
    const wakes = steps.filter(({ action }) => action === "WakeNamespace").flatMap(({ commands }) => commands);
    expect(repairs.length).toBeGreaterThanOrEqual(atLeast);
    expect(await failuresOf([...wakes, ...repairs], { dryRun: false })).toEqual([]);
  });
});
