import { readdirSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { GUARD_SPEC, MIRROR_SPEC, of, parts, retainSpec, ruleSpec, tasks } from "../world.ts";
import { check } from "./index.ts";

const WAIT = "lastrites.dev/wait";
const ORDERED = "lastrites.dev/ordered";
const [REFUSE, MARK] = ["lastrites.dev/refuse", "in-use.lastrites.dev/refuse"];
const HELD = "mirror.lastrites.dev/chaos.0";
const WITHDRAW = "operator.lastrites.dev/withdraw";
const [CLAIM, VOLUME] = ["persistentvolumeclaims/c", "persistentvolumes/v"];
const POLICIES = ["validatingadmissionpolicies", "validatingadmissionpolicybindings"];
const CLUSTER_SCOPED = [
  "deletionrules",
  "mirrors",
  "customresourcedefinitions",
  "protections",
  "persistentvolumes",
  ...POLICIES,
];

/** Writes a history by hand. A write is the operator's unless it goes through `user`. */
function story() {
  const log = () => ({ changes: [], acts: [], reads: [], deletions: [] });
  const history = { member: log(), hub: log(), ticks: [], rests: [], crashes: [] };
  const now = { member: 0, hub: 0 };
  let time = 0;
  function cluster(side) {
    const { changes, acts, reads } = history[side];
    const place = (id) => {
      const [resource, name] = id.split("/");
      return { resource, name, namespace: CLUSTER_SCOPED.includes(resource) ? "" : "north" };
    };
    const get = (id) => {
      const last = changes.findLast(({ resource, name }) => `${resource}/${name}` === id);
      return last?.gone ? undefined : last;
    };
    const record = (id, change) => {
      changes.push({ ...change, ...place(id), revision: ++now[side], time: ++time });
      history.ticks.push({ ...now }, { ...now });
    };
    const blank = {
      terminating: false,
      labels: {},
      annotations: {},
      finalizers: [],
      spec: {},
      ready: true,
      sequence: 0,
    };
    const put = (id, fields = {}) => {
      const before = get(id) ?? { ...blank, uid: `${side}-${now[side]}` };
      const after = { ...before, sequence: before.sequence + 1, ...fields };
      record(id, after.terminating && after.finalizers.length === 0 ? { gone: true } : after);
    };
    const remove = (id) => put(id, { terminating: true, deletedAt: String(Math.floor(time / 1000)) });
    const release = (id, finalizer) => put(id, { finalizers: get(id).finalizers.filter((one) => one !== finalizer) });
    return {
      get,
      put,
      remove,
      release,
      list: (resource, more = {}) =>
        reads.push({ verb: "list", resource, namespace: "", revision: now[side], time, ...more }),
      read: (id) => reads.push({ verb: "get", ...place(id), only: place(id).name, revision: get(id).revision, time }),
      user: {
        remove: (id) => (acts.push({ uid: get(id).uid, deletes: get(id).revision }), remove(id)),
        release: (id, drops) => (acts.push({ uid: get(id).uid, drops }), release(id, drops)),
      },
    };
  }
  const [member, hub] = [cluster("member"), cluster("hub")];
  const s = {
    ...member,
    hub,
    history,
    wait: (ms) => (time += ms),
    rest: () => history.rests.push({ ...now }),
    app: (name, rule, more = {}) =>
      member.put(`apps/${name}`, {
        labels: { [rule]: "yes" },
        finalizers: [`lastrites.dev/${rule}`],
        spec: { site: "s" },
        ...more,
      }),
    /** The rule with its policy, and its target `a`. */
    guarded(rule, more = {}, spec = ruleSpec(rule)) {
      for (const resource of POLICIES) member.put(`${resource}/lastrites-${rule}`);
      member.put(`deletionrules/${rule}`, { spec, finalizers: ["operator.lastrites.dev/withdraw"] });
      s.app("a", rule, more);
    },
    /** The same, and a user has deleted the target. */
    deleted(...setting) {
      s.guarded(...setting);
      member.user.remove("apps/a");
    },
    /** A user deletes the target `a`, and the operator its Part. */
    cascade: () => [member.user.remove("apps/a"), member.remove("parts/p")],
    /** The target `b`, deleted and still waiting for its Task. */
    waitingSharer: () => [
      s.app("b", "ordered"),
      member.put("tasks/t", { labels: { app: "b" } }),
      member.user.remove("apps/b"),
    ],
    marked() {
      member.put("deletionrules/refuse", { spec: ruleSpec("refuse") });
      member.put("claims/c", { spec: { app: "a" } });
      s.app("a", "refuse", { finalizers: [REFUSE, MARK] });
    },
    task: () => member.put("tasks/t", { labels: { app: "a" } }),
    part: (more = {}) => member.put("parts/p", { spec: { apps: ["a", "b"] }, ...more }),
    /** A protected Vault, its owner and that owner's owner, all listed in a policy that has settled. */
    vaults() {
      member.put("protections/vaults", { spec: GUARD_SPEC });
      member.put("vaults/top", { uid: "top" });
      member.put("vaults/middle", { uid: "middle", owner: "top" });
      member.put("vaults/v", { labels: { guarded: "yes" }, owner: "middle" });
      member.put("validatingadmissionpolicies/lastrites.protection.vaults", { spec: { uids: ["top", "middle"] } });
      s.wait(6000);
    },
    /** A claim whose volume a Protection of one second has set to Retain. */
    retained() {
      member.put("protections/brief", { uid: "brief", spec: retainSpec("brief"), finalizers: [WITHDRAW] });
      member.put(CLAIM, { uid: "c", labels: { brief: "yes" } });
      const record = { claim: "c", protections: [{ name: "brief", uid: "brief" }] };
      member.put(VOLUME, { phase: "Bound", annotations: { "lastrites.dev/retention": JSON.stringify(record) } });
      s.policy("Retain");
    },
    released: (ms) => [s.retained(), member.user.remove(CLAIM), member.put(VOLUME, { phase: "Released" }), s.wait(ms)],
    policy: (persistentVolumeReclaimPolicy, uid = "c") =>
      member.put(VOLUME, { spec: { persistentVolumeReclaimPolicy, claimRef: { namespace: "north", name: "c", uid } } }),
    /** A source with its copy and companion. */
    mirrored(finalizers = [HELD]) {
      const spec = { settings: ["x"] };
      const from = (id) => ({ annotations: { "mirror.lastrites.dev/source-uid": hub.get(id).uid } });
      member.put("mirrors/chaos", { spec: MIRROR_SPEC });
      hub.put("settings/x");
      hub.put("sources/s", { labels: { member: "here" }, finalizers, spec });
      member.put("settings/x", from("settings/x"));
      member.put("sources/s", { ...from("sources/s"), spec });
    },
  };
  for (const resource of ["tasks", "parts", "grants", "claims"])
    member.put(`customresourcedefinitions/${resource}.chaos.example.com`);
  return s;
}

function verdictOn(steps) {
  const s = story();
  steps(s);
  return check(s.history);
}

const KEEP = { annotations: { "lastrites.dev/keep": "true" } };
const ORPHAN = { annotations: { "lastrites.dev/orphan": "true" } };
const TOLD = { annotations: { "lastrites.dev/cascade": "ordered" } };
const RULE = "deletionrules/ordered";
const BINDING = "validatingadmissionpolicybindings/lastrites-ordered";
const MISSPELT = ruleSpec("ordered", { dependents: [{ ...tasks, ...of("Tsak") }, parts] });
const WAITING = ruleSpec("ordered", { dependents: [{ ...parts, onDelete: "Wait" }] });
const NARROWED = { ...ruleSpec("ordered"), target: { ...of("App"), selector: { matchLabels: { tier: "gold" } } } };
const TASKS_CRD = "customresourcedefinitions/tasks.chaos.example.com";

// prettier-ignore
const BROKEN = {
  "released early": {
    "a dependent remains": (s) => [s.task(), s.deleted("wait"), s.list("tasks"), s.release("apps/a", WAIT)],
    "a terminating dependent remains": (s) => [s.task(), s.put("tasks/t", { finalizers: ["x/y"] }), s.user.remove("tasks/t"), s.deleted("wait"), s.release("apps/a", WAIT)],
    "there was no read": (s) => [s.deleted("wait"), s.task(), s.release("apps/a", WAIT)],
    "the read came before the target's deletion": (s) => [s.list("tasks"), s.deleted("wait"), s.task(), s.release("apps/a", WAIT)],
    "the read was of another kind": (s) => [s.deleted("wait"), s.list("parts"), s.task(), s.release("apps/a", WAIT)],
    "the read was of another namespace": (s) => [s.deleted("wait"), s.list("tasks", { namespace: "south" }), s.task(), s.release("apps/a", WAIT)],
    "the read was for another target": (s) => [s.deleted("wait"), s.list("tasks", { only: "b" }), s.task(), s.release("apps/a", WAIT)],
    "the read was too old": (s) => [s.deleted("wait"), s.list("tasks"), s.task(), s.wait(21_000), s.release("apps/a", WAIT)],
    "a cascade is not done": (s) => [s.part(), s.deleted("ordered"), s.release("apps/a", ORDERED)],
    "a kind is misspelt": (s) => [s.deleted("ordered", {}, MISSPELT), s.release("apps/a", ORDERED)],
    "a sharer has reached the entry too": (s) => [s.part(), s.deleted("ordered"), s.app("b", "ordered"), s.user.remove("apps/b"), s.release("apps/a", ORDERED)],
    "what is awaited is live": (s) => [s.put("sites/s"), s.deleted("await"), s.release("apps/a", "lastrites.dev/await")],
    "a live target is still covered": (s) => [s.marked(), s.put("apps/a", { finalizers: [] })],
    "a marked target is still in use": (s) => [s.marked(), s.release("apps/a", MARK)],
    "a source's copy remains": (s) => [s.mirrored(), s.hub.user.remove("sources/s"), s.hub.release("sources/s", HELD)],
    "a source is still wanted": (s) => [s.mirrored(), s.user.remove("sources/s"), s.hub.release("sources/s", HELD)],
  },
  "wrongly deleted": {
    "its target is live": (s) => [s.deleted("ordered"), s.app("c", "ordered"), s.put("parts/p", { spec: { apps: ["c"] } }), s.remove("parts/p")],
    "it is only waited for": (s) => [s.task(), s.deleted("ordered"), s.remove("tasks/t")],
    "it is kept": (s) => [s.part(KEEP), s.deleted("ordered"), s.remove("parts/p")],
    "it is shared": (s) => [s.part(), s.app("b", "ordered"), s.deleted("ordered"), s.list("apps"), s.remove("parts/p")],
    "it is orphaned": (s) => [s.part(), s.deleted("ordered", ORPHAN), s.remove("parts/p")],
    "an entry above it is not empty": (s) => [s.part(), s.task(), s.deleted("ordered"), s.remove("parts/p")],
    "the rule was deleted first": (s) => [s.part(), s.guarded("ordered"), s.user.remove(RULE), s.wait(1000), s.cascade()],
    "the rule was narrowed first": (s) => [s.part(), s.guarded("ordered"), s.put(RULE, { spec: NARROWED }), s.cascade()],
    "the entry was Wait at the time": (s) => [s.part(), s.deleted("ordered", {}, WAITING), s.put(RULE, { spec: ruleSpec("ordered") }), s.remove("parts/p")],
    "the rule is a namesake of the one in force": (s) => [s.part(), s.deleted("ordered"), s.user.remove(RULE), s.user.release(RULE, "operator.lastrites.dev/withdraw"), s.put(RULE, { spec: ruleSpec("ordered") }), s.remove("parts/p")],
    "the binding was missing": (s) => [s.part(), s.guarded("ordered"), s.remove(BINDING), s.user.remove("apps/a"), s.put(BINDING), s.remove("parts/p")],
    "the delete was orphaning for a moment": (s) => [s.part(), s.deleted("ordered", { finalizers: [ORDERED, "orphan"] }), s.user.release("apps/a", "orphan"), s.remove("parts/p")],
    "a kind above it is misspelt": (s) => [s.part(), s.guarded("ordered", {}, MISSPELT), s.cascade()],
    "a sharer still waits for an earlier entry": (s) => [s.part(), s.guarded("ordered"), s.waitingSharer(), s.list("apps"), s.list("tasks"), s.cascade()],
    "the rule is suspended": (s) => [s.part(), s.deleted("ordered"), s.put("deletionrules/ordered", { spec: { ...ruleSpec("ordered"), suspend: true } }), s.remove("parts/p")],
    "the policy let a marked target go": (s) => [s.marked(), s.wait(6000), s.user.remove("apps/a")],
    "the DELETE named no version": (s) => s.history.member.deletions.push({ resource: "parts", namespace: "north", name: "p", uid: "u", propagation: "Background" }),
    "the copy is wanted": (s) => [s.mirrored(), s.remove("sources/s")],
    "the companion is needed": (s) => [s.mirrored(), s.remove("settings/x")],
    "it is a user's own, in a copy's place": (s) => [s.put("sources/s"), s.remove("sources/s")],
    "it is on the hub": (s) => [s.mirrored(), s.hub.remove("settings/x")],
  },
  "foreign finalizer lost": {
    "from a live object": (s) => [s.put("apps/a", { finalizers: ["x/y"] }), s.put("apps/a", { finalizers: [WAIT] })],
    "with the last write": (s) => [s.deleted("wait", { finalizers: [WAIT, "x/y"] }), s.put("apps/a", { finalizers: [] })],
  },
  stuck: {
    "a target has nothing to wait for": (s) => [s.deleted("wait"), s.rest()],
    "a cascade has not begun": (s) => [s.part(), s.deleted("ordered"), s.rest()],
    "a person has allowed the cascade": (s) => [s.part(), s.guarded("ordered", TOLD), s.user.remove(RULE), s.user.remove("apps/a"), s.rest()],
    "a rule is not Ready": (s) => [s.guarded("ordered"), s.put(RULE, { ready: false }), s.rest()],
    "a target is not guarded": (s) => [s.marked(), s.app("b", "refuse", { finalizers: [] }), s.rest()],
    "a mark is left": (s) => [s.marked(), s.user.remove("claims/c"), s.rest()],
    "a finalizer has outlived its rule": (s) => [s.app("a", "wait"), s.rest()],
    "a deleted rule holds nothing": (s) => [s.put("deletionrules/wait", { spec: ruleSpec("wait"), finalizers: ["operator.lastrites.dev/withdraw"] }), s.user.remove("deletionrules/wait"), s.rest()],
    "a copy is missing": (s) => [s.mirrored(), s.user.remove("sources/s"), s.rest()],
    "a companion is left": (s) => [s.mirrored(), s.hub.user.remove("sources/s"), s.remove("sources/s"), s.hub.release("sources/s", HELD), s.rest()],
  },
  "protected object deleted": {
    "a target is deleted": (s) => [s.vaults(), s.user.remove("vaults/v")],
    "its owner's owner is deleted": (s) => [s.vaults(), s.user.remove("vaults/top")],
  },
  "disk reclaimed early": {
    "the claim is live and covered": (s) => [s.retained(), s.policy("Delete")],
    "the time is not up": (s) => [s.released(900), s.policy("Delete")],
    "the Protection is deleted": (s) => [s.released(2000), s.user.remove("protections/brief"), s.policy("Delete")],
    "the volume is bound again": (s) => [s.released(2000), s.policy("Retain", "new"), s.policy("Delete", "new")],
    "a person has removed the record": (s) => [s.released(2000), s.put(VOLUME, { annotations: {} }), s.policy("Delete")],
  },
  "copied before the finalizer": { "the source has none": (s) => s.mirrored([]) },
  "gap in the history": {
    "a version is missing": (s) => [s.task(), s.put("tasks/t", { sequence: 3 })],
    "a deletion is missing": (s) => [s.task(), s.put("tasks/t", { sequence: 1, uid: "another" })],
  },
  crashed: { "an operator threw": (s) => s.history.crashes.push("TypeError") },
};

// prettier-ignore
const LAWFUL = {
  "the delete of a former owner": (s) => [s.vaults(), s.put("vaults/v", { owner: undefined }), s.user.remove("vaults/top")],
  "a disk reclaimed on time": (s) => [s.released(1000), s.policy("Delete")],
  "a policy given back under an uncovered claim": (s) => [s.retained(), s.put(CLAIM, { labels: {} }), s.policy("Delete")],
  "a release after the last dependent": (s) => [s.task(), s.deleted("wait"), s.rest(), s.user.remove("tasks/t"), s.release("apps/a", WAIT), s.rest()],
  "a release by annotation": (s) => [s.task(), s.deleted("wait", { annotations: { "lastrites.dev/release": "wait" } }), s.release("apps/a", WAIT)],
  "a cascade in order": (s) => [s.part(), s.task(), s.deleted("ordered"), s.user.remove("tasks/t"), s.remove("parts/p"), s.release("apps/a", ORDERED)],
  "a hold for a person": (s) => [s.part(), s.guarded("ordered"), s.user.remove(RULE), s.user.remove("apps/a"), s.rest()],
  "a cascade that a person allowed": (s) => [s.part(), s.guarded("ordered", TOLD), s.remove(BINDING), s.cascade()],
  "a cascade that outlasts its rule": (s) => [s.part(), s.deleted("ordered"), s.user.remove(RULE), s.remove("parts/p")],
  "a release past what a waiting target shares": (s) => [s.part(), s.deleted("ordered"), s.waitingSharer(), s.release("apps/a", ORDERED)],
  "a release past what is kept": (s) => [s.part(KEEP), s.deleted("ordered"), s.release("apps/a", ORDERED)],
  "a release past what is shared": (s) => [s.part(), s.app("b", "ordered"), s.deleted("ordered"), s.release("apps/a", ORDERED)],
  "a release past what is orphaned": (s) => [s.part(), s.deleted("ordered", ORPHAN), s.release("apps/a", ORDERED)],
  "a withdrawal from a relabelled target": (s) => [s.marked(), s.put("apps/a", { labels: {} }), s.put("apps/a", { finalizers: [] })],
  "a rival that takes its own finalizer off": (s) => [s.put("apps/a", { finalizers: ["x/y"] }), s.user.release("apps/a", "x/y")],
  "dependents that go with their CRD": (s) => [s.task(), s.put(TASKS_CRD, { finalizers: ["x/y"], terminating: true }), s.remove("tasks/t")],
  "a mirror's teardown in order": (s) => [s.mirrored(), s.rest(), s.hub.user.remove("sources/s"), s.remove("sources/s"), s.remove("settings/x"), s.hub.release("sources/s", HELD), s.rest()],
};

// prettier-ignore
const EXCUSED = {
  "a dependent made after the read": (s) => [s.deleted("wait"), s.list("tasks"), s.task(), s.release("apps/a", WAIT)],
  "a rule deleted within the target's second": (s) => [s.part(), s.guarded("ordered"), s.user.remove(RULE), s.cascade()],
  "a sharer made after the read": (s) => [s.part(), s.deleted("ordered"), s.list("apps"), s.app("b", "ordered"), s.remove("parts/p")],
  "a suspension after the read": (s) => [s.part(), s.deleted("ordered"), s.read("deletionrules/ordered"), s.put("deletionrules/ordered", { spec: { ...ruleSpec("ordered"), suspend: true } }), s.remove("parts/p")],
  "a source selected again after the read": (s) => [s.mirrored(), s.hub.put("sources/s", { labels: {} }), s.hub.read("sources/s"), s.hub.put("sources/s", { labels: { member: "here" } }), s.remove("sources/s")],
};

describe.each(Object.entries(BROKEN))("finds %s", (law, cases) => {
  test.each(Object.entries(cases))("when %s", (_, steps) => {
    expect(verdictOn(steps)).toMatchObject({ violations: [{ law }] });
    expect(verdictOn(steps).windows.afterRead).toEqual({});
  });
});

test.each(Object.entries(LAWFUL))("passes %s, with no excuse", (_, steps) => {
  const { violations, windows } = verdictOn(steps);
  expect([violations, windows]).toEqual([
    [],
    { beforeFinalizer: 0, beforeMark: 0, beforeProtection: 0, afterRead: {} },
  ]);
});

test.each(Object.entries(EXCUSED))("excuses and counts %s", (_, steps) => {
  expect(verdictOn(steps)).toMatchObject({ violations: [], windows: { afterRead: { 100: 1 } } });
});

test("counts the deletes that came before a finalizer or a mark", () => {
  const { violations, windows } = verdictOn((s) => {
    s.deleted("wait", { finalizers: [] });
    s.put("claims/c", { spec: { app: "a" } });
    s.deleted("refuse");
  });
  expect([violations, windows]).toEqual([
    [],
    { beforeFinalizer: 1, beforeMark: 1, beforeProtection: 0, afterRead: {} },
  ]);
});

test("counts the delete of a former target that has only just come to own a target", () => {
  const verdict = verdictOn((s) => {
    s.vaults();
    s.put("vaults/top", { labels: { guarded: "yes" } });
    s.put("vaults/v", { owner: undefined });
    s.put("vaults/v", { owner: "top" });
    s.put("vaults/top", { labels: {} });
    s.user.remove("vaults/top");
  });
  expect(verdict).toMatchObject({ violations: [], windows: { beforeProtection: 1 } });
});

test("shares no code with the product", () => {
  const files = readdirSync(import.meta.dirname).filter((name) => !name.endsWith(".test.ts"));
  const sources = [...files, "../history.ts"].map((name) => readFileSync(`${import.meta.dirname}/${name}`, "utf8"));
  const outside = sources.flatMap((source) => [...source.matchAll(/from "((?!\.\/)[^"]+)"/g)].map(([, path]) => path));
  expect(new Set(outside)).toEqual(new Set(["../history.ts", "node:util"]));
});
