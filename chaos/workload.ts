// What users do. Names come from small pools, so objects collide, share dependents, and are replaced by namesakes.
import { waitFor } from "../src/testing/index.ts";
import { FINALIZER, MIRROR, originOf, rulePlace, RULES } from "./check/meaning.ts";
import { GUARD, PROTECTIONS } from "./check/refuse.ts";
import { pluralOf } from "./check/timeline.ts";
import type { Place, Version } from "./history.ts";
import { ProtectedWorkload } from "./protections.ts";
import type { Random } from "./random.ts";
import type { Plane, Rig } from "./rig.ts";
import { SCENE } from "./scenes.ts";
import type { Content } from "./user.ts";
import { KINDS, MIRROR_SPEC, NAMESPACES, RULE_NAMES, ruleSpec, selectorOf, tasks } from "./world.ts";

/** Names in each namespace. */
const POOLS = { apps: 10, tasks: 8, parts: 10, grants: 30, claims: 4, sites: 4, sources: 6, settings: 5 };
type Pooled = keyof typeof POOLS;

const CASCADE = "lastrites.dev/cascade";
const ALLOW_CASCADE = { [CASCADE]: RULE_NAMES.join() };
const isForeign = (finalizer: string) => finalizer.startsWith("rival.example.com/") || finalizer === "orphan";
const objectsOf = ({ side, recorder }: Plane) =>
  KINDS[side].flatMap((kind) => recorder.timeline.list(pluralOf({ kind })));

export class Workload {
  readonly #rig: Rig;
  readonly #random: Random;
  readonly #operations: { weight: number; run(): Promise<boolean> }[];
  readonly #protected: ProtectedWorkload;
  #serial = 0;

