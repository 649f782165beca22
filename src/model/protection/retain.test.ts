import { expect, test } from "vitest";
import { Unknown } from "../rules/view.ts";
import { judgeRetention, retainingAmong, withWrite } from "./retain.ts";
import { binOf, RECLAIM_AFTER, recordOn, RETENTION, UNDO_POLICY } from "./retain-marks.ts";

const START = Date.parse("2030-01-01T00:00:00Z");
const DAY = 86_400_000;
const CLAIM = { apiVersion: "v1", kind: "PersistentVolumeClaim" };
const DELETED = "2030-01-01T00:00:00Z";

function protection(name, retainFor) {
  const target = { ...CLAIM, namespaceSelector: { matchLabels: { tier: "live" } } };
  return { metadata: { name, uid: name }, spec: { onDelete: "Retain", retainFor, target } };
}

/** A bound claim under a Protection of seven days, before the operator has acted. */
class World {
  protections = [protection("week", "7d")];
  namespace = { metadata: { name: "shop", labels: { tier: "live" } } };
  claim = { ...CLAIM, metadata: { namespace: "shop", name: "data", uid: "claim" }, spec: { volumeName: "disk" } };
  volume = {
    metadata: { name: "disk", uid: "volume", annotations: {} },
    spec: {
      persistentVolumeReclaimPolicy: "Delete",
      capacity: { storage: "5Gi" },
      claimRef: { namespace: "shop", name: "data", uid: "claim" },
    },
    status: { phase: "Bound" },
  };
  clocks = [START];

  judge() {
    const protections = this.protections instanceof Unknown ? this.protections : retainingAmong(this.protections);
    const find = ({ kind }) => (kind === "Namespace" ? this.namespace : this.claim);
    return judgeRetention(this.volume, { protections, find, clocks: this.clocks });
  }

  /** Makes the operator's writes until there are no more, and gives their reasons. */
  settle() {
    const reasons = [];
    for (let { write } = this.judge(); write; { write } = this.judge()) {
      expect(reasons.push(write.reason)).toBeLessThan(4);
      this.volume = withWrite(this.volume, write);
    }
    return reasons;
  }

  release() {
    this.claim = this.namespace = undefined;
    this.volume.status.phase = "Released";
  }

  get policy() {
    return this.volume.spec.persistentVolumeReclaimPolicy;
  }

  get marks() {
    return this.volume.metadata.annotations;
  }
}

function retained() {
  const world = new World();
  expect(world.settle()).toEqual(["Retained"]);
  return world;
}

function inBin() {
  const world = retained();
  world.release();
  expect(world.settle()).toEqual(["ExpiryStarted"]);
  return world;
}

test.for(["Delete", "Recycle"])("a volume with policy %s is retained, waits, and gets that policy back", (policy) => {
  const world = new World();
  world.volume.spec.persistentVolumeReclaimPolicy = policy;
  world.settle();
  expect([world.policy, binOf([world.volume])]).toEqual(["Retain", []]);
  // The operator was down for a month, and the time starts only now.
  world.release();
  world.clocks = [START + 30 * DAY];
  world.settle();
  expect(binOf([world.volume])).toMatchObject([
    { claim: { namespace: "shop", name: "data" }, size: "5Gi", protections: ["week"], expiry: "2030-02-07T00:00:00Z" },
  ]);
  world.clocks = [START + 37 * DAY - 1];
  expect(world.judge()).toEqual({ dueAt: START + 37 * DAY });
  world.clocks = [START + 37 * DAY];
  expect([world.settle(), world.policy, world.marks]).toEqual([["Expired"], policy, {}]);
});

test.for([
  ["was Retain already", (w) => (w.volume.spec.persistentVolumeReclaimPolicy = "Retain")],
  ["has a claim that is not covered", (w) => (w.namespace.metadata.labels = {})],
  ["belonged to an earlier claim of that name", (w) => (w.claim.metadata.uid = "new")],
  ["is only reserved", (w) => delete w.volume.spec.claimRef.uid],
])("a volume that %s is not touched", ([, change]) => {
  const world = new World();
  change(world);
  expect(world.settle()).toEqual([]);
});

test("a claim that is terminating already is still saved", () => {
  const world = new World();
  world.claim.metadata.deletionTimestamp = DELETED;
  expect(world.settle()).toEqual(["Retained"]);
});

const UNCOVERINGS = [
  ["the namespace leaves the selector", (w) => (w.namespace.metadata.labels = {})],
  ["the claim is released", (w) => (w.claim.metadata.annotations = { "lastrites.dev/release": "week" })],
  ["the Protection is deleted", (w) => (w.protections[0].metadata.deletionTimestamp = DELETED)],
];

test.for(UNCOVERINGS)("when %s, the volume gets its policy back only under a live claim", ([, uncover]) => {
  const world = retained();
  uncover(world);
  expect([world.settle(), world.policy, world.marks]).toEqual([["PolicyRestored"], "Delete", {}]);
  for (const doom of [
    (w) => (w.claim.metadata.deletionTimestamp = DELETED),
    (w) => (w.namespace.metadata.deletionTimestamp = DELETED),
    (w) => (w.volume.metadata.deletionTimestamp = DELETED),
    (w) => (w.volume.status.phase = "Released"),
    (w) => (w.marks[UNDO_POLICY] = "Delete"),
    (w) => (w.namespace = undefined),
    (w) => (w.namespace = new Unknown("forbidden")),
    (w) => (w.claim = new Unknown("forbidden")),
    (w) => (w.protections = new Unknown("forbidden")),
  ]) {
    const doomed = retained();
    uncover(doomed);
    doom(doomed);
    doomed.settle();
    expect(doomed.policy, String(doom)).toBe("Retain");
  }
});

