import fc from "fast-check";
import { expect, test } from "vitest";
import { confirmTargets, extendRecord } from "./in-force.ts";
import { judge } from "./judge.ts";
import { compileRule } from "./rule.ts";
import { viewOfLists } from "./view.ts";

const kind = (name) => ({ apiVersion: "v1", kind: name });
const stamp = (seconds) => new Date(seconds * 1000).toISOString();
const thing = { ...kind("Thing"), metadata: { name: "t", namespace: "ns", uid: "t", labels: { app: "a" } } };

/** A cluster with one rule and one target, in which every event takes a second. */
function world() {
  const state = { now: 0, generation: 1, narrowed: false, onDelete: "Cascade", labels: { on: "1" }, policies: 0 };
  let [policy, record, ruleDeleted, targetDeleted, wasInForce] = [];
  const view = () => {
    const selector = { matchLabels: { on: "1", ...(state.narrowed && { tier: "gold" }) } };
    const dependents = [{ ...kind("Thing"), match: { labels: { app: "$(name)" } }, onDelete: state.onDelete }];
    const rule = compileRule({ name: "r", spec: { target: { ...kind("App"), selector }, dependents } }, () => true);
    const metadata = { generation: state.generation, deletionTimestamp: ruleDeleted };
    const history = { metadata, record, policy: policy ?? "missing" };
    const { labels } = state;
    const target = {
      ...kind("App"),
      metadata: { name: "a", namespace: "ns", uid: "a", labels, deletionTimestamp: targetDeleted },
    };
    const lists = viewOfLists(rule, {
      of: (wanted) => (wanted.kind === "Thing" ? [thing] : []),
      blind: () => undefined,
    });
    return { rule, target, history, view: { ...lists, history: () => history } };
  };
  const edit = (change) => Object.assign(state, change, { generation: state.generation + 1 });
  const events = {
    narrowOrWiden: () => edit({ narrowed: !state.narrowed }),
    switchPolicy: () => edit({ onDelete: state.onDelete === "Wait" ? "Cascade" : "Wait" }),
    suspendOrResume: () => edit({}),
    deleteRule: () => ruleDeleted ?? (edit({}), (ruleDeleted = stamp(state.now))),
    removePolicy: () => (policy = undefined),
    unlabelTarget: () => (state.labels = {}),
    deleteTarget() {
      wasInForce ??= Boolean(
        policy && !ruleDeleted && !state.narrowed && state.labels.on && state.onDelete === "Cascade",
      );
      targetDeleted ??= stamp(state.now);
    },
    operatorRuns() {
      const now = view();
      if (!now.rule.cascades) return ([policy, record] = []);
      record &&= { ...record, confirmed: confirmTargets(now.rule, targetDeleted ? [now.target] : [], now.view) };
      if (ruleDeleted) return;
      policy ??= String(++state.policies);
      record = extendRecord(now.rule, { ...now.history, record, policy }, (state.now + 1) * 1000);
    },
  };
  return (names) => {
    for (const name of names) {
      state.now++;
      events[name]();
    }
    const now = view();
    return { wasInForce, verdict: judge(now.rule, now.target, now.view) };
  };
}

const CHANGES = ["narrowOrWiden", "switchPolicy", "suspendOrResume", "deleteRule", "removePolicy", "unlabelTarget"];

test("whatever happens, and whenever the operator runs, it deletes only for a delete that was in force", () => {
  const events = fc.array(fc.oneof(fc.constant("operatorRuns"), fc.constantFrom(...CHANGES)), { maxLength: 5 });
  const outcomes = { DeletingDependents: 0, NotInForce: 0, DependentsRemain: 0 };
  const check = (before, after) => {
    const { wasInForce, verdict } = world()(["operatorRuns", ...before, "deleteTarget", ...after]);
    outcomes[verdict.reason]++;
    if (verdict.doomed.length > 0) expect(wasInForce).toBe(true);
  };
  fc.assert(fc.property(events, events, check), { seed: 15, numRuns: 1000 });
  for (const count of Object.values(outcomes)) expect(count).toBeGreaterThan(100);
});

test.each([
  [["operatorRuns", "deleteTarget"], "DeletingDependents"],
  [["deleteTarget", "operatorRuns"], "NotInForce"],
  [["operatorRuns", "deleteTarget", "suspendOrResume", "deleteRule"], "DeletingDependents"],
  [["operatorRuns", "deleteTarget", "suspendOrResume", "suspendOrResume"], "NotInForce"],
  [["operatorRuns", "deleteTarget", "removePolicy", "operatorRuns"], "NotInForce"],
  [["operatorRuns", "removePolicy", "operatorRuns", "deleteTarget"], "DeletingDependents"],
  [
    ["operatorRuns", "deleteTarget", "operatorRuns", "narrowOrWiden", "removePolicy", "unlabelTarget", "deleteRule"],
    "DeletingDependents",
  ],
  [
    ["operatorRuns", "deleteTarget", "operatorRuns", "switchPolicy", "operatorRuns", "switchPolicy", "operatorRuns"],
    "NotInForce",
  ],
  // With no delete yet, the verdict is the one that plan shows.
  [["operatorRuns"], "DeletingDependents"],
  [["operatorRuns", "removePolicy"], "NotInForce"],
  [["operatorRuns", "deleteRule"], "NotInForce"],
])("%j: %s", (events, reason) => expect(world()(events).verdict.reason).toBe(reason));
