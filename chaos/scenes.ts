// Faults that random traffic would seldom produce. Each sets up a rule and objects of its own, and leaves them for the
// checker to judge. They go on among the users' traffic and other faults.
import { setTimeout } from "node:timers/promises";
import { waitFor } from "../src/testing/index.ts";
import { policiesOf } from "./check/in-force.ts";
import { FINALIZER, rulePlace } from "./check/meaning.ts";
import { definitionOf } from "./check/timeline.ts";
import type { Place, Version } from "./history.ts";
import type { Rig } from "./rig.ts";
import type { Content, User } from "./user.ts";
import { definitionSpec, of, parts, ruleSpec, selectorOf, tasks } from "./world.ts";

/** The names of a scene's rule and objects start with this. */
export const SCENE = "scene-";

const PATIENCE = { timeout: 120_000 };
const POLICY_KINDS = ["ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"];

/** One rule, and the objects that it covers. Every write is repeated until the server has stored it. */
class Stage {
  readonly rule: Place;
  readonly #rig: Rig;

  constructor(rig: Rig, name: string) {
    this.#rig = rig;
    this.rule = rulePlace(SCENE + name);
  }

  async enforce(dependents: object[], { ready = true } = {}): Promise<void> {
    await this.#create(this.rule, { spec: ruleSpec(this.rule.name, { dependents }) });
    if (ready) await this.#until(this.rule, "be Ready", (rule) => rule?.ready);
  }

  /** An App with the rule's finalizer. */
  async app(suffix: string, spec?: object, namespace?: string): Promise<Place> {
    const app = await this.make("apps", suffix, { labels: { [this.rule.name]: "yes" }, spec }, namespace);
    await this.#until(app, "get the finalizer", (one) => one?.finalizers.includes(FINALIZER + this.rule.name));
    return app;
  }

  async make(resource: string, suffix: string, content: Content, namespace = "north"): Promise<Place> {
    const place = { resource, namespace, name: `${this.rule.name}-${suffix}` };
    await this.#create(place, content);
    return place;
  }

  /** An App with a Part that points at it. */
  async appWithPart(): Promise<Place> {
    const app = await this.app("app");
    await this.make("parts", "part", { spec: { apps: [app.name] } });
    return app;
  }

  edit(place: Place, content: Content): Promise<void> {
    return this.#write(place, "be edited", (user, object) => object !== undefined && user.edit(object, content));
  }

  delete(place: Place, propagation?: string): Promise<void> {
    return this.#write(
      place,
      "be deleted",
      (user, object) => !object || object.terminating || user.delete(object, propagation),
    );
  }

  /** Does the garbage collector's part in an orphaning delete. */
  finishOrphaning(place: Place): Promise<void> {
    return this.#write(
      place,
      "lose its orphan finalizer",
      (user, object) => !object?.finalizers.includes("orphan") || user.drop(object, "orphan"),
    );
  }

  #create(place: Place, content: Content): Promise<void> {
    return this.#write(place, "be made", (user, object) => object !== undefined || user.create(place, content));
  }

  #write(place: Place, goal: string, write: (user: User, object: Version | undefined) => boolean | Promise<boolean>) {
    return this.#until(place, goal, (object) => write(this.#rig.member.user, object));
  }

  async #until(place: Place, goal: string, test: (object: Version | undefined) => unknown): Promise<void> {
    const { recorder } = this.#rig.member;
    const attempt = () => recorder.caughtUp().then(() => test(recorder.timeline.at(place)));
    await waitFor(attempt, { ...PATIENCE, message: `${place.name} to ${goal}` });
  }
}

/** `name` is unique in the run. */
export type Scene = (rig: Rig, name: string) => Promise<void>;

export const SCENES = {
  async "rule deleted while the operators are down"(rig, name) {
    const stage = new Stage(rig, name);
    await stage.enforce([parts]);
    const app = await stage.appWithPart();
    await rig.operators.whileDown(async () => {
      await stage.delete(stage.rule);
      // The server stamps deletes in whole seconds.
      await setTimeout(1000);
      await stage.delete(app);
    });
  },

  async "rule changed while the operators are down"(rig, name) {
    const [narrowed, wasWait] = [new Stage(rig, `${name}-narrowed`), new Stage(rig, `${name}-was-wait`)];
    await Promise.all([narrowed.enforce([parts]), wasWait.enforce([{ ...parts, onDelete: "Wait" }])]);
    const apps = await Promise.all([narrowed.appWithPart(), wasWait.appWithPart()]);
    await rig.operators.whileDown(async () => {
      await narrowed.edit(narrowed.rule, { spec: { target: { selector: selectorOf(narrowed.rule.name, true) } } });
      await narrowed.delete(apps[0]);
      await wasWait.delete(apps[1]);
      await wasWait.edit(wasWait.rule, { spec: { dependents: [parts] } });
    });
  },

  async "policy collected, then an orphaning delete"(rig, name) {
    const stage = new Stage(rig, name);
    await stage.enforce([parts]);
    const app = await stage.appWithPart();
    await rig.operators.whileDown(async () => {
      for (const [at, place] of policiesOf(stage.rule.name).entries()) {
        const ref = { apiVersion: "admissionregistration.k8s.io/v1", kind: POLICY_KINDS[at]!, name: place.name };
        await waitFor(() => rig.member.cluster.remove(ref).then(() => true), PATIENCE);
      }
      await stage.delete(app, "Orphan");
      await stage.finishOrphaning(app);
    });
  },

  async "misspelt kind before a Cascade"(rig, name) {
    const stage = new Stage(rig, name);
    await stage.enforce([{ ...tasks, ...of("Tsak") }, parts], { ready: false });
    await stage.delete(await stage.appWithPart());
  },

  async "dependent shared with a target that still waits"(rig, name) {
    const stage = new Stage(rig, name);
    await stage.enforce([tasks, parts]);
    const [waiting, free] = await Promise.all([stage.app("waiting"), stage.app("free")]);
    await stage.make("tasks", "task", { labels: { app: waiting.name } });
    await stage.make("parts", "part", { spec: { apps: [waiting.name, free.name] } });
    await stage.delete(waiting);
    await stage.delete(free);
  },

  async "oversized target"(rig, name) {
    const stage = new Stage(rig, name);
    await stage.enforce([{ ...parts, match: { fields: { ".spec.pool": "$(.spec.pools[*])" } } }]);
    await stage.app("oversized", { pools: Array.from({ length: 10_001 }, (_, at) => String(at)) }, "south");
    const app = await stage.app("app", { pools: [name] });
    await stage.make("parts", "part", { spec: { pool: name } });
    await stage.delete(app);
  },
} satisfies Record<string, Scene>;

/** Stops serving the version of a kind that the rules name, or serves it again. */
export async function serveV1({ member: { user, recorder } }: Rig, resource: string, served: boolean): Promise<void> {
  await waitFor(() => {
    const definition = recorder.timeline.at(definitionOf(resource));
    return definition && user.edit(definition, { spec: definitionSpec(resource, served) });
  }, PATIENCE);
}