const edit = (changes) => (w) => (w.marks[RETENTION] = JSON.stringify({ ...recordOn(w.volume), ...changes }));

test.for([
  ["its Protection is deleted", (w) => (w.protections = [])],
  ["its Protection is replaced by a namesake", (w) => (w.protections[0].metadata.uid = "new")],
  ["its Protection is invalid", (w) => (w.protections[0].spec.retainFor = "soon")],
  ["the Protections cannot be read", (w) => (w.protections = new Unknown("timed out"))],
  ["claims cannot be read", (w) => (w.claim = new Unknown("timed out"))],
  ["one clock is behind", (w) => w.clocks.push(START)],
  ["it is freed", (w) => delete w.volume.spec.claimRef],
  ["it is bound to another claim", (w) => (w.volume.spec.claimRef.uid = "new")],
  ["its phase is Bound", (w) => (w.volume.status.phase = "Bound")],
  ["a new claim asks for it", (w) => (w.claim = { ...CLAIM, metadata: { uid: "new" }, spec: { volumeName: "disk" } })],
  ["it is being deleted", (w) => (w.volume.metadata.deletionTimestamp = DELETED)],
  ["undo has begun", (w) => (w.marks[UNDO_POLICY] = "Delete")],
  ["it is a copy", (w) => (w.volume.metadata.uid = "copy")],
  ["its record is removed", (w) => delete w.marks[RETENTION]],
  ["its time is removed", (w) => delete w.marks[RECLAIM_AFTER]],
  ...["never", "", "1", "2030-01-02", "2030-02-30T00:00:00Z", "2029-01-08T00:00:00Z", "2040-01-01T00:00:00Z"].map(
    (time) => [`its time is "${time}"`, (w) => (w.marks[RECLAIM_AFTER] = time)],
  ),
  ...["{", "null", "[]", "{}"].map((text) => [`its record is ${text}`, (w) => (w.marks[RETENTION] = text)]),
  ...[{ policy: "Purge" }, { retainFor: "0s" }, { since: "then" }, { protections: [null] }].map((changes) => [
    `its record has ${JSON.stringify(changes)}`,
    edit(changes),
  ]),
  [
    "someone else has applied Retain",
    (w) =>
      (w.volume.metadata.managedFields = [
        { manager: "kubectl", fieldsV1: { "f:spec": { "f:persistentVolumeReclaimPolicy": {} } } },
      ]),
  ],
])("a volume is kept past its time if %s", ([, change]) => {
  const world = inBin();
  world.clocks = [START + 100 * DAY];
  expect(world.judge().write.reason).toBe("Expired");
  change(world);
  world.settle();
  expect(world.policy).toBe("Retain");
});

test("a new claim of the same name, with another volume, does not stop the expiry", () => {
  const world = inBin();
  world.claim = { ...CLAIM, metadata: { uid: "new" }, spec: { volumeName: "other" } };
  world.clocks = [START + 7 * DAY];
  expect(world.settle()).toEqual(["Expired"]);
});

test("the time starts by the latest clock", () => {
  const world = retained();
  world.release();
  world.clocks = [0, START + 1];
  world.settle();
  expect(world.marks[RECLAIM_AFTER]).toBe("2030-01-08T00:00:01Z");
});

test("the longest retainFor wins, and once the claim has gone it only grows", () => {
  const world = retained();
  world.protections.push(protection("month", "30d"), protection("day", "24h"));
  world.settle();
  world.release();
  world.protections.splice(1, 1);
  world.settle();
  expect(world.marks[RECLAIM_AFTER]).toBe("2030-01-31T00:00:00Z");
  world.protections[1].spec.retainFor = "40d";
  world.settle();
  expect(world.marks[RECLAIM_AFTER]).toBe("2030-02-10T00:00:00Z");
  world.protections = [];
  expect([world.settle(), world.policy, world.marks]).toEqual([["KeptForGood"], "Retain", {}]);
});

test("a time that a person has set wins", () => {
  const world = inBin();
  world.marks[RECLAIM_AFTER] = "2030-01-02T00:00:00Z";
  world.protections[0].spec.retainFor = "30d";
  world.clocks = [START + DAY];
  expect(world.settle()).toEqual(["Updated", "Expired"]);

  const early = retained();
  early.marks[RECLAIM_AFTER] = "never";
  early.settle();
  early.release();
  early.settle();
  expect(early.marks[RECLAIM_AFTER]).toBe("never");
});

test("a policy that a person has set wins", () => {
  const world = retained();
  world.volume.spec.persistentVolumeReclaimPolicy = "Delete";
  expect([world.settle(), world.policy]).toEqual([["Overridden"], "Delete"]);
  world.volume.spec.persistentVolumeReclaimPolicy = "Retain";
  expect([world.settle(), world.marks]).toEqual([["KeptForGood"], {}]);
});

test.for([
  ["live", ["Retained"], "new"],
  ["test", ["KeptForGood"], undefined],
])("a volume that is bound again in a %s namespace loses its expiry", ([tier, reasons, claim]) => {
  const world = inBin();
  Object.assign(world, { claim: new World().claim, namespace: { metadata: { labels: { tier } } } });
  world.claim.metadata.uid = world.volume.spec.claimRef.uid = "new";
  world.clocks = [START + 100 * DAY];
  expect([world.settle(), world.policy]).toEqual([reasons, "Retain"]);
  expect([recordOn(world.volume)?.claim, world.marks[RECLAIM_AFTER]]).toEqual([claim, undefined]);
});
