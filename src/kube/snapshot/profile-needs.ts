import { behavioursOf, ProfileSet, type Behaviour } from "../../graph/profiles/index.ts";
import { deployerKindOf } from "../../graph/sources/inventories/index.ts";
import { Graph } from "../../model/graph.ts";
import { isBuiltIn, isCrd, isNamespace, type ApiResource, type Unread } from "../../model/kinds.ts";
import { groupKind, groupOf, isTerminating, type Kind, type KubeObject, type Ref } from "../../model/object.ts";
import type { Path } from "../../model/path.ts";
import { fitsWildcard, groupPattern, type DeletionProfile, type Profile } from "../../model/profile/index.ts";
import type { Snapshot } from "../../model/snapshot.ts";
import { isClaim, volumeOf } from "../../model/volumes.ts";
import { FIELDS } from "./fields.ts";
import { isPrivate } from "./rule-fields.ts";
import { namespacesOf, type WantedList } from "./scope.ts";
import { keeps, shapeOf, mergeShapes, type Shape } from "./shape.ts";

/** What DeletionProfiles need a snapshot to have: fields of their targets, and the objects that their entries name. */
export class ProfileNeeds {
  /** A controller takes, or waits for, an object outside the focus, and what becomes of that can depend on anything. */
  spreads = false;
  #profiles: ProfileSet;
  #hasAnnotations = false;
  readonly #wanted = new Map<string, WantedList>();
  readonly #own: readonly DeletionProfile[];
  /** By group and kind: what entries read of the objects that they name. */
  readonly #fields = new Map<string, Shape>();
  readonly #annotations = new Map<string, Set<string>>();
  readonly #ofTarget = new Map<Profile, Map<string, Shape | undefined>>();
  readonly #withheld = new Map<string, Unread>();

  constructor(own: readonly DeletionProfile[] = [], resources: readonly ApiResource[] = []) {
    this.#own = own;
    this.#profiles = new ProfileSet(own);
    this.#foresee(resources);
  }