  constructor(rig: Rig, random: Random) {
    const { member, hub } = rig;
    this.#rig = rig;
    this.#random = random;
    this.#protected = new ProtectedWorkload(member, random);
    this.#operations = [
      ...this.#protected.operations,
      { weight: 220, run: () => this.#app() },
      { weight: 130, run: () => this.#churn(member, "tasks") },
      { weight: 110, run: () => this.#churn(member, "parts") },
      { weight: 70, run: () => this.#churn(member, "grants") },
      { weight: 70, run: () => this.#churn(member, "claims") },
      { weight: 60, run: () => this.#churn(member, "sites") },
      { weight: 90, run: () => this.#churn(hub, "sources") },
      { weight: 10, run: () => this.#editCompanion() },
      { weight: 10, run: () => this.#deleteCopy() },
      { weight: 40, run: () => this.#addRival() },
      { weight: 120, run: () => this.#dropRival() },
      { weight: 60, run: () => this.#rule() },
      { weight: 10, run: () => this.#mirror() },
    ];
  }

  /** The rules and the Mirror, the hub's companions, and a user's own objects where a copy and a companion would go. */
  async begin(): Promise<void> {
    const { member, hub } = this.#rig;
    const create = (plane: Plane, place: Place, content?: Content) =>
      waitFor(() => plane.user.create(place, content), { message: `${place.resource}/${place.name} to be made` });
    for (const name of RULE_NAMES) await create(member, rulePlace(name), { spec: ruleSpec(name) });
    await create(member, MIRROR, { spec: MIRROR_SPEC });
    // Users never pick these two, so however little a starved run gets done, its end has something to release.
    const labels = { ...Object.fromEntries(RULE_NAMES.map((rule) => [rule, "yes"])), tier: "gold", member: "here" };
    await create(member, { resource: "apps", namespace: "north", name: "lasting" }, { labels, spec: { site: "none" } });
    await create(hub, { resource: "sources", namespace: "north", name: "lasting" }, { labels });
    for (const namespace of NAMESPACES) {
      for (let at = 0; at < POOLS.settings; at++)
        await create(hub, { resource: "settings", namespace, name: `settings-${at}` });
    }
    for (const resource of ["sources", "settings"])
      await create(member, { resource, namespace: "west", name: `${resource}-0` });
    await this.#protected.begin();
  }

  /** One write, or none. True if the server accepted one. */
  step(): Promise<boolean> {
    return this.#random.weighted(this.#operations).run();
  }

  /** Adds a finalizer in front of all others, which shifts theirs, or takes one off. */
  async rival(plane: Plane, place: Place): Promise<boolean> {
    const object = plane.recorder.timeline.at(place);
    const held = object?.finalizers.find(isForeign);
    if (object && held) return plane.user.drop(object, held);
    if (!object || object.terminating) return false;
    return plane.user.edit(object, { finalizers: [`rival.example.com/${this.#serial++}`, ...object.finalizers] });
  }

  /** Takes every rival's finalizer off. */
  async removeRivals(): Promise<void> {
    for (const plane of [this.#rig.member, this.#rig.hub]) {
      const held = () => objectsOf(plane).filter(({ finalizers }) => finalizers.some(isForeign));
      await this.#forAll(plane, held, (object) => this.rival(plane, object));
    }
  }

  /** A name that nothing else in the run has. */
  uniqueName(): string {
    return String(this.#serial++);
  }

  /** Makes every decision that a rule may be waiting for, and clears the scenes away. */
  async decide(): Promise<void> {
    const { member } = this.#rig;
    const list = (resource: string) => member.recorder.timeline.list(resource);
    const isOfScene = ({ name }: Version) => name.startsWith(SCENE);
    const undecided = () =>
      list("apps").filter((app) =>
        isOfScene(app) ? !app.annotations["lastrites.dev/release"] : app.terminating && !app.annotations[CASCADE],
      );
    await this.#forAll(member, undecided, (app) => {
      const rule = app.finalizers.find((finalizer) => finalizer.startsWith(FINALIZER))?.slice(FINALIZER.length);
      return member.user.edit(app, {
        annotations: isOfScene(app) ? { "lastrites.dev/release": rule ?? "none" } : ALLOW_CASCADE,
      });
    });
    const left = () =>
      ["apps", "tasks", "parts", RULES].flatMap(list).filter((one) => isOfScene(one) && !one.terminating);
    await this.#forAll(member, left, (object) => member.user.delete(object));
  }

  /** Deletes all objects of these resources, but for the Protection that refuses: no collector would remove its policy. */
  clear(plane: Plane, resources: string[]): Promise<void> {
    const isDue = (object: Version) => !object.terminating && object !== plane.recorder.timeline.at(GUARD);
    const live = () => resources.flatMap((one) => plane.recorder.timeline.list(one)).filter(isDue);
    return this.#forAll(plane, live, (object) => plane.user.delete(object));
  }

  async #forAll(plane: Plane, find: () => Version[], write: (object: Version) => Promise<boolean>): Promise<void> {
    const isDone = async () => {
      await plane.recorder.caughtUp();
      return (await Promise.all(find().map(write))).length === 0;
    };
    await waitFor(isDone, { timeout: 120_000, message: "users' writes to be accepted" });
  }

  #name(resource: Pooled): string {
    return `${resource}-${this.#random.below(POOLS[resource])}`;
  }

  #place(resource: Pooled): Place {
    return {
      resource,
      namespace: resource === "grants" ? "" : this.#random.pick(NAMESPACES),
      name: this.#name(resource),
    };
  }

  #content(resource: Pooled): Content {
    const random = this.#random;
    const some = (of: Pooled) => [...new Set(Array.from({ length: 1 + random.below(3) }, () => this.#name(of)))];
    const keep = random.pick<Content["annotations"]>([
      { "lastrites.dev/keep": "true" },
      { "helm.sh/resource-policy": "keep" },
    ]);
    const annotations = random.percent(10) ? keep : undefined;
    if (resource === "tasks") return { labels: { app: this.#name("apps") } };
    if (resource === "parts") return { annotations, spec: { apps: some("apps") } };
    if (resource === "claims") return { spec: { app: this.#name("apps") } };
    if (resource === "grants") {
      const owner = this.#rig.member.recorder.timeline.at(this.#place("apps"))?.uid ?? "nobody";
      return { annotations, labels: { owner } };
    }
    if (resource === "sources") {
      return { labels: { member: random.percent(75) ? "here" : "elsewhere" }, spec: { settings: some("settings") } };
    }
    return { spec: { serial: this.#serial++ } };
  }

  async #churn({ recorder, user }: Plane, resource: Pooled): Promise<boolean> {
    const [place, content] = [this.#place(resource), this.#content(resource)];
    const object = recorder.timeline.at(place);
    if (!object) return user.create(place, content);
    return object.terminating || this.#random.percent(35) ? user.edit(object, content) : user.delete(object);
  }

  async #app(): Promise<boolean> {
    const random = this.#random;
    const { recorder, user } = this.#rig.member;
    const place = this.#place("apps");
    const app = recorder.timeline.at(place);
    const covered = Object.fromEntries(RULE_NAMES.map((rule) => [rule, random.percent(55) ? "yes" : "no"]));
    const labels = { ...covered, tier: random.pick(["gold", "tin"]) };
    if (!app) return user.create(place, { labels, spec: { site: this.#name("sites") } });
    const orphaning = "lastrites.dev/orphan" in app.annotations;
    if (random.percent(5)) return user.edit(app, { annotations: { "lastrites.dev/orphan": "true" } });
    if (random.percent(2) && !app.annotations["lastrites.dev/release"])
      return user.edit(app, { annotations: { "lastrites.dev/release": random.pick(RULE_NAMES) } });
    if (random.percent(15)) return user.edit(app, { labels });
    if (app.terminating && random.percent(10)) return user.edit(app, { annotations: ALLOW_CASCADE });
    // Deleting what is not guarded yet tests little, so it is done seldom.
    if (app.terminating || (app.finalizers.length === 0 && random.percent(85))) return false;
    // Without the annotation, an orphaning delete gets through only while no policy is in force.
    return user.delete(app, random.percent(orphaning ? 50 : 5) ? "Orphan" : "Background");
  }

  async #editCompanion(): Promise<boolean> {
    const { recorder, user } = this.#rig.hub;
    const original = recorder.timeline.at(this.#place("settings"));
    return original !== undefined && user.edit(original, this.#content("settings"));
  }

  async #deleteCopy(): Promise<boolean> {
    const { recorder, user } = this.#rig.member;
    const copy = recorder.timeline.at(this.#place(this.#random.pick(["sources", "settings"])));
    return copy !== undefined && originOf(copy) !== undefined && !copy.terminating && user.delete(copy);
  }

  #addRival(): Promise<boolean> {
    const { member, hub } = this.#rig;
    if (this.#random.percent(15)) return this.rival(hub, this.#place("sources"));
    return this.rival(
      member,
      this.#place(this.#random.pick(["apps", "apps", "apps", "tasks", "parts", "grants", "sources", "settings"])),
    );
  }

  async #dropRival(): Promise<boolean> {
    const plane = this.#random.percent(15) ? this.#rig.hub : this.#rig.member;
    const held = objectsOf(plane).filter(({ finalizers }) => finalizers.some(isForeign));
    return held.length > 0 && this.rival(plane, this.#random.pick(held));
  }

  async #rule(): Promise<boolean> {
    const random = this.#random;
    const { recorder, user } = this.#rig.member;
    const name = random.pick(RULE_NAMES);
    const rule = recorder.timeline.at(rulePlace(name));
    if (!rule) return user.create(rulePlace(name), { spec: ruleSpec(name) });
    // A rule that changed as often as its objects would never be seen at work.
    if (rule.terminating || random.percent(90)) return false;
    if (random.percent(12)) return user.delete(rule);
    const target = { selector: selectorOf(name, random.percent(35)) };
    const cascades = name === "wait" && {
      dependents: [{ ...tasks, onDelete: random.percent(25) ? "Cascade" : "Wait" }],
    };
    return user.edit(rule, { spec: { target, suspend: random.percent(15), ...cascades } });
  }

  async #mirror(): Promise<boolean> {
    const { recorder, user } = this.#rig.member;
    const mirror = recorder.timeline.at(MIRROR);
    if (!mirror) return user.create(MIRROR, { spec: MIRROR_SPEC });
    return !mirror.terminating && this.#random.percent(2) && user.delete(mirror);
  }
}

/** What is deleted at the end of a run, in turn, after which nothing of the operators' may be left. */
export const TEARDOWN = [
  ["tasks", "claims", "sites"],
  ["apps", MIRROR.resource],
  ["parts", "grants", RULES, PROTECTIONS],
];