  /** Fields that a profile reads and no snapshot may hold. */
  get withheld(): Unread[] {
    return [...this.#withheld.values()];
  }

  /** The lists that entries ask for. */
  get wanted(): WantedList[] {
    return [...this.#wanted.values()];
  }

  /**
   * Works out, from the objects read so far, what else the profiles need. Call it again with what that brings, until it
   * gives undefined. `stale` are the kinds that must be read again, since more of their fields are needed.
   */
  learn(seen: readonly KubeObject[], snapshot: () => Snapshot, focus?: readonly Ref[]): { stale: Kind[] } | undefined {
    if (!this.#hasAnnotations) {
      this.#hasAnnotations = true;
      this.#profiles = new ProfileSet(this.#own, seen.filter(isCrd));
      if (this.#profiles.annotated.length > 0) return { stale: this.#profiles.annotated };
    }
    if (!seen.some((object) => this.mayReadOthersFor(object))) return undefined;
    const { behaviours, spreads } = behavioursNear(new Graph(snapshot()), focus);
    const before = { lists: this.#wanted.size, spreads: this.spreads };
    const stale = new Set(
      behaviours.flatMap(({ reads }) => reads).flatMap((read) => (this.#addRead(read) ? read.resource : [])),
    );
    this.spreads ||= spreads;
    const grew = stale.size > 0 || this.#wanted.size > before.lists || this.spreads !== before.spreads;
    return grew ? { stale: [...stale] } : undefined;
  }

  /** Whether other objects have to be read to tell what this object's deletion does. */
  mayReadOthersFor(object: KubeObject): boolean {
    const hasEntries = ({ profile }: { profile: Profile }) => profile.related.length > 0;
    return deployerKindOf(object) !== undefined || this.#profiles.of(object).some(hasEntries);
  }

  /** Makes the next `learn` read the profiles in CRDs' annotations again. */
  forgetAnnotations(): void {
    this.#hasAnnotations = false;
  }

  /** Whether entries read more than metadata of this kind. */
  readsBodies(kind: Kind): boolean {
    return goesBeyondMetadata(this.#fields.get(groupKind(kind)));
  }

  readsBody(object: KubeObject): boolean {
    return goesBeyondMetadata(this.shapeFor(object));
  }

  /** What to keep of this object, beyond what every snapshot keeps. */
  shapeFor(object: KubeObject): Shape | undefined {
    const kind = groupKind(object);
    let shape = this.#fields.get(kind);
    const applied = this.#profiles.of(object);
    const patterns = this.#annotations.get(kind);
    if (applied.length === 0 && !patterns) return shape;
    const add = (more: Shape | undefined) => (shape = more ? mergeShapes(shape, more) : shape);
    for (const { profile } of applied) add(this.#targetShape(profile, kind));
    const pauses = applied.flatMap(({ profile }) => profile.pauses.flatMap((pause) => pause.annotation?.key ?? []));
    const keys = Object.keys(object.metadata.annotations ?? {}).filter((key) =>
      [...pauses, ...(patterns ?? [])].some((pattern) => fitsWildcard(pattern, key)),
    );
    return add(
      this.#shapeOfPaths(
        kind,
        keys.map((key) => ["metadata", "annotations", key]),
      ),
    );
  }

  /** Gives whether more fields of the kind are needed than were kept so far. */
  #addRead({ resource, namespace, paths, annotations }: Behaviour["reads"][number]): boolean {
    const kind = groupKind(resource);
    this.#wanted.set(`${kind} ${namespace}`, { resource, namespace });
    const patterns = this.#annotations.get(kind) ?? new Set();
    const isNew = annotations !== undefined && !patterns.has(annotations);
    if (isNew) this.#annotations.set(kind, patterns.add(annotations));
    return this.#addPaths(resource, paths) || isNew;
  }

  /** Where a project is installed, what it reads of Kubernetes' own kinds is kept at once, to list pods only once. */
  #foresee(resources: readonly ApiResource[]): void {
    const groups = new Set(resources.filter((one) => !isBuiltIn(one)).map(({ apiVersion }) => groupOf(apiVersion)));
    const { specs } = this.#profiles;
    const installed = specs.filter(({ target }) => groups.has(groupPattern(target.apiVersion)));
    const projects = new Set(installed.flatMap(({ source }) => source?.project ?? []));
    for (const spec of specs.filter((one) => installed.includes(one) || projects.has(one.source?.project ?? ""))) {
      for (const { spec: entry, paths } of this.#profiles.parse(spec).related) {
        const kinds = [entry.kind].flat().map((kind) => ({ apiVersion: entry.apiVersion ?? "", kind }));
        for (const kind of kinds)
          if (entry.apiVersion && Object.hasOwn(FIELDS, groupKind(kind))) this.#addPaths(kind, paths);
      }
    }
  }

  #addPaths(of: Kind, paths: readonly Path[]): boolean {
    const kind = groupKind(of);
    const before = this.#fields.get(kind);
    const more = this.#shapeOfPaths(
      kind,
      paths.filter((path) => !keeps(before, path)),
    );
    if (more) this.#fields.set(kind, mergeShapes(before, more));
    return more !== undefined;
  }

  #targetShape(profile: Profile, kind: string): Shape | undefined {
    const shapes = this.#ofTarget.get(profile) ?? new Map<string, Shape | undefined>();
    if (!shapes.has(kind)) this.#ofTarget.set(profile, shapes.set(kind, this.#shapeOfPaths(kind, profile.targetPaths)));
    return shapes.get(kind);
  }

  /** The shape of those paths that are neither in every snapshot nor secret. */
  #shapeOfPaths(kind: string, paths: readonly Path[]): Shape | undefined {
    let shape: Shape | undefined;
    for (const path of paths) {
      const [root, field] = path;
      if (
        root === "kind" ||
        root === "apiVersion" ||
        (root === "metadata" && field !== "annotations" && field !== "generateName")
      )
        continue;
      if (isPrivate(kind, path)) {
        const resource = `${kind} .${path.filter((step) => typeof step === "string").join(".")}`;
        const reason = "a DeletionProfile reads this field, which can hold a secret and is never kept";
        this.#withheld.set(resource, { resource, reason });
      } else if (!(Object.hasOwn(FIELDS, kind) && keeps(FIELDS[kind], path))) shape = mergeShapes(shape, shapeOf(path));
    }
    return shape;
  }
}

function goesBeyondMetadata(shape: Shape | undefined): boolean {
  return shape !== undefined && Object.keys(shape).some((field) => field !== "metadata");
}

/** The behaviours that can matter to the focus, and whether any leads out of the focus's namespaces. */
function behavioursNear(graph: Graph, focus: readonly Ref[] | undefined) {
  const homes = namespacesOf(focus ?? []);
  const near = focus ? [...homes].flatMap((home) => graph.contents(home)) : graph.snapshot.objects;
  const reached = new Set([...(focus ?? []).flatMap((ref) => graph.find(ref) ?? []), ...near.filter(isTerminating)]);
  let spreads = false;
  for (const object of focus ? reached : []) {
    const { uid, name } = object.metadata;
    const moved = behavioursOf(graph, object).flatMap(({ takes, waitsFor }) => [...takes, ...waitsFor]);
    const others = moved.flatMap(({ objects }) => objects);
    const volume = isClaim(object) ? volumeOf(graph, object) : undefined;
    // A volume is cluster-scoped, and all that it waits for is in every snapshot.
    if (object.kind !== "PersistentVolume")
      spreads ||= others.some(({ metadata }) => !homes.has(metadata.namespace ?? ""));
    // What a deployer has can be of any kind, in any namespace.
    spreads ||= deployerKindOf(object) !== undefined;
    const contents = isNamespace(object) ? graph.contents(name) : [];
    for (const next of [others, graph.dependents(uid), contents, volume ? [volume] : []].flat()) reached.add(next);
  }
  return { behaviours: [...new Set([...near, ...reached])].flatMap((object) => behavioursOf(graph, object)), spreads };
}
